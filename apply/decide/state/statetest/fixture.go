// Package statetest builds the Worlds that the tests of a decision's packages start from.
package statetest

import (
	"fmt"
	"time"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/apply/decide/state"
	"nodeperch.dev/perch/render"
	"nodeperch.dev/perch/render/mco"
)

// The rendered configs of pool worker, without and with the change of a run.
const (
	Old = "rendered-worker-old"
	New = "rendered-worker-new"
)

// Fixture is a World that a test may change. It is its own Lookup, which answers from these fields.
type Fixture struct {
	state.World
	// Status is the Rollout's.
	Status *v1alpha1.RolloutStatus
	// Worker is the cluster's only pool.
	Worker  *mcfgv1.MachineConfigPool
	Sets    map[string]render.Set
	Verdict state.UpstreamVerdict
	// StaleRender makes each rendered config differ from its sources.
	StaleRender bool
	// Unverified stands for a cluster without the admission policy that verifies names.
	Unverified bool
	// Disk is how any two configs differ on a node.
	Disk              mco.DiskChange
	Workloads         []corev1.Pod
	DisruptionBudgets []policyv1.PodDisruptionBudget
}

// AtRest returns Rollout prod with an empty good set, on a cluster with three healthy workers.
func AtRest() *Fixture {
	rollout := &v1alpha1.Rollout{ObjectMeta: metav1.ObjectMeta{Name: "prod", Finalizers: []string{v1alpha1.Finalizer}}}
	rollout.Spec.NodeTimeout, rollout.Spec.Probe = "30m", new(false)
	rollout.Status.Good = []v1alpha1.StoredSet{{Revision: "1111111", Digest: "good", Key: "base"}}
	f := &Fixture{Status: &rollout.Status, Sets: map[string]render.Set{"base": {}}}
	f.Worker = &mcfgv1.MachineConfigPool{
		ObjectMeta: metav1.ObjectMeta{Name: machineconfig.Worker},
		Spec: mcfgv1.MachineConfigPoolSpec{
			MachineConfigSelector: &metav1.LabelSelector{MatchLabels: map[string]string{machineconfig.RoleLabel: machineconfig.Worker}},
			NodeSelector:          &metav1.LabelSelector{MatchLabels: map[string]string{machineconfig.NodeRolePrefix + machineconfig.Worker: ""}},
		},
	}
	f.World = state.World{
		Now: time.Date(2027, 3, 1, 12, 0, 0, 0, time.UTC), Rollout: rollout, Lookup: f,
		Cluster: &mco.Cluster{Live: render.Set{Pools: []*mcfgv1.MachineConfigPool{f.Worker}, MachineConfigs: []*mcfgv1.MachineConfig{Config("00-worker", "platform")}}},
	}
	for i := range 3 {
		f.Cluster.Nodes = append(f.Cluster.Nodes, &corev1.Node{
			ObjectMeta: metav1.ObjectMeta{
				Name:        fmt.Sprint("worker-", i),
				Labels:      map[string]string{machineconfig.NodeRolePrefix + machineconfig.Worker: "", corev1.LabelHostname: fmt.Sprint("worker-", i)},
				Annotations: map[string]string{machineconfig.CurrentConfig: Old, machineconfig.DesiredConfig: Old, machineconfig.State: machineconfig.Done},
			},
			Status: corev1.NodeStatus{Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}},
		})
	}
	f.Render(Old)
	return f
}

// Config returns a MachineConfig for the workers that sets one kernel argument.
func Config(name, argument string) *mcfgv1.MachineConfig {
	return &mcfgv1.MachineConfig{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{machineconfig.RoleLabel: machineconfig.Worker}},
		Spec:       mcfgv1.MachineConfigSpec{KernelArguments: []string{argument}},
	}
}

// Site returns the config that the run of Pending adds, as Rollout prod writes it.
func Site() *mcfgv1.MachineConfig {
	site := Config("50-site", "site")
	site.Labels[v1alpha1.OwnerLabel] = "prod"
	site.Annotations = map[string]string{v1alpha1.LabelsAnnotation: machineconfig.RoleLabel, v1alpha1.AnnotationsAnnotation: ""}
	return site
}

// Pending returns a Rollout whose run, with the digest "next", is to add Site in place and has not started.
func Pending() *Fixture {
	f := AtRest()
	f.Sets["target"] = render.Set{MachineConfigs: []*mcfgv1.MachineConfig{Site()}}
	f.Rollout.Spec.Stages = []v1alpha1.Stage{{Pool: machineconfig.Worker, Canary: v1alpha1.Canary{Strategy: v1alpha1.InPlace}}}
	f.Status.Run = &v1alpha1.Run{Base: "base", Target: v1alpha1.StoredSet{Revision: "2222222", Digest: "next", Key: "target"}, Pools: []string{machineconfig.Worker}}
	f.Status.Stages = []v1alpha1.StageStatus{{Pool: machineconfig.Worker, Strategy: v1alpha1.InPlace, Step: v1alpha1.StepPending}}
	f.Status.Latest.Revision, f.Status.Latest.Digest = "2222222", "next"
	return f
}

// At returns that run at a step of its stage. The pool is held and has rendered New, and the canary, worker-0, has not moved.
func At(step v1alpha1.Step) *Fixture {
	f := Pending()
	f.Status.Run.StartedAt = new(metav1.NewTime(f.Now))
	stage := f.Stage()
	stage.Step, stage.Since, stage.Applied = step, f.Status.Run.StartedAt, true
	stage.From, stage.Hash, stage.Canaries = Old, machineconfig.Hash(New), []string{"worker-0"}
	f.Hold("prod")
	f.Status.Held = []string{machineconfig.Worker}
	f.Cluster.Live.MachineConfigs = append(f.Cluster.Live.MachineConfigs, Site())
	f.Render(New)
	return f
}

// Stage returns the stage of pool worker.
func (f *Fixture) Stage() *v1alpha1.StageStatus { return &f.Status.Stages[0] }

// Hold pauses pool worker for a Rollout.
func (f *Fixture) Hold(rollout string) {
	f.Worker.Spec.Paused = true
	metav1.SetMetaDataAnnotation(&f.Worker.ObjectMeta, v1alpha1.HoldAnnotation, rollout)
}

// Render makes a config the pool's render of the live MachineConfigs.
func (f *Fixture) Render(config string) {
	rendered := &f.Worker.Spec.Configuration
	rendered.Name, rendered.Source = config, nil
	for _, source := range f.Cluster.Live.MachineConfigs {
		rendered.Source = append(rendered.Source, corev1.ObjectReference{Name: source.Name})
	}
}

// Move puts a worker on New, and returns its move, which Perch has verified.
func (f *Fixture) Move(worker int) *v1alpha1.Move {
	node := f.Cluster.Nodes[worker]
	node.Annotations[machineconfig.CurrentConfig], node.Annotations[machineconfig.DesiredConfig] = New, New
	f.Status.Moves = append(f.Status.Moves, v1alpha1.Move{
		Node: node.Name, Pool: machineconfig.Worker, From: Old, To: New, State: v1alpha1.MoveHealthy, Trial: true, Verified: true,
	})
	return &f.Status.Moves[len(f.Status.Moves)-1]
}

// MakeNotReady stops a worker's kubelet.
func (f *Fixture) MakeNotReady(worker int) {
	f.Cluster.Nodes[worker].Status.Conditions[0].Status = corev1.ConditionUnknown
}

// CloseWindows gives the Rollout one window, which opens ten hours from now.
func (f *Fixture) CloseWindows() {
	f.Rollout.Spec.Windows = []v1alpha1.Window{{Schedule: "0 22 * * *", Duration: "6h"}}
}

// Snapshot indexes the fixture as it is now.
func (f *Fixture) Snapshot() *state.Snapshot { return state.NewSnapshot(f.World) }
