package metrics

import (
	"cmp"
	"context"

	"github.com/fluxcd/pkg/apis/meta"
	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	"github.com/prometheus/client_golang/prometheus"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nodeperch.dev/perch/api/v1alpha1"
)

// Labels hold names, hashes and fixed words. Messages and URLs stay out: they are unbounded, and may quote what is private.
type labels = prometheus.Labels

// Rollouts reports each Rollout's phase and progress.
func Rollouts(ctx context.Context, reader client.Reader, out scrape) error {
	var list v1alpha1.RolloutList
	err := reader.List(ctx, &list, client.UnsafeDisableDeepCopy)
	for i := range list.Items {
		out.rollout(list.Items[i].Name, &list.Items[i].Status)
		out.nodes(list.Items[i].Name, &list.Items[i].Status)
		out.deferred(list.Items[i].Name, &list.Items[i].Status)
		out.guarded(&list.Items[i])
	}
	return err
}

func (s scrape) rollout(name string, status *v1alpha1.RolloutStatus) {
	s.gauge("perch_rollout_status", "1, with the phase and the Ready condition's reason.",
		1, labels{"rollout": name, "phase": string(status.Phase), "reason": ready(status.Conditions).Reason})
	s.gauge("perch_rollout_info", "1, with the commit that the phase is about, and its digest.",
		1, labels{"rollout": name, "revision": status.Revision, "digest": status.Digest})
	s.gauge("perch_rollout_commit_rejected", "Whether Git's newest commit is rejected, even while an earlier one rolls out.",
		oneIf(status.Latest.Problem != ""), labels{"rollout": name})
	s.gauge("perch_rollout_reboots", "Reboots that the present or last rollout has caused.",
		float64(status.Reboots), labels{"rollout": name})
	if status.Until != nil {
		s.gauge("perch_rollout_wait_end_timestamp_seconds", "When the present soak or wait ends, where that is known.",
			float64(status.Until.Unix()), labels{"rollout": name})
	}
}

func (s scrape) nodes(name string, status *v1alpha1.RolloutStatus) {
	for _, stage := range status.Stages {
		of := labels{"rollout": name, "pool": stage.Pool}
		s.gauge("perch_stage_nodes", "Nodes of a pool that the present or last rollout affects.", float64(stage.Nodes), of)
		s.gauge("perch_stage_updated_nodes", "Those of them that run the change.", float64(stage.Updated), of)
	}
	for _, move := range status.Moves {
		if move.State != v1alpha1.MoveHealthy {
			s.gauge("perch_node_move", "1 for each node that Perch has moved and that is not healthy yet, with its state.",
				1, labels{"rollout": name, "pool": move.Pool, "node": move.Node, "state": string(move.State)})
		}
	}
}

func (s scrape) deferred(name string, status *v1alpha1.RolloutStatus) {
	for _, deferred := range status.Deferred {
		s.gauge("perch_node_deferred", "1 for each node that rollouts have left out and that has not caught up, with the reason.",
			1, labels{"rollout": name, "pool": deferred.Pool, "node": deferred.Node, "reason": string(deferred.Reason)})
	}
	for _, pool := range status.Held {
		if status.HoldsAtRest(pool) && status.DefersIn(pool) {
			s.gauge("perch_pool_held_for_deferred_nodes", "1 for each pool that stays paused only for its deferred nodes.", 1, labels{"rollout": name, "pool": pool})
		}
	}
}

// guarded leaves a suspended guard out, so that its hold counts as one that nobody looks after.
func (s scrape) guarded(rollout *v1alpha1.Rollout) {
	for _, guard := range rollout.Status.Guarded {
		of := labels{"rollout": rollout.Name, "pool": guard.Name}
		if !rollout.Spec.Suspend {
			s.gauge("perch_pool_guarded", "Whether a pool that is to be guarded is held.", oneIf(guard.IsInForce()), of)
		}
		since := guard.UnrenderedSince
		if guard.HasPending() {
			since = &guard.Pending.Since
		}
		if since != nil {
			s.gauge("perch_pool_pending_since_timestamp_seconds", "Since when a change by others waits in a guarded pool.", float64(since.Unix()), of)
		}
		if guard.HasFailed() {
			s.gauge("perch_pool_change_failed", "1 for each guarded pool that is held because a change by others has failed.", 1, of)
		}
	}
}

// Pools reports the holds. It goes by the pools themselves, so that one which outlives its Rollout still shows.
func Pools(ctx context.Context, reader client.Reader, out scrape) error {
	var list mcfgv1.MachineConfigPoolList
	err := reader.List(ctx, &list, client.UnsafeDisableDeepCopy)
	for _, pool := range list.Items {
		if holder := pool.Annotations[v1alpha1.HoldAnnotation]; holder != "" && pool.Spec.Paused {
			out.gauge("perch_pool_held", "1 for each pool that a Rollout has paused.", 1, labels{"rollout": holder, "pool": pool.Name})
		}
	}
	return err
}

// Sources reports whether each GitRepository can be fetched. One that is suspended is not tried, and so left out.
func Sources(ctx context.Context, reader client.Reader, out scrape) error {
	var list v1alpha1.GitRepositoryList
	err := reader.List(ctx, &list, client.UnsafeDisableDeepCopy)
	for _, repo := range list.Items {
		if condition := ready(repo.Status.Conditions); !repo.Spec.Suspend {
			out.gauge("perch_source_ready", "Whether a GitRepository is Ready, with the reason.",
				oneIf(condition.Status == metav1.ConditionTrue), labels{"source": repo.Name, "reason": condition.Reason})
		}
	}
	return err
}

func ready(conditions []metav1.Condition) *metav1.Condition {
	return cmp.Or(apimeta.FindStatusCondition(conditions, meta.ReadyCondition), &metav1.Condition{})
}

func oneIf(yes bool) float64 {
	if yes {
		return 1
	}
	return 0
}
