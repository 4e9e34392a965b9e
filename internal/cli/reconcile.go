package cli

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/fluxcd/pkg/apis/meta"
	"github.com/spf13/cobra"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/internal/view"
)

func reconcileCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "reconcile [ROLLOUT]",
		Short:   "Fetch from Git now, and wait until the Rollout has taken the newest commit up",
		Example: "  git push && perch reconcile",
	}
	timeout := command.Flags().Duration("timeout", 5*time.Minute, "How long to wait for the controller")
	return rolloutCommand(command, func(command *cobra.Command, s *rolloutHandle) error {
		if s.Spec.Suspend {
			return s.suspended()
		}
		err := within(command.Context(), *timeout, noAnswer, s.reconcile)
		if err != nil {
			return err
		}
		latest, out := s.Status.Latest, command.OutOrStdout()
		if latest.Problem != "" {
			return fmt.Errorf("commit %.7s is rejected:\n%s", latest.Revision, latest.Problem)
		}
		fmt.Fprintf(out, "Rollout %s: %s\n", s.Name, view.Line(s.Rollout))
		if latest.Revision != s.Status.Revision && s.Status.Pin == nil && !isInForce(&s.Status, latest) {
			fmt.Fprintf(out, "Git's newest commit, %.7s, has not started\n", latest.Revision)
		}
		return nil
	})
}

// reconcile has the GitRepository fetch first, so that the Rollout's status is about the commit that was fetched.
func (s *rolloutHandle) reconcile(ctx context.Context) error {
	if err := s.fetch(ctx); err != nil {
		return err
	}
	return s.awaitAnswer(ctx)
}

// awaitAnswer returns once the controller has looked at the Rollout anew.
func (s *rolloutHandle) awaitAnswer(ctx context.Context) error {
	if err := s.client.Patch(ctx, s.Rollout, reconcileRequest()); err != nil {
		return err
	}
	return s.await(ctx, func() bool { return answered(s.Annotations, s.Status.LastHandledReconcileAt) })
}

// await keeps the Rollout up to date until a condition holds.
func (s *rolloutHandle) await(ctx context.Context, holds func() bool) error {
	return follow(ctx, s.client, s.Rollout, &v1alpha1.RolloutList{}, func(seen *v1alpha1.Rollout) bool {
		s.Rollout = seen
		return holds()
	})
}

// source returns the Rollout's GitRepository, unread.
func (s *rolloutHandle) source() *v1alpha1.GitRepository {
	return &v1alpha1.GitRepository{ObjectMeta: metav1.ObjectMeta{Namespace: s.Namespace, Name: s.Spec.SourceRef.Name}}
}

// fetch has Perch look at Git now, and waits until it has.
func (s *rolloutHandle) fetch(ctx context.Context) error {
	if s.Spec.OnlyGuards() {
		return nil
	}
	repo, err := requestFetch(ctx, s.client, s.source())
	return cmp.Or(err, unfetchable(repo))
}

// requestFetch returns the GitRepository as it is once the controller has tried to fetch it.
func requestFetch(ctx context.Context, c client.WithWatch, repo *v1alpha1.GitRepository) (*v1alpha1.GitRepository, error) {
	if err := c.Patch(ctx, repo, reconcileRequest()); err != nil {
		return repo, err
	}
	err := follow(ctx, c, repo, &v1alpha1.GitRepositoryList{}, func(seen *v1alpha1.GitRepository) bool {
		repo = seen
		return seen.Spec.Suspend || answered(seen.Annotations, seen.Status.LastHandledReconcileAt)
	})
	return repo, err
}

func unfetchable(repo *v1alpha1.GitRepository) error {
	if repo.Spec.Suspend {
		return fmt.Errorf("the GitRepository %s is suspended, so nothing is fetched", repo.Name)
	}
	if ready := apimeta.FindStatusCondition(repo.Status.Conditions, meta.ReadyCondition); ready != nil && ready.Status == metav1.ConditionFalse {
		return fmt.Errorf("the GitRepository %s cannot be fetched: %s", repo.Name, ready.Message)
	}
	return nil
}

func reconcileRequest() client.Patch {
	token := time.Now().Format(time.RFC3339Nano)
	return client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"metadata":{"annotations":{%q:%q}}}`, meta.ReconcileRequestAnnotation, token))
}

// answered also accepts the answer to a later request, such as a webhook's.
func answered(annotations map[string]string, handled string) bool {
	return annotations[meta.ReconcileRequestAnnotation] == handled
}
