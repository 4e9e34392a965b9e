package chaos

import (
	"fmt"
	"maps"
	"slices"
	"time"

	machinev1beta1 "github.com/openshift/api/machine/v1beta1"
	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/cluster"
	"nodeperch.dev/perch/internal/sandbox/simulator"
	"nodeperch.dev/perch/policy"
	"nodeperch.dev/perch/render"
	"nodeperch.dev/perch/test/chaos/audit"
	"nodeperch.dev/perch/test/harness"
)

// deleteRollout ends the chaos with a deletion, which must take back what is unverified and leave nothing held.
func (w *world) deleteRollout() {
	// A Rollout that is restored and deleted before Perch has seen it would go without a trace.
	w.run(forever, func() bool { return len(w.rollout().Finalizers) > 0 })
	w.remove(w.rollout())
	w.stopChaos()
	w.Heal()
	w.runUntilIdle()
	w.removeDoomedNodes()
	w.abortDoomedMachines()
	// Perch does not let go of a one-way change that is not verified.
	if rollout := w.rollout(); !rollout.Status.Run.IsIrreversible() || !w.auditor.CannotGoBack(w.focus) {
		if rollout.Name != "" {
			w.report(fmt.Errorf("%w: the Rollout does not go: %s", audit.ErrNotAtRest, harness.Ready(rollout).Message))
		}
		w.report(w.auditor.AtRest())
	}
}

// endAndVerify ends the chaos. Each Rollout must then reach an outcome by itself, and after a fix, be Complete.
func (w *world) endAndVerify() {
	w.stopChaos()
	// A flaw that no node was there to try is in a good set, and breaks the nodes that join.
	if w.abortDoomedMachines() && !w.auditor.Holds(flawPrefix) {
		w.expectRest()
	}

	// Another Rollout's canary fails on such a flaw too. After a one-way change, that Rollout keeps the turn that the fix needs.
	if len(w.repos) > 1 && (w.auditor.Holds(flawPrefix) || w.auditor.Holds(audit.FailsCheck)) {
		return
	}

	w.note("the nodes are repaired, and Git is fixed")
	w.Heal()
	w.eachRollout(w.commitFix)
	w.runUntilIdle()
	w.removeDoomedNodes()
	for range w.repos {
		w.eachRollout(w.retryAfterFix)
	}
	w.expectRest()
	w.eachRollout(func() {
		if phase := w.rollout().Status.Phase; phase != v1alpha1.PhaseComplete {
			w.report(fmt.Errorf("%w: after the fix %s is %s: %s", audit.ErrNotAtRest, w.focus, phase, harness.Ready(w.rollout()).Message))
		}
	})
}

func (w *world) commitFix() {
	w.commit(func(t *tree) {
		maps.DeleteFunc(t.files, func(_ string, f file) bool { return f.flaw != "" })
		t.kubelet.refused = false
		w.put(t, file{role: machineconfig.Worker, path: quietPath})
	})
}

// removeDoomedNodes does what Perch asks of a person for a node that booted a flaw before any rollout, and whose daemon refuses its disk.
func (w *world) removeDoomedNodes() {
	for _, node := range w.nodes() {
		if w.auditor.IsDoomed(node.Name) && policy.RefusesDisk(node) {
			w.remove(node)
		}
	}
	w.runUntilIdle()
}

// retryAfterFix is needed because the fix changes only the workers, so a change to another pool that was stopped waits for a person.
// So does one that was rolled back, and a Rollout that has lost its status.
func (w *world) retryAfterFix() {
	status := &w.rollout().Status
	repeats := slices.ContainsFunc(status.Failed, func(f v1alpha1.Failure) bool { return f.Digest == status.Latest.Digest && f.Repeats != "" })
	if repeats || status.Pin != nil || status.Run.StandsInForLost() {
		w.steer(v1alpha1.RetryAnnotation, status.Latest.Digest)
		w.runUntilIdle()
	}
}

// abortDoomedMachines does what a person must when a machine never joins. That is Inconclusive, even if the change is why.
// It reports false if only a fix can help, because the run follows a one-way change.
func (w *world) abortDoomedMachines() (done bool) {
	done = true
	for range w.repos {
		w.eachRollout(func() {
			if w.awaitsDoomedMachines() {
				w.abort()
				w.runUntilIdle()
				done = done && (!w.awaitsDoomedMachines() || !w.auditor.CannotGoBack(w.focus))
			}
		})
	}
	return done
}

// awaitsDoomedMachines reports whether the Rollout's playground has a machine without a node, and a config with which none can boot.
func (w *world) awaitsDoomedMachines() bool {
	var sets machinev1beta1.MachineSetList
	w.report(w.Client.List(w.ctx, &sets))
	return slices.ContainsFunc(sets.Items, func(set machinev1beta1.MachineSet) bool {
		var pool mcfgv1.MachineConfigPool
		var config mcfgv1.MachineConfig
		joined := where(w.nodes(), func(node *corev1.Node) bool { return node.Labels[v1alpha1.PlaygroundLabel] == set.Name })
		return w.Client.Get(w.ctx, client.ObjectKey{Name: set.Name}, &pool) == nil &&
			pool.Annotations[v1alpha1.HoldAnnotation] == w.focus && len(joined) < int(*set.Spec.Replicas) &&
			w.Client.Get(w.ctx, client.ObjectKey{Name: pool.Spec.Configuration.Name}, &config) == nil &&
			slices.ContainsFunc(config.Spec.KernelArguments, func(argument string) bool {
				return argument == flaw(simulator.NeverReturns) || argument == unknownOwner.flaw()
			})
	})
}

// expectRest checks that the cluster is tidy, and has what each status claims.
func (w *world) expectRest() {
	var said []string
	finished := true
	w.eachRollout(func() {
		rollout := w.rollout()
		said = append(said, harness.Ready(rollout).Message)
		finished = finished && rollout.Status.Phase != v1alpha1.PhaseHalted && rollout.Status.Run == nil
	})
	if err := w.auditor.AtRest(); err != nil {
		w.report(fmt.Errorf("%w: %q", err, said))
	}
	if !finished || w.err != nil {
		return
	}
	w.eachRollout(w.expectClaim)

	// Neither a restart nor time gives Perch anything to write.
	w.perch.kill(24 * time.Hour)
	if w.run(forever, func() bool { return w.alone > 0 }); w.alone > 0 {
		w.report(fmt.Errorf("%w: Perch writes again after a restart", audit.ErrNotAtRest))
	}
}

func (w *world) expectClaim() {
	var claimed tree
	status := &w.rollout().Status
	if len(status.Good) > 0 {
		claimed = w.repo().treeOf(status.Good[0].Digest)
	}
	if status.Phase == v1alpha1.PhaseComplete && render.Digest(claimed.set()) != render.Digest(w.repo().head().set()) {
		w.report(fmt.Errorf("%w: it is Complete, but not with Git's newest commit", audit.ErrNotAtRest))
	}
	// A Rollout that has lost its status claims nothing until a run has gone through.
	if len(status.Good) > 0 || !w.statusLost {
		w.expectLive(claimed)
	}
}

func (w *world) expectLive(claimed tree) {
	state, err := cluster.ReadCache(w.ctx, w.Client)
	if w.report(err); err != nil {
		return
	}
	owned := render.Set{Nodes: claimed.set().Nodes}
	for object := range state.Live.All() {
		if render.InPlayground(object) {
			w.report(fmt.Errorf("%w: %s is left over", audit.ErrNotAtRest, render.KeyOf(object)))
		}
		if object.GetLabels()[v1alpha1.OwnerLabel] == w.focus {
			w.report(owned.Add(object))
		}
	}
	if render.Digest(owned) != render.Digest(claimed.set()) {
		w.report(fmt.Errorf("%w: the objects are %v, but the status claims %s", audit.ErrNotAtRest, slices.Collect(maps.Keys(owned.Index())), claimed))
	}
	for _, node := range state.Nodes {
		if got := node.Labels[tierLabel]; got != claimed.tier && w.focus != secondName && !hasRole(node, machineconfig.Master) {
			w.report(fmt.Errorf("%w: node %s has tier %q, but the status claims %q", audit.ErrNotAtRest, node.Name, got, claimed.tier))
		}
	}
}
