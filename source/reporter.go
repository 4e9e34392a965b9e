package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/fluxcd/pkg/apis/meta"
	configv1 "github.com/openshift/api/config/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/tools/events"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/source/git"
	"nodeperch.dev/perch/source/ledger"
	"nodeperch.dev/perch/source/signature"
)

// A writer that lost a race retries after a random delay, so that it does not collide with the same writers again.
const afterLostRace, lostRaceJitter = 50 * time.Millisecond, 30

// recheckInterval is how often a branch that was up to date is read again. Nothing tells Perch when someone deletes it.
const recheckInterval = 5 * time.Minute

// Reporter makes a status commit of each transition in a Rollout's history.
// It runs beside the Rollout's own reconciler, so a Git host that is down holds up no rollout.
type Reporter struct {
	client client.Client
	access access
	clock  clock.PassiveClock
	events events.EventRecorder
	tips   memory[*git.Checkout]
	// checked holds when each Rollout's branch was last seen to be up to date.
	checked memory[time.Time]
	// sources holds the GitRepository that each Rollout last reported through.
	sources memory[*v1alpha1.GitRepository]
	// deleted holds the last state of Rollouts that are gone, until it is reported.
	deleted memory[pendingFinalReport]
}

// NewReporter returns the reconciler. The reader must be uncached: it reads Secrets.
func NewReporter(client client.Client, secrets client.Reader, clock clock.PassiveClock) *Reporter {
	return &Reporter{client: client, access: newAccess(secrets, clock), clock: clock}
}

// SetupWithManager starts reporting.
func (r *Reporter) SetupWithManager(mgr manager.Manager) error {
	r.events = mgr.GetEventRecorder("perch")
	turned := predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
		before, after := e.ObjectOld.(*v1alpha1.Rollout), e.ObjectNew.(*v1alpha1.Rollout)
		return before.Status.LastSequence() != after.Status.LastSequence() || after.Status.Reported < before.Status.Reported
	}}
	return branchController(mgr, "report", predicate.Or(changedOrRequested(), turned)).
		Watches(&v1alpha1.Rollout{}, handler.Funcs{DeleteFunc: r.noteDeletion}).
		Complete(r)
}

// Reconcile pushes what the branch lacks. Of the status, it writes only reported and the Reported condition.
func (r *Reporter) Reconcile(ctx context.Context, request reconcile.Request) (result reconcile.Result, _ error) {
	rollout := &v1alpha1.Rollout{}
	if err := r.client.Get(ctx, request.NamespacedName, rollout); err != nil {
		if apierrors.IsNotFound(err) {
			return reconcile.Result{RequeueAfter: r.reportDeleted(ctx, request.Name)}, nil
		}
		return result, err
	}
	if last := r.deleted.get(rollout.Name).rollout; last != nil && last.UID != rollout.UID {
		r.deleted.forget(rollout.Name) // A late report of the deleted Rollout would overwrite the folder of a new Rollout with the same name.
	}
	before := rollout.DeepCopy()
	switch {
	case rollout.Spec.Report == nil:
		r.tips.forget(rollout.Name)
		apimeta.RemoveStatusCondition(&rollout.Status.Conditions, v1alpha1.ReportedCondition)
	case rollout.Status.LastSequence() > 0:
		result.RequeueAfter = r.keepUpToDate(ctx, rollout)
	}
	if ctx.Err() != nil || equality.Semantic.DeepEqual(before.Status, rollout.Status) {
		return result, nil
	}
	if err := patchStatus(ctx, r.client, before, rollout); err != nil {
		return afterFailedWrite(err)
	}
	announce(r.events, rollout, "Report", v1alpha1.ReportedCondition, before.Status.Conditions, rollout.Status.Conditions)
	return result, nil
}

// caughtUp is false after a change to the spec, which may have named another branch.
func caughtUp(rollout *v1alpha1.Rollout) bool {
	reported := apimeta.FindStatusCondition(rollout.Status.Conditions, v1alpha1.ReportedCondition)
	return rollout.Status.LastSequence() == rollout.Status.Reported &&
		reported != nil && reported.Status == metav1.ConditionTrue && reported.ObservedGeneration == rollout.Generation
}

// keepUpToDate reports if the Rollout has new transitions or the branch is due to be read again, and returns when to requeue.
func (r *Reporter) keepUpToDate(ctx context.Context, rollout *v1alpha1.Rollout) time.Duration {
	if left := r.checked.get(rollout.Name).Add(recheckInterval).Sub(r.clock.Now()); left > 0 && caughtUp(rollout) {
		return left
	}
	if again := r.report(ctx, rollout); again > 0 {
		return again
	}
	r.checked.update(rollout.Name, func(at *time.Time) { *at = r.clock.Now() })
	return recheckInterval
}

// report pushes, puts the result into the status, and returns when to try again, if at all.
func (r *Reporter) report(ctx context.Context, rollout *v1alpha1.Rollout) time.Duration {
	err := r.push(ctx, rollout)
	now := r.clock.Now()
	if errors.Is(err, git.ErrMoved) {
		if overdue(rollout, now) {
			setReported(rollout, now, metav1.ConditionFalse, reasonBranchBusy,
				"Other writers keep getting to branch "+rollout.Spec.Report.Branch+" first; Perch goes on trying")
		}
		return wait.Jitter(afterLostRace, lostRaceJitter)
	}
	if err == nil {
		rollout.Status.Reported = rollout.Status.LastSequence()
		setReported(rollout, now, metav1.ConditionTrue, meta.SucceededReason, "Branch "+rollout.Spec.Report.Branch+" is up to date")
		return 0
	}
	reason, _ := classify(err)
	setReported(rollout, now, metav1.ConditionFalse, reason, messageOf(fmt.Errorf("cannot report to branch %s: %w", rollout.Spec.Report.Branch, err)))
	return retryAfter(apimeta.FindStatusCondition(rollout.Status.Conditions, v1alpha1.ReportedCondition), now, longestWait)
}

// overdue reports whether a transition has waited for longer than a few lost races explain.
func overdue(rollout *v1alpha1.Rollout, now time.Time) bool {
	return slices.ContainsFunc(rollout.Status.History, func(transition v1alpha1.Transition) bool {
		return transition.Sequence > rollout.Status.Reported && now.Sub(transition.Time.Time) > 5*time.Minute
	})
}

func (r *Reporter) push(ctx context.Context, rollout *v1alpha1.Rollout) error {
	branch, err := r.branchOf(ctx, rollout)
	if err != nil {
		return err
	}
	cluster, author, err := r.identity(ctx, branch.report)
	if err != nil {
		return err
	}
	return r.access.list(ctx, branch.endpoint(), func(ctx context.Context, remote *git.Remote, listing *git.Listing) error {
		if branch.isSource(remote.Address, listing) {
			return failure{reasonBranchUnfit, errors.New("the source follows this branch, or has none yet; name a branch of its own, such as perch/status")}
		}
		tip, err := branch.tip(ctx, listing, r.tips.get(rollout.Name))
		if err != nil {
			return err
		}
		r.remember(rollout, tip)
		entries, err := ledger.Entries(filesOf(tip), cluster, rollout)
		if err != nil {
			return failure{reasonBranchUnfit, err}
		}
		if len(entries) == 0 {
			return nil
		}
		changes := make([]git.Change, len(entries))
		for i, entry := range entries {
			changes[i] = git.Change(entry)
		}
		if tip, err = remote.Push(ctx, branch.report.Branch, tip, author, changes); err == nil {
			r.remember(rollout, tip)
		}
		return err
	})
}

// remember caches the branch's tip, so that the next report need not download it.
func (r *Reporter) remember(rollout *v1alpha1.Rollout, tip *git.Checkout) {
	r.tips.update(rollout.Name, func(known **git.Checkout) { *known = tip })
}

// identity returns the cluster's name on the branch, and the author of its commits.
func (r *Reporter) identity(ctx context.Context, report v1alpha1.Report) (cluster string, author git.Author, err error) {
	if cluster, err = r.access.clusterName(ctx, &report); err != nil {
		return "", author, err
	}
	author = git.Author{Name: "Perch on " + cluster, Email: report.AuthorEmail}
	if report.SigningKeyRef != nil {
		author.Sign, err = fromSecret(ctx, r.access, report.SigningKeyRef, signature.NewSigner)
	}
	return cluster, author, err
}

// clusterName returns the name under which this cluster appears to people. The report may be nil.
func (a access) clusterName(ctx context.Context, report *v1alpha1.Report) (string, error) {
	if report != nil && report.ClusterName != "" {
		return string(report.ClusterName), nil
	}
	var infrastructure configv1.Infrastructure
	if err := a.clusterConfig(ctx, &infrastructure); err != nil {
		return "", fmt.Errorf("read the cluster's name: %w", err)
	}
	return cmp.Or(infrastructure.Status.InfrastructureName, "default"), nil
}
