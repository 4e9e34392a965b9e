package install

import (
	"context"
	"fmt"
	"slices"
	"strings"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/render"
)

// CheckGuard refuses a guard that would not come into force: of a pool that does not exist or has a guard, or in a Rollout that
// exists, and that an installation leaves as it is.
func (i Installer) CheckGuard(ctx context.Context, p Pipeline) error {
	if len(p.Guard) == 0 {
		return nil
	}
	var (
		pools    mcfgv1.MachineConfigPoolList
		rollouts v1alpha1.RolloutList
		known    []string
	)
	for _, list := range []client.ObjectList{&pools, &rollouts} {
		if err := i.Client.List(ctx, list); err != nil && !isAbsent(err) {
			return fmt.Errorf("cannot read the cluster: %w", err)
		}
	}
	for _, pool := range pools.Items {
		known = append(known, pool.Name)
	}
	for _, pool := range p.Guard {
		if !slices.Contains(known, pool) {
			return fmt.Errorf("--guard: there is no pool %q; %s", pool, render.Suggest(pool, known, "the cluster has "+strings.Join(known, ", ")))
		}
		for _, rollout := range rollouts.Items {
			switch guards := slices.Contains(rollout.Spec.GuardedPools(), pool); {
			case guards && rollout.Name != p.Name:
				return fmt.Errorf("--guard: the Rollout %s guards pool %s already, and a pool has only one guard", rollout.Name, pool)
			case !guards && rollout.Name == p.Name:
				return fmt.Errorf("the Rollout %s exists, and does not guard pool %s; add it to spec.guard.pools with oc -n %s edit, or pass another --name",
					p.Name, pool, v1alpha1.Namespace)
			}
		}
	}
	return nil
}
