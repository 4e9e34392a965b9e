package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"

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
		return usageError{err}
	}
	if info, err := os.Stat(o.fromCheckout); err != nil || !info.IsDir() {
		return fmt.Errorf("--from-checkout %s is not a folder; make it with git worktree add, or give an empty folder if there is no earlier state", o.fromCheckout)
	}
	plans := make([]plannedPath, len(paths))
	group, ctx := errgroup.WithContext(command.Context())
	group.SetLimit(min(runtime.GOMAXPROCS(0), maxParallelPlans))
	for i, path := range paths {
		group.Go(func() (err error) {
			own := *o
			own.from, own.oneOfMany = filepath.Join(o.fromCheckout, path), len(paths) > 1
			if plans[i], err = own.planPath(ctx, path); err != nil {
				return fmt.Errorf("plan %s: %w", path, err)
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return o.printClusters(command, paths, plans)
}

// clusterPaths checks the usage, and returns the paths cleaned and without repeats.
func (o *planOptions) clusterPaths(args []string) (paths []string, _ error) {
	for _, arg := range args {
		if path := filepath.Clean(arg); !slices.Contains(paths, path) {
			paths = append(paths, path)
		}
	}
	switch outside := slices.IndexFunc(paths, func(path string) bool { return !filepath.IsLocal(path) }); {
	case o.fromCheckout == "":
		return nil, errors.New("to plan several paths, give --from-checkout an earlier checkout of the current folder, such as ../main")
	case o.from != "":
		return nil, errors.New("--from and --from-checkout both name the earlier state; keep one")
	case len(paths) > 1 && (o.where.file != "" || o.where.isLive()):
		return nil, errors.New("each path is another cluster, so they cannot share one; to use a cluster, plan one path at a time")
	case outside >= 0:
		return nil, fmt.Errorf("with --from-checkout, %s must be a relative path inside the current folder", paths[outside])
	}
	return paths, nil
}

func (o *planOptions) printClusters(command *cobra.Command, paths []string, plans []plannedPath) error {
	var (
		clusters planview.Clusters
		problems render.Problems
		findings planview.Findings
		refusal  error
	)
	for i, planned := range plans {
		clusters = append(clusters, planview.Cluster{Path: filepath.ToSlash(paths[i]), View: planned.view})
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
