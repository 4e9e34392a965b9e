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

	names "nodeperch.dev/perch/api/mco"
	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/internal/cluster"
	"nodeperch.dev/perch/internal/sandbox/mco"
	"nodeperch.dev/perch/render"
	"nodeperch.dev/perch/test/chaos/audit"
	"nodeperch.dev/perch/test/harness"
)

// storm lets things happen at random moments. Each seed draws from a few kinds only, which brings
// about more of their combinations than drawing from all, and leaves some rollouts undisturbed.
func (w *world) storm() {
	some := func(all []func(*world), most int) []func(*world) {
		w.random.Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
		return all[:1+w.random.IntN(most)]
	}
	changes, others := some(commits(), 6), some(disturbances(), 5)
	w.perch.trouble = pick(w.random, 0, 0, 0.02, 0.15)
	if w.random.IntN(4) > 0 {
		w.settle()
	}
	w.commitGood()
	for range 3 + w.random.IntN(20) {
		w.dawdle()
		switch draw := w.random.IntN(10); {
		case draw < 3 && len(w.undo) > 0:
			w.relent()
		case draw < 8 && (draw < 2 || w.rollout().Status.Run != nil):
			pick(w.random, others...)(w)
		default:
			pick(w.random, changes...)(w)
		}
	}
	w.dawdle()
}

// dawdle lets a few steps pass, or minutes, or all that a rollout takes.
func (w *world) dawdle() {
	if w.awaitsApproval() && w.random.IntN(4) > 0 {
		w.approve()
	}
	switch draw := w.random.IntN(8); {
	case draw < 3:
		// Perch's steps take seconds and its waits take minutes, so chance alone would seldom fall between two steps.
		turns, last := 1+w.random.IntN(12), w.rollout().ResourceVersion
		w.run(12*time.Hour, func() bool {
			if version := w.rollout().ResourceVersion; version != last {
				turns, last = turns-1, version
			}
			return turns == 0
		})
	case draw < 5:
		steps := w.random.IntN(pick(w.random, 20, 200))
		w.run(forever, func() bool { steps--; return steps < 0 })
	case draw < 7:
		w.wait(time.Duration(w.random.IntN(900)) * time.Second)
	default:
		w.run(12*time.Hour, never)
	}
}

// relent ends the oldest disturbance.
func (w *world) relent() {
	undo := w.undo[0]
	w.undo = w.undo[1:]
	undo()
}

func (w *world) awaitsApproval() bool {
	return harness.Ready(w.rollout()).Reason == v1alpha1.ReasonAwaitingApproval
}

// settle runs until nobody has anything left to do. All that a person does is approve.
func (w *world) settle() {
	for range 20 {
		if w.run(forever, never); w.err != nil || !w.awaitsApproval() {
			return
		}
		w.approve()
	}
}

func (w *world) stopChaos() {
	w.note("the chaos stops")
	w.perch.trouble = 0
	for len(w.undo) > 0 {
		w.relent()
	}
	w.settle()
}

// deleteRollout ends the chaos with a deletion, which must take back what is unverified and leave nothing held.
func (w *world) deleteRollout() {
	w.remove(w.rollout())
	w.stopChaos()
	w.Heal()
	w.settle()
	// Perch does not let go of a one-way change that is not verified.
	if rollout := w.rollout(); !rollout.Status.Run.IsCommitted() || !w.auditor.OneWay() {
		if rollout.Name != "" {
			w.report(fmt.Errorf("%w: the Rollout does not go: %s", audit.ErrUnrest, harness.Ready(rollout).Message))
		}
		w.report(w.auditor.AtRest())
	}
}

// calm ends the chaos. The Rollout must then reach an outcome by itself, and after a fix, be Complete.
func (w *world) calm() {
	w.stopChaos()
	// A machine that never joins is Inconclusive, even if the change is why.
	if w.awaitsDoomedMachines() {
		w.abort()
		w.settle()
	}
	// A flaw that no node was there to try is in a good set, and breaks the nodes that join.
	if !w.auditor.Holds(flawPrefix) {
		w.expectRest()
	}

	w.note("the nodes are repaired, and Git is fixed")
	w.Heal()
	w.commit(func(t *tree) {
		maps.DeleteFunc(t.files, func(_ string, f file) bool { return f.flaw != "" })
		t.kubelet.refused = false
		w.put(t, file{role: names.Worker, path: quietPath})
	})
	w.settle()
	// The fix changes only the workers, so a change to another pool that was stopped or taken back waits for a person.
	failed, pin := w.rollout().Status.Failed, w.rollout().Status.Pin
	if len(failed) > 0 && failed[len(failed)-1].Repeats != "" ||
		pin != nil && slices.ContainsFunc(pin.Pools, func(given v1alpha1.PoolDigest) bool { return given.Pool != names.Worker }) {
		w.expectRest()
		w.retry()
		w.settle()
	}
	w.expectRest()
	if phase := w.rollout().Status.Phase; phase != v1alpha1.PhaseComplete {
		w.report(fmt.Errorf("%w: after the fix it is %s: %s", audit.ErrUnrest, phase, harness.Ready(w.rollout()).Message))
	}
}

// awaitsDoomedMachines reports whether a playground has a machine without a node, and a config with which none can boot.
func (w *world) awaitsDoomedMachines() bool {
	var sets machinev1beta1.MachineSetList
	w.report(w.Client.List(w.ctx, &sets))
	return slices.ContainsFunc(sets.Items, func(set machinev1beta1.MachineSet) bool {
		var pool mcfgv1.MachineConfigPool
		var config mcfgv1.MachineConfig
		joined := where(w.nodes(), func(node *corev1.Node) bool { return node.Labels[v1alpha1.PlaygroundLabel] == set.Name })
		return w.Client.Get(w.ctx, client.ObjectKey{Name: set.Name}, &pool) == nil && len(joined) < int(*set.Spec.Replicas) &&
			w.Client.Get(w.ctx, client.ObjectKey{Name: pool.Spec.Configuration.Name}, &config) == nil &&
			slices.Contains(config.Spec.KernelArguments, flaw(mco.NeverReturns))
	})
}

// expectRest checks that the cluster is tidy, and has what the status claims.
func (w *world) expectRest() {
	rollout := w.rollout()
	if err := w.auditor.AtRest(); err != nil {
		w.report(fmt.Errorf("%w: %s", err, harness.Ready(rollout).Message))
	}
	if rollout.Status.Phase == v1alpha1.PhaseHalted || rollout.Status.Run != nil || w.err != nil {
		return
	}
	var claimed tree
	if good := rollout.Status.Good; len(good) > 0 {
		claimed = w.repo.treeOf(good[0].Digest)
	}
	if rollout.Status.Phase == v1alpha1.PhaseComplete && render.Digest(claimed.set()) != render.Digest(w.repo.head().set()) {
		w.report(fmt.Errorf("%w: it is Complete, but not with Git's newest commit", audit.ErrUnrest))
	}
	w.expectLive(claimed)

	// Neither a restart nor time gives Perch anything to write.
	w.perch.kill(24 * time.Hour)
	w.alone = 0
	if w.run(forever, func() bool { return w.alone > 0 }); w.alone > 0 {
		w.report(fmt.Errorf("%w: Perch writes again after a restart", audit.ErrUnrest))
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
			w.report(fmt.Errorf("%w: %s is left over", audit.ErrUnrest, render.KeyOf(object)))
		}
		if object.GetLabels()[v1alpha1.OwnerLabel] != "" {
			owned.Add(object)
		}
	}
	if render.Digest(owned) != render.Digest(claimed.set()) {
		w.report(fmt.Errorf("%w: the objects are %v, but the status claims %s", audit.ErrUnrest, slices.Collect(maps.Keys(owned.Index())), claimed))
	}
	for _, node := range state.Nodes {
		if got := node.Labels[tierLabel]; got != claimed.tier && !hasRole(node, names.Master) {
			w.report(fmt.Errorf("%w: node %s has tier %q, but the status claims %q", audit.ErrUnrest, node.Name, got, claimed.tier))
		}
	}
}
