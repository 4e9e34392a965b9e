// Package preflight finds what would keep a rollout from working on a cluster, before one begins. It changes no node.
package preflight

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/cluster"
	"nodeperch.dev/perch/render/mco"
)

// Status says how much a finding matters.
type Status string

const (
	// OK means that the check found nothing wrong.
	OK Status = "ok"
	// Warning means that rollouts work, but not as one might expect, or that something could not be checked.
	Warning Status = "warning"
	// Problem means that a rollout would fail or stall.
	Problem Status = "problem"
)

// Finding is one line of the report.
type Finding struct {
	Check   string `json:"check"`
	Status  Status `json:"status"`
	Message string `json:"message"`
	Fix     string `json:"fix,omitempty"`
}

func finding(check string, status Status, format string, args ...any) Finding {
	return Finding{Check: check, Status: status, Message: fmt.Sprintf(format, args...)}
}

func (f Finding) withFix(fix string) Finding {
	f.Fix = fix
	return f
}

// Options say what to check.
type Options struct {
	// Pre is set for a cluster that does not have Perch yet.
	Pre bool
	// Image is the probe's. It defaults to the installed one.
	Image string
	// Source is a repository to fetch from this machine. It is optional.
	Source *v1alpha1.GitRepositorySpec
	// Fetch has the controller fetch a GitRepository now, and returns that object once the controller has answered.
	Fetch func(context.Context, *v1alpha1.GitRepository) (*v1alpha1.GitRepository, error)
}

// checker holds what the checks of one run share.
type checker struct {
	Options
	config   *rest.Config
	client   client.Client
	cluster  *mco.Cluster
	rollouts []v1alpha1.Rollout
}

// Run makes the checks side by side, until they are done or the context ends. The findings have a fixed order.
func Run(ctx context.Context, config *rest.Config, options Options) []Finding {
	c := &checker{Options: options, config: config}
	var err error
	if c.client, err = client.New(config, client.Options{Scheme: cluster.Scheme()}); err == nil {
		c.cluster, err = cluster.Read(ctx, c.client)
	}
	if err != nil {
		return []Finding{finding("cluster", Problem, "%v", err).withFix("log in to an OpenShift cluster as cluster-admin")}
	}
	if c.Pre {
		return runAll(ctx, c.release, c.installRights, c.previewSource, c.prometheus, c.probeBeforeInstall, c.neighbours)
	}

	var rollouts v1alpha1.RolloutList
	if err := c.client.List(ctx, &rollouts, client.InNamespace(v1alpha1.Namespace)); err != nil {
		return append(runAll(ctx, c.release, c.neighbours),
			finding("crds", Problem, "cannot list Rollouts: %v", err).withFix("run `perch install`, or `perch check --pre` before it"))
	}
	c.rollouts = rollouts.Items
	return runAll(ctx, c.release, c.crds, c.controllerRights, c.controllerAndSources, c.previewSource, c.windows, c.prometheus, c.jobs, c.probe, c.neighbours)
}

func runAll(ctx context.Context, checks ...func(context.Context) []Finding) []Finding {
	return slices.Concat(mapInParallel(checks, func(check func(context.Context) []Finding) []Finding { return check(ctx) })...)
}

func mapInParallel[In, Out any](inputs []In, do func(In) Out) []Out {
	results := make([]Out, len(inputs))
	var group sync.WaitGroup
	for i, input := range inputs {
		group.Go(func() { results[i] = do(input) })
	}
	group.Wait()
	return results
}
