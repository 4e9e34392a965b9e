package chaos

import (
	"fmt"
	"maps"
	"slices"
	"time"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/internal/sandbox/simulator"
	"nodeperch.dev/perch/render"
	"nodeperch.dev/perch/test/chaos/audit"
)

// commits are the changes that may come from Git.
func commits() []func(*world) {
	return []func(*world){
		(*world).commitGood, (*world).commitGood, (*world).commitBad, (*world).commitQuiet, (*world).commitOneWay,
		(*world).commitRevert, (*world).commitRename, (*world).commitRemoval, (*world).commitKubelet,
		(*world).commitPool, (*world).commitLabel, (*world).commitBroken, (*world).commitUnrelated,
	}
}

// faults are all else that may happen to a rollout.
func faults() []func(*world) {
	return []func(*world){
		(*world).abort, (*world).retry, (*world).rollBack, (*world).overrideWindows, (*world).suspend, (*world).killPerch,
		(*world).join, (*world).leave, (*world).cordon, (*world).failNode, (*world).degradeOperator,
		(*world).editByHand, (*world).liftHold, (*world).pause, (*world).foreignConfig, (*world).upgrade,
		(*world).blockDrain, (*world).restartMCO, (*world).emptyStatus, (*world).restoreFromBackup,
		(*world).deleteCanary, (*world).remediateCanary, (*world).editLabel, (*world).refuseWrites, (*world).abortAndCommit,
		(*world).skip, (*world).takeOutForRepair,
	}
}

// one calls a function with one of the items, if there are any.
func one[T any](w *world, items []T, do func(T)) {
	if len(items) > 0 {
		do(pick(w.random, items...))
	}
}

func (w *world) role() string {
	return pick(w.random, machineconfig.Worker, machineconfig.Worker, machineconfig.Worker, machineconfig.Master, infraPool, edgePool)
}

// put gives a role's config a new version.
func (w *world) put(t *tree, f file) {
	f.version = w.next()
	name := f.role
	if f.path == quietPath {
		name += "-quiet"
	}
	// The second Rollout has paths of its own, so that it overrides no file of the first.
	if w.focus == secondName {
		name, f.path = name+"-"+secondName, ""
	}
	if f.path == "" {
		f.path = "/etc/" + name
	}
	if w.hasDisks && f.extra == "" && f.path != quietPath {
		f.extra = pick(w.random, harmlessExtras()...)
	}
	t.files["50-"+name] = f
}

func (w *world) commitGood() {
	w.commit(func(t *tree) {
		for range 1 + w.random.IntN(2) {
			w.put(t, file{role: w.role()})
		}
	})
}

func (w *world) flaw() string {
	if w.random.IntN(6) == 0 {
		return audit.FailsCheck
	}
	return flaw(pick(w.random, effects()...))
}

func (w *world) commitBad() {
	w.commit(func(t *tree) { w.put(t, file{role: w.role(), flaw: w.flaw()}) })
}

func (w *world) commitQuiet() {
	w.commit(func(t *tree) { w.put(t, file{role: w.role(), path: quietPath}) })
}

func (w *world) commitOneWay() {
	w.commit(func(t *tree) { w.put(t, file{role: w.role(), oneWay: true, flaw: pick(w.random, "", w.flaw())}) })
}

func (w *world) commitRevert() {
	w.commit(func(t *tree) { *t = w.repo().trees[max(0, len(w.repo().trees)-2-w.random.IntN(2))] })
}

func (w *world) commitRename() {
	w.commit(func(t *tree) {
		one(w, slices.Sorted(maps.Keys(t.files)), func(name string) {
			t.files[name+"x"] = t.files[name]
			delete(t.files, name)
		})
	})
}

func (w *world) commitRemoval() {
	w.commit(func(t *tree) { one(w, slices.Sorted(maps.Keys(t.files)), func(name string) { delete(t.files, name) }) })
}

func (w *world) commitKubelet() {
	w.commit(func(t *tree) {
		t.kubelet = kubelet{selector: pick(w.random, kubeletSelectors()...), level: w.random.Int32N(5), refused: w.random.IntN(8) == 0}
	})
}

func (w *world) commitPool() {
	w.commit(func(t *tree) {
		if t.edge = pick(w.random, "", "a", "b"); w.random.IntN(2) == 0 {
			w.put(t, file{role: edgePool})
		}
	})
}

func (w *world) commitLabel() {
	w.commit(func(t *tree) { t.tier = pick(w.random, "", "gold", "iron") })
}

func (w *world) commitBroken() { w.commit(func(t *tree) { t.broken = true }) }

// commitUnrelated changes the digest, and nothing for any pool.
func (w *world) commitUnrelated() { w.commit(func(t *tree) { w.put(t, file{role: "nowhere"}) }) }

func (w *world) abortAndCommit() {
	w.abort()
	w.waitRandomly()
	w.commitUnrelated()
}

func (w *world) approve() { w.steer(v1alpha1.PromoteAnnotation, w.rollout().Status.Digest) }

func (w *world) abort() { w.steer(v1alpha1.AbortAnnotation, w.rollout().Status.Digest) }

func (w *world) retry() { w.steer(v1alpha1.RetryAnnotation, w.rollout().Status.Digest) }

func (w *world) overrideWindows() {
	status := &w.rollout().Status
	digest := status.Digest
	if status.Run != nil && status.Run.PastCanary && status.Latest.Digest != digest {
		digest = pick(w.random, digest, status.Latest.Digest)
	}
	w.steer(pick(w.random, v1alpha1.NowAnnotation, v1alpha1.ForceAnnotation), digest)
}

func (w *world) rollBack() {
	one(w, w.rollout().Status.Good, func(good v1alpha1.StoredSet) { w.steer(v1alpha1.RollbackAnnotation, good.Digest) })
}

func (w *world) suspend() {
	name := w.focus
	w.patch(w.rollout(), `{"spec":{"suspend":true}}`)
	w.undo = append(w.undo, func() { w.withRollout(name, func() { w.patch(w.rollout(), `{"spec":{"suspend":false}}`) }) })
}

func (w *world) killPerch() { w.perch.kill(time.Duration(w.random.IntN(3600)) * time.Second) }

func hasRole(node *corev1.Node, role string) bool {
	_, has := node.Labels[machineconfig.NodeRolePrefix+role]
	return has
}

// isWorker reports whether a node is in pool worker, or may be put into pool edge.
func isWorker(node *corev1.Node) bool {
	return !hasRole(node, machineconfig.Master) && !hasRole(node, infraPool) && !render.InPlayground(node)
}

func (w *world) join() {
	labels := pick(w.random, map[string]string{rackLabel: pick(w.random, "a", "b", "c")}, nil)
	w.simulate(w.Join(w.ctx, simulator.NewNode{Name: fmt.Sprint("new-", w.next()), Labels: labels}))
}

func (w *world) leave() {
	one(w, where(w.nodes(), func(node *corev1.Node) bool {
		return !hasRole(node, machineconfig.Master) && !render.InPlayground(node)
	}),
		func(node *corev1.Node) { w.remove(node) })
}

func (w *world) cordon() {
	one(w, where(w.nodes(), func(node *corev1.Node) bool { return !node.Spec.Unschedulable }), func(node *corev1.Node) {
		w.patch(node, `{"spec":{"unschedulable":true}}`)
		w.undo = append(w.undo, func() { w.patch(node, `{"spec":{"unschedulable":false}}`) })
	})
}

func (w *world) failNode() {
	one(w, w.nodes(), func(node *corev1.Node) {
		effect := pick(w.random, effects()...)
		w.note("node %s fails by itself: %s", node.Name, effect)
		w.Fail(simulator.Fault{Effect: effect, Nodes: []string{node.Name}})
		w.undo = append(w.undo, func() { w.note("the nodes heal"); w.repairNodes() })
	})
}

func (w *world) degradeOperator() {
	name := pick(w.random, "etcd", "network")
	w.report(w.SetOperatorDegraded(w.ctx, name, true))
	w.undo = append(w.undo, func() { w.report(w.SetOperatorDegraded(w.ctx, name, false)) })
}

func (w *world) editByHand() {
	one(w, w.ownConfigs(), func(config *mcfgv1.MachineConfig) {
		if w.random.IntN(2) == 0 {
			w.remove(config)
			return
		}
		w.patch(config, `{"spec":{"kernelArguments":["by-hand-%d"]}}`, w.next())
	})
}

func isHeld(pool *mcfgv1.MachineConfigPool) bool {
	return pool.Annotations[v1alpha1.HoldAnnotation] != ""
}

func (w *world) liftHold() {
	one(w, where(w.pools(), isHeld), func(pool *mcfgv1.MachineConfigPool) { w.patch(pool, `{"spec":{"paused":false}}`) })
}

func (w *world) pause() {
	one(w, where(w.pools(), func(pool *mcfgv1.MachineConfigPool) bool { return !pool.Spec.Paused && !isHeld(pool) }), func(pool *mcfgv1.MachineConfigPool) {
		w.patch(pool, `{"spec":{"paused":true}}`)
		w.undo = append(w.undo, func() { w.patch(pool, `{"spec":{"paused":false}}`) })
	})
}

func (w *world) foreignConfig() {
	name := fmt.Sprintf("%d-foreign-%d", pick(w.random, 10, 90), w.next())
	w.create(machineConfig(name, pick(w.random, machineconfig.Worker, machineconfig.Worker, machineconfig.Master, infraPool), "/etc/foreign", name))
}

func (w *world) upgrade() {
	if w.upgrading {
		return
	}
	w.upgrading = true
	w.report(w.BeginUpgrade(w.ctx, fmt.Sprint("4.22.", w.next())))
	w.undo = append(w.undo, func() {
		// The MCO is the last part of a cluster to be upgraded.
		w.wait(5 * time.Minute)
		w.report(w.SkewVersions(w.ctx))
		w.wait(time.Minute)
		w.report(w.FinishUpgrade(w.ctx))
		w.upgrading = false
	})
}

// blockDrain puts a pod on a node that a disruption budget keeps there.
func (w *world) blockDrain() {
	one(w, w.nodes(), func(node *corev1.Node) {
		name := fmt.Sprint("database-", w.next())
		meta := metav1.ObjectMeta{Namespace: simulator.WorkloadNamespace, Name: name, Labels: map[string]string{"app": name}}
		budget := &policyv1.PodDisruptionBudget{ObjectMeta: meta, Spec: policyv1.PodDisruptionBudgetSpec{Selector: &metav1.LabelSelector{MatchLabels: meta.Labels}}}
		w.create(budget)
		w.create(&corev1.Pod{ObjectMeta: meta, Spec: corev1.PodSpec{NodeName: node.Name}})
		w.undo = append(w.undo, func() { w.remove(budget) })
	})
}

// restartMCO gives custom pools the platform's kubelet configs that they lack until then.
func (w *world) restartMCO() {
	w.note("the MCO's controller restarts")
	w.RestartController()
}
