package cli

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"nodeperch.dev/perch/cluster"
	"nodeperch.dev/perch/internal/migrate"
	"nodeperch.dev/perch/printable"
	"nodeperch.dev/perch/render"
	"nodeperch.dev/perch/render/build"
	"nodeperch.dev/perch/render/plan"
	"nodeperch.dev/perch/render/planview"
)

func adoptCommand() *cobra.Command {
	where := &clusterChoice{live: true}
	var rollout string
	var partial bool
	command := &cobra.Command{
		Use:   "adopt PATH",
		Short: "Take live objects over from Argo CD or Flux, with no reboot",
		Long: `Hand the live objects that PATH also defines to a Rollout. They are first protected from the old
tool's pruning. Only their labels and annotations change, and only if PATH would change no node.

If Argo CD or Flux tracks node objects that PATH lacks, it lists them and adopts nothing, because
the old tool deletes them once they leave its source. Add them to PATH, or pass --partial.`,
		Example: `  perch adopt nodes --rollout nodes`,
		Args:    cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			result, err := build.RunLocal(command.Context(), args[0], where.include...)
			if err != nil {
				return err
			}
			return locate(runAdopt(command, where, result.Set, rollout, partial), result)
		},
	}
	where.connection, where.command = connectionFlags(command), command
	command.Flags().StringVar(&rollout, "rollout", "", "The Rollout that takes them, which need not exist yet (default: the only one)")
	command.Flags().BoolVar(&partial, "partial", false, "Adopt although Argo CD or Flux keeps other node objects, which must then stay in its source")
	includeFlag(command, &where.include)
	return command
}

func runAdopt(command *cobra.Command, where *clusterChoice, set render.Set, rollout string, partial bool) error {
	ctx := command.Context()
	api, err := where.client()
	if err != nil {
		return err
	}
	c, err := cluster.Read(ctx, api, where.include...)
	if err == nil {
		rollout, err = where.chooseRollout(c, rollout)
	}
	if err != nil {
		return err
	}
	if rollout == "" {
		return usageError{errors.New("the cluster has no Rollout yet; give the name that it will have with --rollout")}
	}
	set = c.Resolve(c.WithFeatureGates(set))
	adoptions, err := migrate.Adoptions(c, set, rollout)
	if err != nil {
		return err
	}
	show := func(plan *plan.Plan, refusal error) error {
		return cmp.Or(planview.New(plan, refusal, true, false).Text(command.OutOrStdout(), false), refusal)
	}
	if plan, refusal := plan.AgainstLive(c, rollout, set, where.include...); refusal != nil || len(plan.Pools) > 0 {
		return cmp.Or(show(plan, refusal), errors.New("nothing was adopted, because this would change nodes; make it match the cluster first, as perch import does"))
	}
	if err := checkTracked(command, migrate.StillTracked(c, set, where.include...), partial); err != nil {
		return err
	}
	if err := migrate.Adopt(ctx, api, adoptions, rollout); err != nil {
		return err
	}
	for _, adoption := range adoptions {
		fmt.Fprintf(command.OutOrStdout(), "adopted %s from %s\n", render.KeyOf(adoption.Object), cmp.Or(adoption.From, "nobody"))
	}
	if c, err = cluster.Read(ctx, api, where.include...); err != nil {
		return err
	}
	return show(plan.AgainstLive(c, rollout, set, where.include...))
}

// checkTracked keeps a person from emptying the old tool's source in the belief that Perch has every node object.
func checkTracked(command *cobra.Command, tracked []migrate.Tracked, partial bool) error {
	warnOfTracked(command, tracked)
	if len(tracked) > 0 && !partial {
		return errors.New("nothing was adopted, because the path lacks the objects above; add them to it, or keep them in the old tool's source and pass --partial")
	}
	return nil
}

func warnOfTracked(command *cobra.Command, tracked []migrate.Tracked) {
	for _, object := range tracked {
		command.PrintErrln(printable.Escape(fmt.Sprintf("warning: %s stays with %s, which may delete it once it leaves that source", object.Key, object.By)))
	}
}
