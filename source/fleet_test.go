package source

import (
	"context"
	"strings"
	"testing"
	"time"

	"k8s.io/client-go/util/workqueue"
	clocktesting "k8s.io/utils/clock/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/source/internal/gittest"
	"nodeperch.dev/perch/source/ledger"
)

// interruptedReader calls duringRead when the Fleet looks up the repository whose branch it is about to read.
type interruptedReader struct {
	client.Reader
	duringRead func()
}

func (r *interruptedReader) Get(ctx context.Context, key client.ObjectKey, object client.Object, options ...client.GetOption) error {
	if _, isRepository := object.(*v1alpha1.GitRepository); isRepository && r.duringRead != nil {
		r.duringRead()
	}
	return r.Reader.Get(ctx, key, object, options...)
}

func TestFleetFollowsTheBranchWhileARolloutWaits(t *testing.T) {
	server, seen, now := gittest.NewRepo(t), &traffic{}, clocktesting.NewFakeClock(time.Now())
	write(server, "1")
	dev := newRollout(t, "", newRepository(t, server.ServeHTTP(nil), v1alpha1.GitRepositorySpec{}), v1alpha1.Report{ClusterName: "dev"})
	prod := newRollout(t, "", newRepository(t, server.ServeHTTP(seen.serve), v1alpha1.GitRepositorySpec{Interval: "24h"}),
		v1alpha1.Report{ClusterName: "prod"}, v1alpha1.Upstream{Cluster: "dev", Rollout: dev.Name, Delay: "1h"})
	reader := &interruptedReader{Reader: perch}
	fleet, woken := NewFleet(reader, perch, now), workqueue.NewTypedRateLimitingQueue(workqueue.DefaultTypedControllerRateLimiter[reconcile.Request]())
	defer woken.ShutDown()
	gittest.Must(t, fleet.Source().Start(t.Context(), woken))

	want := func(revision string, answer ledger.Answer, why string) ledger.Verdict {
		t.Helper()
		fleet.Follow(prod)
		got := fleet.Verdict(prod, revision)
		if got.Answer != answer || !strings.Contains(got.Why, why) {
			t.Fatalf("got %+v, want answer %d with %q", got, answer, why)
		}
		return got
	}
	read := func(wakes int) {
		t.Helper()
		if next := reconcileOnce(t, fleet, prod); next != time.Minute || woken.Len() != wakes {
			t.Fatalf("got %d wakes and a next look after %s, want %d and a minute", woken.Len(), next, wakes)
		}
		for range wakes {
			request, _ := woken.Get()
			woken.Done(request)
		}
	}

	want("aaa", ledger.Unread, "reading the status branch")
	read(1)
	want("aaa", ledger.Wait, "has not reported")
	addTransition(t, dev, "aaa", v1alpha1.PhaseCanary, v1alpha1.PhaseComplete)
	reconcileOnce(t, newReporter(), dev)
	read(1)
	read(0)
	seen.want(t, 3, 1)
	now.SetTime(want("aaa", ledger.Wait, "the delay").Until)
	want("aaa", ledger.Go, "")

	// It may have been rolled back meanwhile, for all that this cluster can tell.
	seen.down.Store(true)
	read(1)
	want("aaa", ledger.Wait, "cannot read the status branch")
	seen.down.Store(false)
	read(1)
	want("aaa", ledger.Go, "")

	addTransition(t, dev, "bbb", v1alpha1.PhaseRolledBack)
	reconcileOnce(t, newReporter(), dev)
	want("bbb", ledger.Wait, "must complete bbb first")
	read(1)
	want("bbb", ledger.Never, "dev/"+dev.Name+" rolled bbb back")
	seen.want(t, 2, 1)

	// A Rollout that stops waiting and waits again during a read has been told Unread, so it needs a wake-up although nothing is new.
	reader.duringRead = func() {
		fleet.Forget(prod.Name)
		want("bbb", ledger.Unread, "reading the status branch")
	}
	read(1)
	reader.duringRead = nil
	seen.want(t, 1, 0)

	fleet.Forget(prod.Name)
	if next := reconcileOnce(t, fleet, prod); next != 0 {
		t.Errorf("it looks again after %s, although nothing waits", next)
	}
	seen.want(t, 0, 0)
}
