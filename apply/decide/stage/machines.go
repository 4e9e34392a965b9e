package stage

import (
	"slices"
	"time"

	machinev1beta1 "github.com/openshift/api/machine/v1beta1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/apply/decide/state"
	"nodeperch.dev/perch/policy"
)

// bootsAnnotation holds the hash of the config that a cloned MachineSet was made for.
const bootsAnnotation = "nodeperch.dev/boots"

// Perch does not watch MachineSets, since a cluster may have no Machine API. It reads one again after this long.
const machineSetInterval = time.Minute

// newMachines clones a MachineSet into the playground, so that no node with workloads tries the change first.
type newMachines struct{ inPlayground }

func (newMachines) usesPoolNodes() bool { return false }

func (newMachines) chooseCanaries(machineconfig.Target) state.Result { return state.Continue() }

func (s newMachines) mayBeCanary(node *corev1.Node) bool {
	return s.inPlayground.mayBeCanary(node) || s.isMachine(node)
}

func (s newMachines) isMachine(node *corev1.Node) bool {
	return node.Labels[v1alpha1.PlaygroundLabel] == s.Playground(s.stage.Pool).Name()
}

// provideCanaries clones the MachineSet, and makes its nodes the canaries once they have all joined.
func (s newMachines) provideCanaries() state.Result {
	stage := s.stage
	clone := s.Lookup.MachineSet(s.Playground(stage.Pool).Name())
	if clone == nil {
		return s.cloneMachineSet()
	}
	if !s.HasHoldMark(clone) {
		return state.Inconclusive("MachineSet %s exists, and is not this Rollout's", clone.Name)
	}
	stage.Canaries = nil
	for _, node := range s.Cluster.Nodes {
		if s.isMachine(node) && node.DeletionTimestamp == nil {
			stage.Canaries = append(stage.Canaries, node.Name)
		}
	}
	slices.Sort(stage.Canaries)
	want, deadline := max(1, int(ptr.Deref(clone.Spec.Replicas, 1))), stage.Since.Add(s.Spec.NodeTimeout.Value())
	switch {
	case len(stage.Canaries) >= want:
		return state.Continue()
	case clone.Annotations[bootsAnnotation] != stage.Hash:
		// An earlier candidate may be what keeps the machines from joining, and a machine fetches its config only once.
		return s.deleteMachineSet(clone).Then(state.Progressing("replacing the machines of MachineSet %s", clone.Name))
	case !s.Now.Before(deadline):
		return state.Inconclusive("only %d of the %d machines of MachineSet %s have joined; see `oc get machines -n %s`",
			len(stage.Canaries), want, clone.Name, clone.Namespace)
	}
	return state.Progressing("waiting for the machines of MachineSet %s: %d of %d have joined", clone.Name, len(stage.Canaries), want).WakeAt(deadline)
}

func (s newMachines) cloneMachineSet() state.Result {
	stage, canary, playground := s.stage, s.canarySpec(), s.Playground(s.stage.Pool)
	// While a pool has no updated node, a new machine boots the config in the pool's status.
	if pool := s.Pool(playground.Name()); pool.Status.Configuration.Name != pool.Spec.Configuration.Name {
		return state.Progressing("waiting for the MCO to serve the config of pool %s", pool.Name)
	}
	model := s.Lookup.MachineSet(canary.MachineSet)
	if model == nil {
		return state.Inconclusive("there is no MachineSet %s to clone", canary.MachineSet).WakeAt(s.Now.Add(machineSetInterval))
	}
	clone, err := playground.Machines(model, policy.CanaryCount(canary, len(s.Members(stage.Pool))))
	if err != nil {
		return state.Inconclusive("%v", err)
	}
	clone.Annotations[bootsAnnotation] = stage.Hash
	stage.Since = s.Timestamp()
	return state.Writing(state.Create(clone)).Then(state.Progressing("creating MachineSet %s", clone.Name))
}

func (m *Manager) deleteMachineSet(clone *machinev1beta1.MachineSet) state.Result {
	result := state.Continue()
	if clone.DeletionTimestamp == nil {
		result = state.Writing(state.Delete(clone))
	}
	return result.WakeAt(m.Now.Add(machineSetInterval))
}
