package cli

import (
	"errors"
	"fmt"
	"slices"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	"github.com/spf13/cobra"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/render"
	"nodeperch.dev/perch/render/mco"
	"nodeperch.dev/perch/render/plan"
	"nodeperch.dev/perch/render/planview"
)

// checkArguments wants paths, unless the plan is of what is pending, which only a live cluster knows.
func (o *planOptions) checkArguments(command *cobra.Command, args []string) error {
	if !o.pending {
		return cobra.MinimumNArgs(1)(command, args)
	}
	if len(args) > 0 || slices.ContainsFunc([]string{"from", "from-checkout", "cluster", "include"}, command.Flags().Changed) || isAnnotationFormat(o.output) {
		return errors.New("--pending reads only the live cluster, so it takes no PATH, --from, --cluster or --include, and prints text, json or markdown")
	}
	return nil
}

// runPending shows what others have changed in the guarded pools, and the nodes do not run yet.
func (o *planOptions) runPending(command *cobra.Command) error {
	o.where.live = true
	all, err := o.where.readRollouts()
	if err != nil {
		return err
	}
	rollouts := slices.DeleteFunc(slices.Clone(all), func(rollout v1alpha1.Rollout) bool {
		return len(rollout.Status.Guarded) == 0 || o.rollout != "" && rollout.Name != o.rollout
	})
	if len(rollouts) == 0 {
		return errors.New("no pool is guarded, so nothing is held back; `perch install --guard worker` sets a guard up")
	}
	c, err := o.where.read(command.Context())
	if err != nil {
		return err
	}
	pending := &plan.Plan{}
	for _, rollout := range rollouts {
		for _, guard := range rollout.Status.Guarded {
			if err := o.addPending(command, pending, c, guard); err != nil {
				return fmt.Errorf("pool %s: %w", guard.Name, err)
			}
		}
	}
	view := planview.New(pending, nil, true, o.showSecrets)
	if len(rollouts) == 1 && len(pending.Pools) > 0 {
		view.Forecast = o.where.forecast(pending, all, rollouts[0].Name)
	}
	return o.write(command.OutOrStdout(), view)
}

func (o *planOptions) addPending(command *cobra.Command, pending *plan.Plan, c *mco.Cluster, guard v1alpha1.GuardedPool) error {
	if guard.Message != "" {
		pending.Notes = append(pending.Notes, "pool "+guard.Name+": "+guard.Message)
	}
	pool := render.Named(c.Live.Pools, guard.Name)
	if !guard.HasPending() || pool == nil {
		return nil
	}
	reader, err := o.where.client()
	if err != nil {
		return err
	}
	var before, after mcfgv1.MachineConfig
	if err := errors.Join(
		reader.Get(command.Context(), client.ObjectKey{Name: guard.Config}, &before),
		reader.Get(command.Context(), client.ObjectKey{Name: pool.Spec.Configuration.Name}, &after),
	); err != nil {
		return err
	}
	return pending.AddPending(c, guard, &before, &after)
}
