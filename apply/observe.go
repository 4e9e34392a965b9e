package apply

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/apply/check"
	"nodeperch.dev/perch/apply/decide/stage"
	"nodeperch.dev/perch/apply/decide/state"
	"nodeperch.dev/perch/cluster"
	"nodeperch.dev/perch/policy"
)

// observation is the world as one step sees it.
type observation struct {
	world  state.World
	lookup *lookup
	// again is when Git or the checks want another look.
	again time.Time
	// checkErr does not keep the step from being taken, since a failed node must be rescued regardless.
	checkErr error
}

func (r *Reconciler) observe(ctx context.Context, rollout *v1alpha1.Rollout, memory *memory) (*observation, error) {
	live, err := cluster.ReadCache(ctx, r.Cached)
	if err != nil {
		return nil, err
	}
	platform, err := cluster.ReadPlatform(ctx, r.Cached)
	if err != nil {
		return nil, err
	}
	var rollouts v1alpha1.RolloutList
	if err := r.Cached.List(ctx, &rollouts, client.InNamespace(v1alpha1.Namespace), client.UnsafeDisableDeepCopy); err != nil {
		return nil, fmt.Errorf("listing Rollouts: %w", err)
	}
	commit, again, err := r.Git.Latest(ctx, rollout, live)
	if err != nil {
		return nil, err
	}

	seen := &observation{again: again, lookup: &lookup{ctx: ctx, Reconciler: r, memory: memory, rollout: rollout, cluster: live}}
	seen.world = state.World{
		Now: r.Clock.Now(), Rollout: rollout, Rollouts: rollouts.Items, Cluster: live, Platform: platform,
		Git: commit, Refusal: memory.writeFailures.lasting, Self: r.Self, Lookup: seen.lookup,
	}
	seen.checkErr = errors.Join(r.runChecks(ctx, seen), r.runTasks(ctx, seen))
	return seen, nil
}

// runChecks adds the evidence of the stage under trial.
func (r *Reconciler) runChecks(ctx context.Context, seen *observation) error {
	rollout := seen.world.Rollout
	due, ok := stage.SubjectOf(rollout)
	if !ok {
		return r.Checks.Clear(ctx, rollout.Name)
	}
	target, _ := seen.lookup.Set(rollout.Status.Run.Target.Key)
	trial := check.Trial{
		Rollout: rollout, Pool: due.Stage.Pool, ID: due.Stage.Trial, Nodes: due.Nodes, Moment: check.After,
		From: seen.lookup.renderedOrEmpty(due.Stage.From), To: seen.lookup.renderedOrEmpty(due.Config), Sources: target.MachineConfigs,
		NewImage: due.Stage.FromImage != due.Stage.Image,
		Policy:   seen.world.Cluster.Policy(), Release: seen.world.Cluster.Release, Soaked: !due.Before && soaked(rollout, due.Stage, seen.world.Now),
	}
	if due.Wave {
		trial.Updated = updatedNodes(seen.world.Cluster.Nodes, due.Stage)
	}
	if due.Before {
		trial.Moment = check.Before
	}
	if seen.lookup.err != nil {
		return nil // The step is given up anyway.
	}
	evidence, again, err := r.Checks.Run(ctx, trial, due.Stage.Evidence)
	failures := &seen.lookup.memory.checkFailures
	if err = failures.note("run the checks", err); err == nil {
		seen.world.Evidence, seen.again = &evidence, earliest(seen.again, again)
	} else if failures.lasting != nil {
		seen.world.CheckFailure = failures.lasting.Message
	}
	return err
}

// soaked goes by the decision's own time, so that none ends a soak on what the probe saw at its start.
func soaked(rollout *v1alpha1.Rollout, status *v1alpha1.StageStatus, now time.Time) bool {
	soak := policy.Soak(policy.Stage(rollout.Spec.Stages, status.Pool).Canary)
	return status.Step != v1alpha1.StepSoak || !now.Before(status.Since.Add(soak))
}

// updatedNodes names the nodes that run a stage's change, but for those that someone has taken out of service since.
func updatedNodes(nodes []*corev1.Node, status *v1alpha1.StageStatus) (names []string) {
	for _, node := range nodes {
		current := machineconfig.Current(node)
		if status.Tries(current) && machineconfig.RenderedFor(current.Config) == status.Pool && !policy.Withdrawn(node) && !policy.Skipped(node) {
			names = append(names, node.Name)
		}
	}
	slices.Sort(names)
	return names
}
