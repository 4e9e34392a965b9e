package guard_test

import (
	"fmt"
	"strings"
	"testing"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/apply/decide/guard"
	"nodeperch.dev/perch/apply/decide/pools"
	"nodeperch.dev/perch/apply/decide/state"
	"nodeperch.dev/perch/apply/decide/state/statetest"
)

type (
	fixture = statetest.Fixture
	cases   = map[string]statetest.Case
)

func wanted() *fixture {
	f := statetest.AtRest()
	f.Rollout.Spec.Guard = &v1alpha1.Guard{Pools: []string{"worker"}}
	return f
}

// guarding has held pool worker, and noted the versions of its sources.
func guarding() *fixture {
	f := wanted()
	f.Hold("prod")
	f.Status.Held = []string{"worker"}
	s := f.Snapshot()
	guard.New(s, pools.New(s)).Update()
	f.Status.Guarded = s.Status.Guarded
	return f
}

func addForeign(f *fixture, edit func(*mcfgv1.MachineConfig)) {
	config := statetest.Config("99-other", "other")
	edit(config)
	f.Cluster.Live.MachineConfigs = append(f.Cluster.Live.MachineConfigs, config)
	f.Render(statetest.New)
}

func writtenBy(manager string) func(*mcfgv1.MachineConfig) {
	return func(config *mcfgv1.MachineConfig) {
		config.ManagedFields = []metav1.ManagedFieldsEntry{{Manager: manager}}
	}
}

// update describes the guard's steps, and then what the status has for each pool.
func update(s *state.Snapshot) string {
	m := guard.New(s, pools.New(s))
	parts := []string{statetest.Describe(m.Update().Then(m.Hold()))}
	for _, pool := range s.Status.Guarded {
		parts = append(parts, strings.TrimSpace(fmt.Sprintf("%s: %s%s", pool.Name, pool.Config, pool.Message)))
		if pool.Pending != nil {
			parts = append(parts, "pending "+v1alpha1.DescribeSources(pool.Pending.Sources))
		}
	}
	return strings.Join(parts, " | ")
}

func TestAGuardTakesUpOnlyAPoolAtRest(t *testing.T) {
	statetest.Run(t, wanted, update, cases{
		"idle": {Want: "stop; update MachineConfigPool worker | worker:"},
		"held": {Given: func(f *fixture) { f.Hold("prod") }, Want: "continue | worker: rendered-worker-old"},
		"misspelt": {
			Given: func(f *fixture) { f.Rollout.Spec.Guard.Pools = []string{"workers"} },
			Want:  `continue | workers: the cluster has no such pool; did you mean worker?`,
		},
		"optional and absent": {
			Given: func(f *fixture) {
				f.Rollout.Spec.Guard.Pools, f.Rollout.Spec.OptionalPools = []string{"gpu"}, []string{"gpu"}
			},
			Want: "continue",
		},
		"guarded by another": {
			Given: func(f *fixture) {
				other := v1alpha1.Rollout{ObjectMeta: metav1.ObjectMeta{Name: "other"}}
				other.Status.Guarded = []v1alpha1.GuardedPool{{Name: "worker", Config: statetest.Old}}
				f.Rollouts = append(f.Rollouts, other)
			},
			Want: "continue | worker: Rollout other guards it, and a pool has only one guard",
		},
		"a lost status does not make the canary's config good": {
			Given: func(f *fixture) {
				f.Hold("prod")
				addForeign(f, writtenBy("kubectl"))
				for _, node := range f.Cluster.Nodes[:2] {
					node.Annotations[machineconfig.CurrentConfig], node.Annotations[machineconfig.DesiredConfig] = statetest.New, statetest.New
				}
			},
			Want: "continue | worker: rendered-worker-old | pending a new rendered config",
		},
	})
}

func TestAGuardNamesWhatIsPending(t *testing.T) {
	const kept = "continue | worker: rendered-worker-old"
	statetest.Run(t, guarding, update, cases{
		"nothing": {Want: kept},
		"ACM": {
			Given: func(f *fixture) { addForeign(f, writtenBy("config-policy-controller")) },
			Want:  kept + " | pending MachineConfig 99-other added by an ACM policy",
		},
		"Helm": {
			Given: func(f *fixture) {
				addForeign(f, func(config *mcfgv1.MachineConfig) {
					config.Annotations = map[string]string{"meta.helm.sh/release-name": "tuning"}
				})
			},
			Want: kept + " | pending MachineConfig 99-other added by Helm release tuning",
		},
		"an edit": {
			Given: func(f *fixture) { f.Cluster.Live.MachineConfigs[0].Generation++; f.Render(statetest.New) },
			Want:  kept + " | pending MachineConfig 00-worker changed",
		},
		"a render that is not current": {
			Given: func(f *fixture) { addForeign(f, writtenBy("kubectl")); f.StaleRender = true },
			Want:  kept,
		},
		"the guard ends": {Given: func(f *fixture) { f.Rollout.Spec.Guard = nil }, Want: "continue"},
		"the guard outlasts its spec while a change is pending": {
			Given: func(f *fixture) { addForeign(f, writtenBy("kubectl")); f.Rollout.Spec.Guard = nil },
			Want:  kept + " | pending MachineConfig 99-other added by kubectl",
		},
	})
}

func TestAGuardTellsOfAnImageThatIsNotBuilt(t *testing.T) {
	f := guarding()
	f.Cluster.OSConfigs = []*mcfgv1.MachineOSConfig{{Spec: mcfgv1.MachineOSConfigSpec{MachineConfigPool: mcfgv1.MachineConfigPoolReference{Name: "worker"}}}}
	s := f.Snapshot()
	m := guard.New(s, pools.New(s))
	m.Update()
	if since, got := s.Status.Guarded[0].UnrenderedSince, statetest.Describe(m.DescribeWait()); since == nil || got != "stop; PoolBusy: the MCO is building the image of pool worker" {
		t.Errorf("since %v: %s", since, got)
	}
}
