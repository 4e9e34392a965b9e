package cli

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nodeperch.dev/perch/api/v1alpha1"
)

// watch shows a Rollout until a commit has an outcome, and returns an error unless that is Complete.
func (s *rolloutHandle) watch(ctx context.Context, screen screen, revision string) error {
	if !outcomeOf(s.Rollout, revision).seen {
		if err := s.awaitFetch(ctx, revision); err != nil {
			return err
		}
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer screen.close()
	monitor := &watchMonitor{WithWatch: s.client}
	versions, ended := make(chan *v1alpha1.Rollout), make(chan error, 1)
	go func() {
		ended <- follow(ctx, monitor, s.Rollout, &v1alpha1.RolloutList{}, func(rollout *v1alpha1.Rollout) bool {
			select {
			case versions <- rollout:
			case <-ctx.Done():
			}
			return false
		})
	}()

	// Countdowns must be redrawn even when the Rollout does not change.
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	for rollout, fresh := s.Rollout, false; ; {
		select {
		case rollout, fresh = <-versions:
		case <-ticker.C:
			fresh = false
		case err := <-ended:
			return err
		}
		outcome := outcomeOf(rollout, revision)
		// In a log, the outcome of the commit before would read as this one's.
		if outcome.seen || !rollout.Status.Phase.IsOutcome() {
			screen.show(rollout, monitor.warning())
		}
		if outcome.over {
			return outcome.err
		}
		if !outcome.seen && fresh {
			if err := s.overtaken(ctx, revision); err != nil {
				return err
			}
		}
	}
}

// watchMonitor records whether a watch is connected. A lost watch does not end the command, since the API server goes away
// while masters reboot.
type watchMonitor struct {
	client.WithWatch
	failure atomic.Pointer[error]
}

func (m *watchMonitor) Watch(ctx context.Context, list client.ObjectList, options ...client.ListOption) (watch.Interface, error) {
	watcher, err := m.WithWatch.Watch(ctx, list, options...)
	m.failure.Store(&err)
	return watcher, err
}

func (m *watchMonitor) warning() string {
	failure := m.failure.Load()
	if failure == nil || *failure == nil {
		return ""
	}
	cause := *failure
	if request, ok := errors.AsType[*url.Error](cause); ok {
		cause = request.Err
	}
	return fmt.Sprintf("The status may be out of date; trying to reach the cluster again (%v)\n", cause)
}

// awaitFetch returns once Perch has looked at Git since this command began, or has the commit anyway.
func (s *rolloutHandle) awaitFetch(ctx context.Context, revision string) error {
	err := s.fetch(ctx)
	if !apierrors.IsForbidden(err) {
		return err
	}
	// A user who may only read cannot request a fetch, and so waits for as long as the next regular fetch can take.
	repo := s.source()
	if err := s.client.Get(ctx, client.ObjectKeyFromObject(repo), repo); err != nil {
		return err
	}
	fetchCtx, cancel := context.WithTimeout(ctx, repo.Spec.Interval.Value()+repo.Spec.Timeout.Value())
	defer cancel()
	err = follow(fetchCtx, s.client, repo, &v1alpha1.GitRepositoryList{}, func(seen *v1alpha1.GitRepository) bool {
		repo = seen
		return strings.HasPrefix(seen.Status.Revision, revision)
	})
	if fetchCtx.Err() != nil && ctx.Err() == nil {
		return unfetchable(repo)
	}
	return err
}

// overtaken returns an error for a commit that is neither on its way to the Rollout nor known to it.
func (s *rolloutHandle) overtaken(ctx context.Context, revision string) error {
	// The GitRepository is read before the Rollout, so a commit that passes from one to the other meanwhile is seen in at least one.
	repo, rollout := s.source(), &v1alpha1.Rollout{}
	err := s.client.Get(ctx, client.ObjectKeyFromObject(repo), repo)
	if err == nil {
		err = s.client.Get(ctx, client.ObjectKeyFromObject(s.Rollout), rollout)
	}
	if err != nil || strings.HasPrefix(repo.Status.Revision, revision) || outcomeOf(rollout, revision).seen {
		return err
	}
	return fmt.Errorf("commit %.7[1]s has no outcome: Git is at %.7[2]s, so a newer commit came first, or this one is not pushed there; "+
		"see `perch status --watch --revision %.7[2]s`", revision, repo.Status.Revision)
}
