package audit

import (
	"reflect"
	"strings"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/api/v1alpha1"
)

// checkOwnership judges what Perch does to an object that is already there.
func (a *Auditor) checkOwnership(w Write) error {
	if w.By != Perch || w.Before == nil {
		return nil
	}
	name := w.Before.GetName()
	switch before := w.Before.(type) {
	case *v1alpha1.Rollout:
		return nil
	case *corev1.Node:
		if w.After != nil {
			return nil
		}
	case *mcfgv1.MachineConfigPool:
		if after, stays := w.After.(*mcfgv1.MachineConfigPool); stays {
			if before.Spec.Paused && !after.Spec.Paused && a.pools[name].pausedBy != w.author() {
				return broken(ErrForeignObject, "Rollout %s lifts another's pause of pool %s", w.For, name)
			}
			return nil
		}
		if user := a.userOf(name); user != "" {
			return broken(ErrForeignObject, "Perch deletes pool %s, whose config node %s names", name, user)
		}
	}
	if a.creators[w.Before.GetUID()] != w.author() && !a.generatedForPerch(w.Before) {
		return broken(ErrForeignObject, "Rollout %s changes or deletes %s %s", w.For, reflect.TypeOf(w.Before).Elem().Name(), name)
	}
	return nil
}

func (a *Auditor) userOf(pool string) string {
	for _, node := range a.nodes {
		for _, config := range []string{node.current(), node.desired()} {
			if strings.TrimSuffix(config, machineconfig.Hash(config)) == "rendered-"+pool+"-" {
				return node.Name
			}
		}
	}
	return ""
}

// generatedForPerch reports whether the MCO made a source config for an object or a pool that Perch made.
func (a *Auditor) generatedForPerch(object client.Object) bool {
	if machineconfig.IsRendered(object.GetName()) || a.creators[object.GetUID()].by != MCO {
		return false
	}
	if owner := metav1.GetControllerOfNoCopy(object); owner != nil && a.creators[owner.UID].by == Perch {
		return true
	}
	pool := a.pools[object.GetLabels()[machineconfig.RoleLabel]]
	return pool != nil && a.creators[pool.UID].by == Perch
}

// checkUncordon lets Perch lift one kind of cordon: that of a drain which was called back, and which the MCO has forgotten.
// The node is still as it was before the write.
func (n *node) checkUncordon(after *corev1.Node, w Write) (err error) {
	if w.By == Perch && n.Spec.Unschedulable && !after.Spec.Unschedulable && !n.drainCalledBack {
		err = broken(ErrForeignObject, "Perch uncordons %s, whose drain was not called back", n.Name)
	}
	asked, applied := n.Annotations[machineconfig.DesiredDrain], n.Annotations[machineconfig.LastAppliedDrain]
	withdrawn := strings.HasPrefix(asked, "drain-") && asked != applied && after.Annotations[machineconfig.DesiredDrain] == applied
	n.drainCalledBack = after.Spec.Unschedulable && (n.drainCalledBack || withdrawn)
	return err
}
