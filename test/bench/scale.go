package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/internal/sandbox/simulator"
)

const (
	reactions   = 9
	scaleMemory = mebibytes(150)
)

// scaleCost is what a cluster of some size costs the controller.
type scaleCost struct {
	peak     footprint
	start    seconds
	reaction samples
}

// scale grows one cluster to 200 nodes and then to 2,000, and measures the start of a rollout at either size.
func (b *bench) scale(ctx context.Context) error {
	s := small()
	// At the pace of tests, the simulated node controller would go through all nodes without pause.
	s.cluster.Delays = simulator.TestDelays()
	s.cluster.Delays.Target, s.cluster.Delays.Reboot = simulator.RealDelays().Target, 300*time.Millisecond
	return b.withTestbed(ctx, s, func(r *testbed) error {
		if err := r.addOldRenders(ctx); err != nil {
			return err
		}
		var costs []scaleCost
		workers := s.cluster.Topology.Workers
		for _, nodes := range []int{200, 2000} {
			wanted := nodes - s.cluster.Topology.Masters
			if err := errors.Join(r.controller.stop(false), r.grow(ctx, workers, wanted)); err != nil {
				return err
			}
			workers = wanted
			measured, err := r.atSize(ctx, s.repo, fmt.Sprintf(", %d nodes", nodes))
			if err != nil {
				return err
			}
			costs = append(costs, measured)
		}
		few, many := costs[0], costs[1]
		check(&b.report, "Growth of memory, 200 to 2000 nodes", factor(many.peak.together/few.peak.together), 10, "")
		check(&b.report, "Growth of the reaction, 200 to 2000 nodes", factor(many.reaction.median())/factor(few.reaction.median()), 10, "")
		check(&b.report, "Growth of the start, 200 to 2000 nodes", factor(many.start)/factor(few.start), 10, "")
		return nil
	})
}

// atSize measures with a cache that is filled by a stream, and by lists, as older API servers have it. The worse counts.
func (r *testbed) atSize(ctx context.Context, of repo, size string) (scaleCost, error) {
	listed, err := r.scaleCost(ctx, of, "KUBE_FEATURE_WatchListClient=false")
	if err != nil {
		return scaleCost{}, err
	}
	worst, err := r.scaleCost(ctx, of, "KUBE_FEATURE_WatchListClient=true")
	if err != nil {
		return scaleCost{}, err
	}
	detail := fmt.Sprintf("%s with streams, %s with lists", worst.peak.together, listed.peak.together)
	worst.peak.together, worst.start = max(worst.peak.together, listed.peak.together), max(worst.start, listed.start)
	worst.reaction = append(worst.reaction, listed.reaction...)

	check(&r.report, "Peak resident memory"+size, worst.peak.together, scaleMemory, detail)
	check(&r.report, "Slowest reaction to a node event"+size, slices.Max(worst.reaction), seconds(time.Second), fmt.Sprintf("the median of %d is %s", len(worst.reaction), worst.reaction.median()))
	r.note("Start until the first answer"+size, worst.start, "")
	if err := r.noteClusterCommands(ctx, of, size); err != nil {
		return worst, err
	}
	return worst, r.underGuard(ctx, of, size)
}

// scaleCost starts a new controller, lets it take a change to some nodes, and aborts that rollout.
func (r *testbed) scaleCost(ctx context.Context, of repo, environment string) (s scaleCost, err error) {
	token := time.Now().Format(time.RFC3339Nano)
	if err := errors.Join(r.controller.stop(false), r.request(ctx, &v1alpha1.Rollout{ObjectMeta: own()}, token)); err != nil {
		return s, err
	}
	started := time.Now()
	if err := r.startController(environment); err != nil {
		return s, err
	}
	s.peak, err = r.controller.footprintOf(ctx, func() error {
		err := r.awaitStatus(ctx, func(status v1alpha1.RolloutStatus) bool { return status.LastHandledReconcileAt == token })
		if s.start = since(started); err != nil {
			return err
		}
		s.reaction, err = r.react(ctx, of)
		return err
	})
	return s, err
}

// react times the way from one node's report that it is done to the write that sends the next.
func (r *testbed) react(ctx context.Context, of repo) (timings samples, err error) {
	nodes, err := r.watchFromNow(ctx, &corev1.NodeList{})
	if err != nil {
		return nil, err
	}
	defer nodes.Stop()
	revision, _, err := r.push(ctx, r.change(of, 1))
	if err != nil {
		return nil, err
	}
	var moving string
	var arrived time.Time
	err = until(ctx, nodes, func(node *corev1.Node) bool {
		switch done := node.Annotations[machineconfig.CurrentConfig] == node.Annotations[machineconfig.DesiredConfig]; {
		case done && node.Name == moving:
			moving, arrived = "", time.Now()
		case !done && moving == "":
			if moving = node.Name; !arrived.IsZero() {
				timings = append(timings, since(arrived))
			}
		}
		return len(timings) == reactions
	})
	if err != nil {
		return nil, err
	}
	if _, err := timeCommand(ctx, r.perch, "abort", "--kubeconfig", r.Kubeconfig); err != nil {
		return nil, err
	}
	return timings, r.await(ctx, revision, v1alpha1.PhaseRolledBack)
}

// noteClusterCommands times the commands that read the cluster, steer it, and install.
func (r *testbed) noteClusterCommands(ctx context.Context, of repo, size string) error {
	live, errLive := r.checkOut(of.files())
	changed, errChanged := r.checkOut(of.files(), of.edit(1, 1))
	if err := errors.Join(errLive, errChanged); err != nil {
		return err
	}
	for _, args := range [][]string{{"status"}, {"history"}, {"plan", changed}, {"adopt", live}, {"reconcile"}, {"suspend"}, {"resume"}, {"install"}} {
		if err := r.noteCommand(ctx, args[0]+size, append(args, "--kubeconfig", r.Kubeconfig)...); err != nil {
			return err
		}
	}
	timings, err := timeInTurn(ctx, 3,
		[]string{r.perch, "skip", "worker-1", "--kubeconfig", r.Kubeconfig}, []string{r.perch, "skip", "--undo", "worker-1", "--kubeconfig", r.Kubeconfig})
	if err != nil {
		return err
	}
	r.note("perch skip"+size, timings[0].median(), timings[0].String())
	empty, err := os.MkdirTemp(r.dir, "import-")
	if err != nil {
		return err
	}
	took, err := timeCommand(ctx, r.perch, "import", empty, "--kubeconfig", r.Kubeconfig)
	if err == nil {
		r.note("perch import"+size, took, "")
	}
	return err
}
