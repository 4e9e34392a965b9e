package chaos

import (
	"slices"
	"time"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/internal/sandbox/simulator"
	"nodeperch.dev/perch/render"
)

// These faults take away something that Perch relies on: its status, its canaries, its labels, or its right to write.

func (w *world) emptyStatus() {
	w.statusLost = true
	rollout := w.rollout().DeepCopy()
	rollout.Status = v1alpha1.RolloutStatus{}
	w.asPerson(func() error { return w.Client.Status().Update(w.ctx, rollout) })
}

// restoreFromBackup brings the Rollout back as a new object with the same spec and no status.
func (w *world) restoreFromBackup() {
	w.statusLost = true
	backup := &v1alpha1.Rollout{ObjectMeta: metav1.ObjectMeta{Namespace: v1alpha1.Namespace, Name: w.focus}, Spec: *w.rollout().Spec.DeepCopy()}
	w.patch(w.rollout(), `{"metadata":{"finalizers":null}}`)
	w.remove(w.rollout())
	w.create(backup)
}

// canaries returns the canaries of the stage under way that are neither masters nor a playground's own machines.
func (w *world) canaries() []*corev1.Node {
	stage := w.rollout().Status.ActiveStage()
	return where(w.nodes(), func(node *corev1.Node) bool {
		return stage != nil && slices.Contains(stage.Canaries, node.Name) && !hasRole(node, machineconfig.Master) && !render.InPlayground(node)
	})
}

func (w *world) deleteCanary() { one(w, w.canaries(), func(node *corev1.Node) { w.remove(node) }) }

// remediateCanary does what a MachineHealthCheck does to a node that stays NotReady.
func (w *world) remediateCanary() {
	one(w, w.canaries(), func(node *corev1.Node) {
		w.note("node %s fails by itself: %s", node.Name, simulator.NotReady)
		w.Fail(simulator.Fault{Effect: simulator.NotReady, Nodes: []string{node.Name}})
		w.wait(time.Minute)
		w.patch(node, `{"spec":{"unschedulable":true}}`)
		w.wait(10 * time.Second)
		w.remove(node)
	})
}

func (w *world) ownConfigs() []*mcfgv1.MachineConfig {
	var list mcfgv1.MachineConfigList
	w.report(w.Client.List(w.ctx, &list, client.HasLabels{v1alpha1.OwnerLabel}))
	return pointers(list.Items)
}

// setLabel takes the value as JSON, in which null removes the label.
func (w *world) setLabel(object client.Object, key, value string) {
	w.patch(object, `{"metadata":{"labels":{%q:%s}}}`, key, value)
}

func (w *world) editLabel() {
	one(w, w.ownConfigs(), func(config *mcfgv1.MachineConfig) {
		w.setLabel(config, machineconfig.RoleLabel, pick(w.random, "null", "null", `"nowhere"`, `"infra"`))
	})
}

// refuseWrites stands for an admission webhook that turns down Perch's writes to MachineConfigs.
func (w *world) refuseWrites() {
	w.note("the API server refuses Perch's MachineConfigs")
	w.perch.refused = true
	w.undo = append(w.undo, func() { w.note("the API server takes them again"); w.perch.refused = false })
}
