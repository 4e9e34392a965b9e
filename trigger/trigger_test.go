package trigger_test

import (
	"sync"
	"testing"

	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"nodeperch.dev/perch/trigger"
)

func start(t *testing.T, source source.Source) workqueue.TypedRateLimitingInterface[reconcile.Request] {
	t.Helper()
	queue := workqueue.NewTypedRateLimitingQueue(workqueue.DefaultTypedControllerRateLimiter[reconcile.Request]())
	t.Cleanup(queue.ShutDown)
	if err := source.Start(t.Context(), queue); err != nil {
		t.Fatal(err)
	}
	return queue
}

func TestEnqueueBeforeTheStartIsDropped(t *testing.T) {
	deadlines := trigger.New("deadlines")
	deadlines.Enqueue("prod")
	if queue := start(t, deadlines); queue.Len() != 0 {
		t.Errorf("the queue has %d requests, want none", queue.Len())
	}
}

func TestEnqueueDoesNotWaitForAWorker(t *testing.T) {
	deadlines := trigger.New("deadlines")
	queue := start(t, deadlines)
	var callers sync.WaitGroup
	for range 2000 {
		callers.Go(func() { deadlines.Enqueue("prod") })
	}
	callers.Wait()
	if queue.Len() != 1 {
		t.Fatalf("the queue has %d requests, want one", queue.Len())
	}
	if request, _ := queue.Get(); request.String() != "perch-system/prod" {
		t.Errorf("got a request for %s, want perch-system/prod", request)
	}
}
