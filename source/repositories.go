// Package source reads from and writes to Git. Repositories fetches and verifies what GitRepositories name, Webhook lets a
// Git host ask for a fetch, Reporter writes status commits, and Fleet reads the status commits of other clusters.
package source

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/fluxcd/pkg/apis/meta"
	"github.com/fluxcd/pkg/runtime/predicates"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/events"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/source/git"
)

// workers is more than one, so that a server that hangs does not hold up the other repositories.
const workers = 4

// Repositories reconciles GitRepositories, and keeps the tree of each one's revision in memory.
type Repositories struct {
	client client.Client
	access access
	clock  clock.PassiveClock
	events events.EventRecorder
	trees  memory[cachedCheckouts]
}

// NewRepositories returns the reconciler. The reader must be uncached: it reads Secrets.
func NewRepositories(client client.Client, secrets client.Reader, clock clock.PassiveClock) *Repositories {
	return &Repositories{client: client, access: newAccess(secrets, clock), clock: clock}
}

// SetupWithManager starts reconciling. Snapshot works without it.
func (r *Repositories) SetupWithManager(mgr manager.Manager) error {
	r.events = mgr.GetEventRecorder("perch")
	return builder.ControllerManagedBy(mgr).
		For(&v1alpha1.GitRepository{}, builder.WithPredicates(changedOrRequested())).
		WatchesMetadata(&corev1.Secret{}, handler.EnqueueRequestsFromMapFunc(r.usersOf)).
		WithOptions(controller.Options{MaxConcurrentReconciles: workers}).
		Complete(r)
}

func changedOrRequested() predicate.Predicate {
	return predicate.Or[client.Object](predicate.GenerationChangedPredicate{}, predicates.ReconcileRequestedPredicate{})
}

// usersOf lists the GitRepositories that name a Secret, so that a rotation takes effect at once.
func (r *Repositories) usersOf(ctx context.Context, secret client.Object) (users []reconcile.Request) {
	var repos v1alpha1.GitRepositoryList
	if err := r.client.List(ctx, &repos, client.InNamespace(secret.GetNamespace())); err != nil {
		log.FromContext(ctx).Error(err, "Cannot list GitRepositories")
	}
	for _, repo := range repos.Items {
		spec := repo.Spec
		if names(secret, spec.SecretRef, spec.ProxySecretRef) || spec.Verify != nil && names(secret, &spec.Verify.SecretRef) {
			users = append(users, reconcile.Request{NamespacedName: client.ObjectKeyFromObject(&repo)})
		}
	}
	return users
}

// Reconcile looks at one repository, and writes its status if that changed.
func (r *Repositories) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	repo := &v1alpha1.GitRepository{}
	if err := r.client.Get(ctx, request.NamespacedName, repo); err != nil {
		if apierrors.IsNotFound(err) {
			r.trees.forget(request.Name)
		}
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	before := repo.DeepCopy()
	repo.Status.ObservedGeneration = repo.Generation
	if requested, ok := meta.ReconcileAnnotationValue(repo.Annotations); ok {
		repo.Status.LastHandledReconcileAt = requested
	}
	var next time.Duration
	if !repo.Spec.Suspend {
		next = r.poll(ctx, repo)
	}
	if ctx.Err() != nil || equality.Semantic.DeepEqual(before.Status, repo.Status) {
		return reconcile.Result{RequeueAfter: next}, nil
	}
	if err := patchStatus(ctx, r.client, before, repo); err != nil {
		return afterFailedWrite(err)
	}
	announce(r.events, repo, "Fetch", meta.ReadyCondition, before.Status.Conditions, repo.Status.Conditions)
	return reconcile.Result{RequeueAfter: next}, nil
}

// poll fetches, puts the result into the status, and returns when to poll again. After a failure, the status keeps the
// last revision.
func (r *Repositories) poll(ctx context.Context, repo *v1alpha1.GitRepository) time.Duration {
	revision, message, err := r.fetch(ctx, repo)
	conditions, now := &repo.Status.Conditions, r.clock.Now()
	ready := metav1.Condition{
		Status: metav1.ConditionTrue, Reason: meta.SucceededReason, Message: message, ObservedGeneration: repo.Generation, LastTransitionTime: metav1.NewTime(now),
	}
	if err == nil {
		repo.Status.Revision = revision
		v1alpha1.SetReady(conditions, ready, false)
		return repo.Spec.Interval.Value()
	}
	reason, lasting := classify(err)
	ready.Status, ready.Reason, ready.Message = metav1.ConditionFalse, reason, messageOf(err)
	v1alpha1.SetReady(conditions, ready, lasting)
	if lasting {
		return repo.Spec.Interval.Value()
	}
	return retryAfter(apimeta.FindStatusCondition(*conditions, meta.ReconcilingCondition), now, repo.Spec.Interval.Value())
}

// fetch returns the revision that the spec picks, and a line about it.
func (r *Repositories) fetch(ctx context.Context, repo *v1alpha1.GitRepository) (revision, message string, err error) {
	var (
		target   git.Target
		checkout *git.Checkout
		filters  bool
	)
	err = r.access.list(ctx, sourceOf(repo), func(ctx context.Context, _ *git.Remote, listing *git.Listing) (err error) {
		filters = listing.Filters()
		if target, err = listing.Resolve(repo.Spec.Ref); err == nil {
			checkout, err = r.checkout(ctx, repo, listing, target)
		}
		return err
	})
	if err != nil {
		return "", "", err
	}
	revision = checkout.Commit.Hash.String()
	message = "Fetched " + strings.TrimPrefix(fmt.Sprintf("%s@%.7s", target.Ref.Short(), revision), "@")
	if missing := checkout.Missing(); len(missing) > 0 {
		return "", "", failure{reasonPathNotFound, fmt.Errorf(
			"commit %.7s lacks %q of spec.sparseCheckout; list folders from the top of the repository, without patterns or links", revision, missing)}
	}
	if repo.Spec.Verify != nil {
		signers, err := r.verify(ctx, *repo.Spec.Verify, target, checkout)
		if err != nil {
			return "", "", err
		}
		message += ", signed by " + signers
	}
	if len(checkout.Paths) > 0 && !filters {
		message += "; the server has no object filters, so Perch downloads whole commits"
	}
	return revision, message, nil
}
