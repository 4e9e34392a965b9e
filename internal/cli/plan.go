package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"sync"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/render"
	"nodeperch.dev/perch/render/build"
	"nodeperch.dev/perch/render/mco"
	"nodeperch.dev/perch/render/plan"
	"nodeperch.dev/perch/render/planview"
)

type planOptions struct {
	where                 *clusterChoice
	from, rollout, output string
	fromCheckout          string
	showSecrets, pending  bool

	// oneOfMany is set where other paths keep the cores busy. Most changes leave most of those paths alone, and they are built only once.
	oneOfMany bool
	// earlier is the build of --from.
	earlier         build.Result
	earlierProblems render.Problems
	// rollouts are the cluster's, as far as they can be read.
	rollouts []v1alpha1.Rollout
}

func planCommand() *cobra.Command {
	var o planOptions
	var checkOutput func() error
	command := &cobra.Command{
		Use:   "plan PATH...",
		Short: "Show what a change would do to the nodes",
		Long: `Show, for each pool, what PATH would change on its nodes and whether they would reboot.
It is compared with the cluster, or with --from, which needs no cluster.
With a cluster, it ends with a forecast: the reboots, the times, and the nodes in the way.
With --from-checkout, each PATH is one cluster's folder, and a table sums them up.
A pattern in quotes is matched in both checkouts, and so also finds a folder that is deleted.
With --pending, it shows what others have changed in the guarded pools, in place of a PATH.
A change that is refused exits 1.`,
		Example: `  perch plan prod
  perch plan prod --from ../main/prod --openshift 4.18 -o markdown
  perch plan prod --from ../main/prod -o github
  perch plan 'clusters/*/' --from-checkout ../main -o markdown
  perch plan prod --cluster cluster.yaml -o json
  perch plan --pending`,
		Args: o.checkArguments,
		RunE: func(command *cobra.Command, args []string) error {
			if err := checkOutput(); err != nil {
				return err
			}
			if o.pending {
				return o.runPending(command)
			}
			if len(args) > 1 || command.Flags().Changed("from-checkout") {
				return o.runClusters(command, args)
			}
			planned, err := o.planPath(command.Context(), args[0])
			if err != nil {
				return err
			}
			return o.print(command, planned)
		},
	}
	o.where = clusterFlags(command)
	o.where.releaseFlag()
	command.Flags().StringVar(&o.from, "from", "", "Compare with this earlier state of the repository")
	command.Flags().StringVar(&o.fromCheckout, "from-checkout", "", "Compare each PATH with the same path in this earlier checkout of the current folder")
	command.Flags().StringVar(&o.rollout, "rollout", "", "The Rollout whose live objects count as removed if PATH lacks them (default: the only one)")
	checkOutput = outputFlag(command, &o.output, "text", "json", "markdown")
	command.Flags().BoolVar(&o.pending, "pending", false, "Show what a guard holds back")
	command.Flags().BoolVar(&o.showSecrets, "show-secrets", false, "Show contents that look secret")
	return command
}

// plannedPath is the plan of one path. Its refusal is nil if the change passes.
type plannedPath struct {
	view    planview.View
	result  *build.Result
	refusal error
	// unbuilt is set if the build was refused, so that the view has only problems and warnings.
	unbuilt bool
}

// planPath returns an error only if there is nothing to show.
func (o *planOptions) planPath(ctx context.Context, path string) (plannedPath, error) {
	if o.from == "" {
		o.where.live = true
	}
	buildEarlier := sync.OnceValue(func() error { return o.buildEarlier(ctx) })
	if !o.oneOfMany {
		go func() { _ = buildEarlier() }() // The call below gets the same error.
	}
	result, err := build.RunLocal(ctx, path, o.where.include...)
	if o.oneOfMany && err == nil && result.IsAlsoAt(o.from) {
		o.earlier = *result
	} else if err := buildEarlier(); err != nil {
		return plannedPath{}, err
	}
	if err != nil {
		return o.refused(ctx, result, err)
	}
	c, err := o.where.read(ctx)
	if err == nil && o.from == "" {
		o.rollout, err = o.where.chooseRollout(c, o.rollout)
	}
	if err != nil {
		return plannedPath{}, err
	}
	if o.from == "" && o.where.includeAsRollout(o.rollout) {
		return o.planPath(ctx, path)
	}
	o.rollouts, _ = o.where.readRollouts() // Someone who may not read Rollouts still gets a plan.
	return o.compare(c, result), nil
}

// refused describes a build that failed.
func (o *planOptions) refused(ctx context.Context, result *build.Result, refusal error) (plannedPath, error) {
	refusal = o.where.allProblems(ctx, result, refusal, func(c *mco.Cluster) error {
		_, err := o.plan(c, result)
		return err
	})
	view := planview.New(&plan.Plan{}, refusal, false, false)
	if len(view.Problems) == 0 {
		return plannedPath{}, refusal
	}
	view.Warnings = result.Warnings
	return plannedPath{view: view, result: result, refusal: refusal, unbuilt: true}, nil
}

// show prints the plan, and returns its refusal if there is one.
func (o *planOptions) show(command *cobra.Command, c *mco.Cluster, result *build.Result) error {
	return o.print(command, o.compare(c, result))
}

func (o *planOptions) compare(c *mco.Cluster, result *build.Result) plannedPath {
	plan, refusal := o.plan(c, result)
	refusal = locate(refusal, result, &o.earlier)
	takeAlong(plan, o.rollouts, o.rollout)
	view := planview.New(plan, refusal, len(c.Nodes) > 0, o.showSecrets)
	var changes render.Problems
	if o.from != "" {
		changes = result.SkippedChanges(o.earlier.SkippedNodeConfig)
	} else {
		view.Rollout = o.rollout
	}
	// The preview of `perch install` has chosen no cluster, and has no Rollout yet to go by.
	if o.where != nil && refusal == nil && len(c.Nodes) > 0 && len(plan.Pools) > 0 && !isAnnotationFormat(o.output) {
		view.Forecast = o.where.forecast(plan, o.rollouts, o.rollout)
	}
	view.Warnings, view.SkippedChanges = slices.Concat(changes, view.Warnings), len(changes)
	view.Notes = slices.Concat(view.Notes, result.Notes(changes...))
	return plannedPath{view: view, result: result, refusal: refusal}
}

// buildEarlier reads what it can of --from. Problems there do not refuse the plan, since the change may be their fix.
func (o *planOptions) buildEarlier(ctx context.Context) error {
	entries, err := os.ReadDir(o.from)
	switch {
	case o.from == "", err == nil && len(entries) == 0: // An empty folder is the state before the first commit.
		return nil
	case errors.Is(err, fs.ErrNotExist) && o.fromCheckout != "": // The change adds this cluster.
		return nil
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("--from %s does not exist; check the path, or give an empty folder if there is no earlier state", o.from)
	}
	earlier, err := build.RunLocal(ctx, o.from, o.where.include...)
	if err != nil && !errors.As(err, &o.earlierProblems) {
		return err
	}
	o.earlier = *earlier
	return nil
}

func (o *planOptions) plan(c *mco.Cluster, result *build.Result) (planned *plan.Plan, err error) {
	from, to := c.WithFeatureGates(o.earlier.Readable()), c.WithFeatureGates(result.Set)
	assumed := c.AssumePools(nil, from, to)
	if o.from == "" {
		planned, err = plan.AgainstLive(c, o.rollout, c.Resolve(to), result.Include...)
	} else {
		planned, err = plan.Since(c, plan.Earlier{Set: from, Problems: o.earlierProblems}, to)
	}
	planned.Warnings = slices.Concat(result.Warnings, result.Locate(slices.Concat(planned.Warnings, assumed)))
	planned.Notes = slices.Concat(planned.Notes, c.FeatureGateNotes(result.Set))
	return planned, err
}

// print returns the refusal, unless printing fails.
func (o *planOptions) print(command *cobra.Command, planned plannedPath) error {
	switch {
	case isAnnotationFormat(o.output):
		return printAnnotations(command, o.output, planned.result, planned.view.Warnings, planned.refusal)
	case o.output == "text" && planned.unbuilt:
		return planned.refusal
	}
	return cmp.Or(o.write(command.OutOrStdout(), planned.view), planned.refusal)
}

// printablePlan is the plan of one cluster, or of several.
type printablePlan interface {
	JSON(io.Writer) error
	Markdown(io.Writer) error
	Text(out io.Writer, colour bool) error
}

func (o *planOptions) write(out io.Writer, view printablePlan) error {
	switch o.output {
	case "json":
		return view.JSON(out)
	case "markdown":
		return view.Markdown(out)
	}
	file, isFile := out.(*os.File)
	return view.Text(out, isFile && term.IsTerminal(int(file.Fd())) && os.Getenv("NO_COLOR") == "")
}
