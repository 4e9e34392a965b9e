package mco_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/google/go-cmp/cmp"
	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/render/mco"
)

// Whatever the roles and names, and however many, a playground's mirrors merge to what their sources do.
func TestMirrorsMergeAsTheirSources(t *testing.T) {
	playground := mco.Playground{Target: "infra", Rollout: "prod"}
	pool := playground.Pool(&mcfgv1.MachineConfigPool{})
	for seed, count := range []int{1, 2, 5, 20, 1100} {
		random := rand.New(rand.NewPCG(uint64(seed), 0))
		var configs []*mcfgv1.MachineConfig
		for i := range count + 3 {
			config := &mcfgv1.MachineConfig{}
			config.Name = fmt.Sprintf("%d-%d", random.IntN(120), i)
			config.Spec.Config.Raw = fmt.Appendf(nil, `{"ignition": {"version": "3.4.0"}, "storage": {"files": [{"path": "/etc/a", "contents": {"source": "data:,%d"}}]}}`, i)
			config.Labels = map[string]string{machineconfig.RoleLabel: []string{"worker", "infra"}[random.IntN(2)]}
			config.Spec.KernelArguments = []string{fmt.Sprint("n=", i)}
			configs = append(configs, config)
		}
		sources, reserve := configs[:count], configs[count:]
		mirrors := playground.Mirror(sources, reserve)

		want, errWant := mco.Merge(sources, mco.MergeOptions{})
		got, errGot := mco.Merge(mco.Sources(pool, append(mirrors, configs...)), mco.MergeOptions{})
		if diff := cmp.Diff(want, got); diff != "" || errWant != nil || errGot != nil {
			t.Errorf("%d configs: %v, %v, (-want +got):\n%.2000s", count, errWant, errGot, diff)
		}
		if swapped := playground.Mirror(configs, sources); !cmp.Equal(mirrors, swapped[:count]) {
			t.Errorf("%d configs: swapping the reserve in changed other mirrors", count)
		}
	}
}
