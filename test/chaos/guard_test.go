package chaos

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/internal/sandbox/simulator"
	"nodeperch.dev/perch/render/mco"
	"nodeperch.dev/perch/test/chaos/audit"
	"nodeperch.dev/perch/test/harness"
)

var guardSeeds = flag.Uint64("guard-seeds", 60, "how many seeds of TestGuardSeeds to run")

// TestGuardSeeds tells stories in which others change guarded pools.
func TestGuardSeeds(t *testing.T) {
	play := func(t *testing.T, seed uint64, memo *simulator.Memo, trace func(string)) {
		synctest.Test(t, func(t *testing.T) {
			if err := guardedWorld(t, seed, memo, trace).playGuarded(); err != nil {
				t.Errorf("%v\nto replay: go test ./test/chaos -run TestGuardSeeds -seed %d", err, seed)
			}
		})
	}
	if *replay != 0 {
		play(t, *replay, nil, func(line string) { fmt.Fprintln(t.Output(), line) })
		return
	}
	eachSeed(t, *guardSeeds, func(t *testing.T, seed uint64, memo *simulator.Memo) { play(t, seed, memo, nil) })
}

// The auditor of the guard must notice a Perch that breaks either promise.
func TestGuardMutants(t *testing.T) {
	for promise, alter := range map[error]func(*v1alpha1.Rollout){
		audit.ErrWindow: func(rollout *v1alpha1.Rollout) { rollout.Spec.Windows, rollout.Spec.Freezes = nil, nil },
		audit.ErrUntried: func(rollout *v1alpha1.Rollout) {
			for i := range rollout.Spec.Stages {
				rollout.Spec.Stages[i].Canary.Soak = "0s"
			}
		},
	} {
		caught := false
		for seed := uint64(1); seed <= 20 && !caught; seed++ {
			synctest.Test(t, func(t *testing.T) {
				w := guardedWorld(t, seed, nil, nil)
				w.mutate(mutation{read: on(alter)})
				caught = errors.Is(w.playGuarded(), promise)
			})
		}
		if !caught {
			t.Errorf("no seed noticed that %v", promise)
		}
	}
}

const guardSoak = 10 * time.Minute

func guardedWorld(t *testing.T, seed uint64, memo *simulator.Memo, trace func(string)) *world {
	random := rand.New(rand.NewPCG(seed, 4))
	s := plainSetting()
	s.topology.Workers, s.maxUnavailable, s.second = 2+random.IntN(3), pick(random, "1", "2"), random.IntN(4) == 0
	s.openFor(pick(random, 1, 2, 6), 40*time.Minute)
	guard := &audit.Guard{Canaries: pick(random, 1, 1, 2), Soak: guardSoak, MayDrain: s.inWindow}
	guard.Pools = pick(random, []string{machineconfig.Worker}, []string{machineconfig.Worker, infraPool}, []string{machineconfig.Worker, infraPool, machineconfig.Master})
	s.spec.Guard, s.guard = &v1alpha1.Guard{Pools: guard.Pools, Settle: "2m"}, guard
	if random.IntN(3) > 0 {
		s.spec.SourceRef.Name = harness.Source
	}
	for _, pool := range []string{machineconfig.Worker, infraPool, machineconfig.Master} {
		s.spec.Stages = append(s.spec.Stages, v1alpha1.Stage{Pool: pool, Approval: pick(random, v1alpha1.Automatic, v1alpha1.Automatic, v1alpha1.Manual), Canary: v1alpha1.Canary{
			Strategy: pick(random, "", v1alpha1.InPlace), Nodes: new(intstr.FromInt(guard.Canaries)), Soak: v1alpha1.Duration(guardSoak.String()),
		}})
	}
	w := newWorld(t.Context(), seed, s, memo)
	w.trace = trace
	w.note("Rollouts %v, guard %v, %+v, source %q", w.repos.names(), guard.Pools, s.topology, s.spec.SourceRef.Name)
	return w
}

func foreignChanges() []func(*world) {
	return []func(*world){(*world).foreignGood, (*world).foreignGood, (*world).foreignBad, (*world).foreignQuiet, (*world).foreignEdit, (*world).foreignRevert}
}

func guardFaults() []func(*world) {
	return []func(*world){
		(*world).abort, (*world).retry, (*world).suspend, (*world).killPerch, (*world).join, (*world).cordon, (*world).liftHold, (*world).liftHoldUnseen,
		(*world).upgrade, (*world).commitGood, (*world).commitGood, (*world).commitBad, (*world).commitQuiet, (*world).editByHand,
	}
}

func (w *world) guardedRole() string { return pick(w.random, w.guard.Pools...) }

func (w *world) foreign(path string, kernelArguments ...string) {
	name := fmt.Sprint("90-foreign-", w.next())
	config := machineConfig(name, w.guardedRole(), path, name)
	config.Spec.KernelArguments = kernelArguments
	w.create(config)
}

func (w *world) foreignGood()  { w.foreign("/etc/foreign") }
func (w *world) foreignQuiet() { w.foreign(quietPath) }

// foreignBad leaves pool worker alone unless the pool that inherits from it is guarded too, or the MCO would break that one.
func (w *world) foreignBad() {
	if slices.Contains(w.guard.Pools, infraPool) {
		w.foreign("/etc/foreign", w.flaw())
	}
}

func (w *world) foreignConfigs() []*mcfgv1.MachineConfig {
	var list mcfgv1.MachineConfigList
	w.report(w.Client.List(w.ctx, &list))
	return where(pointers(list.Items), func(config *mcfgv1.MachineConfig) bool { return strings.HasPrefix(config.Name, "90-foreign-") })
}

func (w *world) foreignEdit() {
	one(w, w.foreignConfigs(), func(config *mcfgv1.MachineConfig) {
		w.patch(config, `{"spec":{"kernelArguments":["foreign-%d"]}}`, w.next())
	})
}

func (w *world) foreignRevert() {
	one(w, w.foreignConfigs(), func(config *mcfgv1.MachineConfig) { w.remove(config) })
}

// liftHoldUnseen unpauses a pool as the SR-IOV and Compliance operators do, while Perch is away for long enough that the MCO acts.
func (w *world) liftHoldUnseen() {
	w.perch.kill(30 * time.Second)
	w.liftHold()
}

func (w *world) playGuarded() error {
	w.runUntilIdle()
	w.perch.trouble = pick(w.random, 0, 0, 0.02, 0.15)
	faults := guardFaults()
	w.random.Shuffle(len(faults), func(i, j int) { faults[i], faults[j] = faults[j], faults[i] })
	faults = faults[:1+w.random.IntN(5)]
	w.foreignGood()
	for range 3 + w.random.IntN(15) {
		w.waitRandomly()
		w.focus = pick(w.random, w.repos.names()...)
		switch draw := w.random.IntN(10); {
		case draw < 2 && len(w.undo) > 0:
			w.endOldestFault()
		case draw < 6:
			pick(w.random, faults...)(w)
		default:
			pick(w.random, foreignChanges()...)(w)
		}
	}
	w.focus = rolloutName
	deleted := w.random.IntN(5) == 0
	if deleted {
		w.remove(w.rollout())
	}
	w.stopChaos()
	w.mendGuarded()
	w.expectGuardedRest(deleted)
	return w.err
}

// mendGuarded does what the people would: they take back what is flawed, repair the nodes, and retry what they have aborted.
func (w *world) mendGuarded() {
	w.note("the flaws are taken back, and the nodes are repaired")
	for _, config := range w.foreignConfigs() {
		if len(config.Spec.KernelArguments) > 0 {
			w.remove(config)
		}
	}
	w.Heal()
	w.eachRollout(w.commitFix)
	for range 5 {
		w.runUntilIdle()
		w.eachRollout(func() {
			if status := w.rollout().Status; status.Phase == v1alpha1.PhaseHalted || status.Phase == v1alpha1.PhaseRolledBack {
				w.retry()
			}
		})
	}
	w.runUntilIdle()
}

func (w *world) expectGuardedRest(deleted bool) {
	w.eachRollout(func() {
		if rollout := w.rollout(); rollout.Name != "" && (rollout.Status.Phase != v1alpha1.PhaseComplete || rollout.DeletionTimestamp != nil) {
			w.report(fmt.Errorf("%w: %s is %s: %s", audit.ErrNotAtRest, w.focus, rollout.Status.Phase, harness.Ready(rollout).Message))
		}
	})
	pools := w.pools()
	for _, pool := range pools {
		if want := !deleted && slices.Contains(w.guard.Pools, pool.Name); pool.Spec.Paused != want || want && pool.Annotations[v1alpha1.HoldAnnotation] != rolloutName {
			w.report(fmt.Errorf("%w: pool %s has paused %t, held by %q", audit.ErrNotAtRest, pool.Name, pool.Spec.Paused, pool.Annotations[v1alpha1.HoldAnnotation]))
		}
		for _, node := range w.nodes() {
			if mco.NewMembership(pools).Pool(node) == pool.Name && machineconfig.Current(node).Config != pool.Spec.Configuration.Name {
				w.report(fmt.Errorf("%w: node %s does not run %s", audit.ErrNotAtRest, node.Name, pool.Spec.Configuration.Name))
			}
		}
	}
	w.alone = 0
	w.perch.kill(24 * time.Hour)
	if w.run(forever, func() bool { return w.alone > 0 }); w.alone > 0 {
		w.report(fmt.Errorf("%w: Perch writes again after a restart", audit.ErrNotAtRest))
	}
}
