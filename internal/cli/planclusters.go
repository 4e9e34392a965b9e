package cli

import (
	"cmp"
	"fmt"
	"path/filepath"
	"runtime"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"nodeperch.dev/perch/render"
	"nodeperch.dev/perch/render/planview"
)

// maxParallelPlans bounds memory, since each plan runs kustomize.
const maxParallelPlans = 4

// runClusters plans each path against the same path in --from-checkout.
func (o *planOptions) runClusters(command *cobra.Command, args []string) error {
	paths, err := o.clusterPaths(args)
	if err != nil {
		return err
	}
	plans := make([]plannedPath, len(paths))
	group, ctx := errgroup.WithContext(command.Context())
	group.SetLimit(min(runtime.GOMAXPROCS(0), maxParallelPlans))
	for i, path := range paths {
		group.Go(func() (err error) {
			own := *o
			own.from, own.oneOfMany = filepath.Join(o.fromCheckout, path.name), len(paths) > 1
			if plans[i], err = own.planPath(ctx, path.name); err != nil {
				return fmt.Errorf("plan %s: %w", path.name, err)
			}
			if path.deleted { // The build has refused the path as missing.
				plans[i].view, plans[i].refusal = planview.Deleted(filepath.ToSlash(path.name)), nil
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return o.printClusters(command, paths, plans)
}

func (o *planOptions) printClusters(command *cobra.Command, paths []clusterPath, plans []plannedPath) error {
	var (
		clusters planview.Clusters
		problems render.Problems
		findings planview.Findings
		refusal  error
	)
	for i, planned := range plans {
		clusters = append(clusters, planview.Cluster{Path: filepath.ToSlash(paths[i].name), View: planned.view})
		problems = append(problems, render.AsProblems(planned.refusal)...)
		findings.Problems = append(findings.Problems, planned.placed(render.AsProblems(planned.refusal))...)
		findings.Warnings = append(findings.Warnings, planned.placed(planned.view.Warnings)...)
	}
	// Every cluster that includes a base has the problems of that base.
	once := func(problems render.Problems) render.Problems {
		return render.FirstOfEach(problems, render.Problem.String)
	}
	if len(problems) > 0 {
		refusal = once(problems)
	}
	if isAnnotationFormat(o.output) {
		findings.Problems, findings.Warnings = once(findings.Problems), once(findings.Warnings)
		return annotate(command, o.output, findings, refusal)
	}
	return cmp.Or(o.write(command.OutOrStdout(), clusters), refusal)
}

// placed names files from the repository's top. A problem with no file gets the built path, which tells its cluster.
func (p plannedPath) placed(problems render.Problems) render.Problems {
	problems = p.result.FromRoot(problems)
	for i := range problems {
		problems[i].File = cmp.Or(problems[i].File, p.result.Entry())
	}
	return problems
}
