package source

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/fluxcd/pkg/apis/meta"
	"k8s.io/apimachinery/pkg/api/equality"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/tools/events"
	"k8s.io/client-go/util/retry"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/source/internal/webapi"
)

const (
	// sendInterval lies between two deliveries to one target. Slack and GitHub both ask for it, and Teams for less.
	sendInterval = time.Second
	// A target that hangs keeps a worker until its timeout, so there are enough for the other targets to go on.
	notifyWorkers = 32

	reasonDeliveryFailed = "DeliveryFailed"
)

// Recipient is one target of one Rollout. Each is reconciled on its own, so that none waits for another.
type Recipient struct{ Rollout, Target string }

func (r Recipient) String() string { return r.Rollout + "/" + r.Target }

// Notifier delivers a Rollout's history as notifications and commit statuses. It runs beside the Rollout's own reconciler,
// which creates the records in status.notified and keeps the entries that they are owed.
type Notifier struct {
	client  client.Client
	access  access
	clock   clock.PassiveClock
	events  events.EventRecorder
	backoff workqueue.TypedRateLimiter[Recipient]
	// quietUntil holds when each recipient may be sent to again. The queue's own delay would end at the next change of the Rollout.
	quietUntil memory[time.Time]
	// unsaved holds the records that the API server has yet to take, so that a failing write does not repeat a message.
	unsaved memory[unsavedDelivery]
}

// unsavedDelivery is a record that is ahead of the status. It counts only while the same Rollout still has the saved sequence.
type unsavedDelivery struct {
	rollout  types.UID
	saved    int64
	delivery v1alpha1.Delivery
}

// NewNotifier returns the reconciler. The reader must be uncached: it reads Secrets, and what has been delivered.
func NewNotifier(client client.Client, direct client.Reader, clock clock.PassiveClock) *Notifier {
	return &Notifier{
		client: client, access: newAccess(direct, clock), clock: clock,
		backoff: workqueue.NewTypedItemExponentialFailureRateLimiter[Recipient](sendInterval, longestWait),
	}
}

// SetupWithManager starts delivering.
func (n *Notifier) SetupWithManager(mgr manager.Manager) error {
	n.events = mgr.GetEventRecorder("perch")
	recipients := handler.TypedEnqueueRequestsFromMapFunc(func(_ context.Context, object client.Object) (all []Recipient) {
		for _, delivery := range object.(*v1alpha1.Rollout).Status.Notified {
			all = append(all, Recipient{object.GetName(), delivery.Target})
		}
		return all
	})
	owed := predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
		before, after := e.ObjectOld.(*v1alpha1.Rollout).Status, e.ObjectNew.(*v1alpha1.Rollout).Status
		return before.LastSequence() != after.LastSequence() || before.Latest != after.Latest || !equality.Semantic.DeepEqual(before.Notified, after.Notified)
	}}
	return builder.TypedControllerManagedBy[Recipient](mgr).Named("notify").
		Watches(&v1alpha1.Rollout{}, recipients, builder.WithPredicates(predicate.Or(changedOrRequested(), owed))).
		WithOptions(controller.TypedOptions[Recipient]{MaxConcurrentReconciles: notifyWorkers}).
		Complete(n)
}

// Reconcile delivers the next entry that a recipient is owed. Of the status, it writes only that recipient's record and the
// Notified condition.
func (n *Notifier) Reconcile(ctx context.Context, to Recipient) (reconcile.Result, error) {
	rollout := &v1alpha1.Rollout{}
	if err := n.access.reader.Get(ctx, client.ObjectKey{Namespace: v1alpha1.Namespace, Name: to.Rollout}, rollout); client.IgnoreNotFound(err) != nil {
		return reconcile.Result{}, err
	}
	saved := rollout.Status.DeliveryTo(to.Target)
	if saved == nil || !slices.Contains(rollout.Spec.Targets(), to.Target) {
		n.backoff.Forget(to)
		n.quietUntil.forget(to.String())
		n.unsaved.forget(to.String())
		return reconcile.Result{}, n.save(ctx, rollout, nil)
	}
	if left := n.quietUntil.get(to.String()).Sub(n.clock.Now()); left > 0 {
		return reconcile.Result{RequeueAfter: left}, nil
	}
	delivery := *saved
	if ahead := n.unsaved.get(to.String()); ahead.rollout == rollout.UID && ahead.saved == saved.Sequence {
		delivery = ahead.delivery
	}
	delivery.Problem = ""
	sent, err := n.deliverNext(ctx, rollout, &delivery)
	if ctx.Err() != nil {
		return reconcile.Result{}, nil
	}
	if err != nil {
		delivery.Problem = messageOf(err)
	}
	quiet := n.waitAfter(to, sent, err)
	n.quietUntil.update(to.String(), func(until *time.Time) { *until = n.clock.Now().Add(quiet) })
	if err := n.save(ctx, rollout, &delivery); err != nil {
		n.unsaved.update(to.String(), func(ahead *unsavedDelivery) { *ahead = unsavedDelivery{rollout.UID, saved.Sequence, delivery} })
		return reconcile.Result{}, err
	}
	n.unsaved.forget(to.String())
	return reconcile.Result{RequeueAfter: quiet}, nil
}

// deliverNext moves a record past the entries that its target does not need, and past at most one that it has sent.
func (n *Notifier) deliverNext(ctx context.Context, rollout *v1alpha1.Rollout, delivery *v1alpha1.Delivery) (sent bool, _ error) {
	// The target is opened with nothing to send too, so that a wrong Secret shows before the first message is due.
	target, err := n.open(ctx, rollout, delivery)
	if err != nil {
		return false, err
	}
	history := rollout.Status.History
	for i, entry := range history {
		if entry.Sequence <= delivery.Sequence {
			continue
		}
		if target.wants(history[:i+1]) {
			if sent {
				break
			}
			if err := target.send(ctx, history[:i+1]); err != nil {
				return false, err
			}
			sent = true
		}
		delivery.Sequence = entry.Sequence
	}
	if !sent && target.sendQueued != nil {
		return target.sendQueued(ctx)
	}
	return sent, nil
}

func (n *Notifier) waitAfter(to Recipient, sent bool, err error) time.Duration {
	if err != nil {
		answer, _ := errors.AsType[webapi.Answer](err)
		return max(n.backoff.When(to), answer.RetryAfter(n.clock.Now()))
	}
	if n.backoff.Forget(to); sent {
		return sendInterval
	}
	return 0
}

// save writes a record, if there is one, and the condition. It repeats the write after a conflict, since starting over would
// send the message again.
func (n *Notifier) save(ctx context.Context, rollout *v1alpha1.Rollout, delivery *v1alpha1.Delivery) error {
	if rollout.UID == "" {
		return nil
	}
	patient := wait.Backoff{Steps: 10, Duration: afterConflict, Factor: 1.5, Jitter: 1}
	return client.IgnoreNotFound(retry.RetryOnConflict(patient, func() error {
		before := &v1alpha1.Rollout{}
		if err := n.access.reader.Get(ctx, client.ObjectKeyFromObject(rollout), before); err != nil || before.UID != rollout.UID {
			return err
		}
		after := before.DeepCopy()
		if delivery != nil && after.Status.DeliveryTo(delivery.Target) != nil {
			*after.Status.DeliveryTo(delivery.Target) = *delivery
		}
		if setNotified(after, n.clock.Now()); equality.Semantic.DeepEqual(before.Status, after.Status) {
			return nil
		}
		err := patchStatus(ctx, n.client, before, after)
		if err == nil {
			announce(n.events, after, "Notify", v1alpha1.NotifiedCondition, before.Status.Conditions, after.Status.Conditions)
		}
		return err
	}))
}

func setNotified(rollout *v1alpha1.Rollout, now time.Time) {
	if len(rollout.Status.Notified) == 0 {
		return
	}
	var problems []string
	for _, delivery := range rollout.Status.Notified {
		if delivery.Problem != "" {
			problems = append(problems, delivery.Target+": "+delivery.Problem)
		}
	}
	condition := metav1.Condition{
		Type: v1alpha1.NotifiedCondition, Status: metav1.ConditionTrue, Reason: meta.SucceededReason, Message: "No delivery is failing",
		ObservedGeneration: rollout.Generation, LastTransitionTime: metav1.NewTime(now),
	}
	if len(problems) > 0 {
		condition.Status, condition.Reason, condition.Message = metav1.ConditionFalse, reasonDeliveryFailed, strings.Join(problems, ". ")
	}
	apimeta.SetStatusCondition(&rollout.Status.Conditions, condition)
}
