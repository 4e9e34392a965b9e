package source

import (
	"context"
	"errors"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/source/ledger"
)

const finalReportTimeout = 24 * time.Hour

// pendingFinalReport is a deleted Rollout whose deletion and last transitions are still to be reported. It is kept in
// memory only, because a finalizer would let a Git host that is down block the deletion.
type pendingFinalReport struct {
	rollout *v1alpha1.Rollout
	until   time.Time
}

func (r *Reporter) noteDeletion(_ context.Context, deletion event.DeleteEvent, requests workqueue.TypedRateLimitingInterface[reconcile.Request]) {
	rollout := deletion.Object.(*v1alpha1.Rollout).DeepCopy()
	if rollout.Spec.Report == nil || rollout.Status.LastSequence() == 0 {
		return
	}
	now, status := r.clock.Now(), &rollout.Status
	status.Until = nil
	status.History = append(status.History, v1alpha1.Transition{
		// The branch stores whole seconds. With a fraction, this transition would always look newer than its record.
		Sequence: rollout.Status.LastSequence() + 1, Time: metav1.NewTime(now).Rfc3339Copy(),
		Phase: ledger.PhaseDeleted, Reason: string(ledger.PhaseDeleted), Revision: status.Revision, Digest: status.Digest,
		Message: "the Rollout was deleted, so no new commit reaches its nodes",
	})
	r.deleted.update(rollout.Name, func(f *pendingFinalReport) { *f = pendingFinalReport{rollout, now.Add(finalReportTimeout)} })
	requests.Add(reconcile.Request{NamespacedName: client.ObjectKeyFromObject(rollout)})
}

// reportDeleted pushes what a deleted Rollout left unreported, and returns when to try again, if at all.
func (r *Reporter) reportDeleted(ctx context.Context, name string) time.Duration {
	defer r.tips.forget(name)
	last := r.deleted.get(name)
	if last.rollout == nil {
		return 0
	}
	again := r.report(ctx, last.rollout)
	if again > 0 && r.clock.Now().Before(last.until) {
		return again
	}
	if again > 0 {
		log.FromContext(ctx).Error(errors.New("the status branch stayed out of reach"), "Dropped the last transitions of a deleted Rollout")
	}
	r.deleted.forget(name)
	r.sources.forget(name)
	r.checked.forget(name)
	return 0
}

// branchOf lets a deleted Rollout report through the GitRepository that it last used, since the two are often deleted together.
func (r *Reporter) branchOf(ctx context.Context, rollout *v1alpha1.Rollout) (statusBranch, error) {
	branch, err := statusBranchOf(ctx, r.client, rollout)
	if err == nil {
		r.sources.update(rollout.Name, func(known **v1alpha1.GitRepository) { *known = branch.source })
		return branch, nil
	}
	last := r.sources.get(rollout.Name)
	if r.deleted.get(rollout.Name).rollout != rollout || last == nil || last.Name != rollout.Spec.SourceRef.Name {
		return branch, err
	}
	branch.source = last
	return branch, nil
}
