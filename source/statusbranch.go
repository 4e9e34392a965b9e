package source

import (
	"cmp"
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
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

// longestWait is the longest time between two reads of a status branch, while a Rollout waits for it.
const longestWait = time.Minute

// statusBranch is where a Rollout reports to, and where it reads its upstreams.
type statusBranch struct {
	report v1alpha1.Report
	source *v1alpha1.GitRepository
}

func statusBranchOf(ctx context.Context, reader client.Reader, rollout *v1alpha1.Rollout) (statusBranch, error) {
	branch := statusBranch{*rollout.Spec.Report, &v1alpha1.GitRepository{}}
	if rollout.Spec.OnlyGuards() {
		branch.source.Spec.Timeout = "60s" // The report has a URL of its own, and gets the default of a GitRepository.
		return branch, nil
	}
	err := reader.Get(ctx, client.ObjectKey{Namespace: rollout.Namespace, Name: rollout.Spec.SourceRef.Name}, branch.source)
	if apierrors.IsNotFound(err) {
		err = failure{reasonSourceNotFound, fmt.Errorf("GitRepository %s does not exist", rollout.Spec.SourceRef.Name)}
	}
	return branch, err
}

func (b statusBranch) endpoint() endpoint {
	at := sourceOf(b.source)
	at.secret = cmp.Or(b.report.SecretRef, at.secret)
	if b.report.URL != "" {
		// The source's credentials go to the source's URL alone.
		at.url, at.secret, at.insecure = b.report.URL, b.report.SecretRef, b.report.Insecure
	}
	return at
}

// tip returns nil if the branch does not exist yet.
func (b statusBranch) tip(ctx context.Context, listing *git.Listing, earlier *git.Checkout) (*git.Checkout, error) {
	target, err := listing.Resolve(v1alpha1.GitRef{Branch: b.report.Branch})
	if errors.Is(err, git.ErrNoRef) {
		return nil, nil
	}
	return listing.Fetch(ctx, target, earlier)
}

func filesOf(tip *git.Checkout) fs.FS {
	if tip == nil {
		return embed.FS{} // The standard library's empty file system.
	}
	return tip.Files()
}

// isSource reports whether the source follows this very branch, or would once it existed.
func (b statusBranch) isSource(address git.Address, listing *git.Listing) bool {
	// URLs that are spelled differently can name one repository, so the commits' hashes are compared too.
	if tip, err := listing.Resolve(v1alpha1.GitRef{Branch: b.report.Branch}); err == nil && tip.Hash.String() == b.source.Status.Revision {
		return true
	}
	source, err := git.ParseAddress(string(b.source.Spec.URL), true)
	if err != nil || !source.SameRepository(address) {
		return false
	}
	ref, branch := b.source.Spec.Ref, plumbing.NewBranchReferenceName(b.report.Branch)
	if ref == (v1alpha1.GitRef{}) {
		// Where the server names no default branch, a new one may become it.
		_, err := listing.Resolve(ref)
		return err != nil || listing.DefaultBranch() == branch
	}
	return ref.Branch == b.report.Branch || ref.Name == branch.String()
}

// branchController starts a controller of Rollouts that also reconciles when an object changes that is needed to reach a
// status branch.
func branchController(mgr manager.Manager, name string, wakes predicate.Predicate) *builder.Builder {
	// There are few Rollouts, and one with nothing to do costs no request, so any change wakes them all.
	all := handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, changed client.Object) (requests []reconcile.Request) {
		var rollouts v1alpha1.RolloutList
		if err := mgr.GetClient().List(ctx, &rollouts, client.InNamespace(changed.GetNamespace())); err != nil {
			log.FromContext(ctx).Error(err, "Cannot list Rollouts")
		}
		for _, rollout := range rollouts.Items {
			requests = append(requests, reconcile.Request{NamespacedName: client.ObjectKeyFromObject(&rollout)})
		}
		return requests
	})
	return builder.ControllerManagedBy(mgr).Named(name).
		For(&v1alpha1.Rollout{}, builder.WithPredicates(wakes)).
		Watches(&v1alpha1.GitRepository{}, all, builder.WithPredicates(changedOrRequested())).
		WatchesMetadata(&corev1.Secret{}, all).
		WithOptions(controller.Options{MaxConcurrentReconciles: workers})
}
