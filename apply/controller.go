package apply

import (
	"context"
	"time"

	"golang.org/x/sync/semaphore"
	corev1 "k8s.io/api/core/v1"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"nodeperch.dev/perch/apply/check"
	"nodeperch.dev/perch/source"
	"nodeperch.dev/perch/trigger"
)

// Options are what the Rollout controller needs beside its manager.
type Options struct {
	Clock        clock.WithDelayedExecution
	Repositories *source.Repositories
	Fleet        *source.Fleet
	ProbeImage   string
	// Self names the node that Perch runs on, if any.
	Self string
}

// Setup adds the Rollout controller to a manager whose cache has CacheOptions. Its background work ends with the context.
func Setup(ctx context.Context, mgr manager.Manager, options Options) error {
	plain := client.Options{HTTPClient: mgr.GetHTTPClient(), Scheme: mgr.GetScheme(), Mapper: mgr.GetRESTMapper(), FieldOwner: "perch"}
	direct, err := client.NewWithWatch(mgr.GetConfig(), plain)
	if err != nil {
		return err
	}
	plain.Cache = &client.CacheOptions{Reader: mgr.GetCache(), EnableReadYourWritesConsistency: new(true)}
	cached, err := client.New(mgr.GetConfig(), plain)
	if err != nil {
		return err
	}
	sources, absent, err := watches(mgr)
	if err != nil {
		return err
	}

	core, err := coreclient.NewForConfigAndClient(mgr.GetConfig(), mgr.GetHTTPClient())
	if err != nil {
		return err
	}
	readLog := func(ctx context.Context, pod *corev1.Pod) error {
		return core.Pods(pod.Namespace).GetLogs(pod.Name, &corev1.PodLogOptions{LimitBytes: new(int64(1))}).Do(ctx).Error()
	}

	requeue := trigger.New("deadlines and background work")
	checker := check.New(mgr.GetClient(), direct, readLog, options.Clock, options.ProbeImage)
	loop := &loop{
		requeue:   requeue,
		deadlines: newDeadlines(options.Clock, requeue),
		Reconciler: &Reconciler{
			Cached:  absentKindsClient{Client: cached, absent: absent},
			Direct:  direct,
			Clock:   options.Clock,
			Checks:  checker,
			Events:  mgr.GetEventRecorder("perch"),
			Self:    options.Self,
			watched: &podWatch{ctx: ctx, client: direct, wake: requeue.Enqueue, watching: map[podsOf]*nodePods{}},
			Git: &builder{
				ctx: ctx, client: mgr.GetClient(), clock: options.Clock, wake: requeue.Enqueue,
				repositories: options.Repositories, fleet: options.Fleet, builds: map[string]*job{}, turns: semaphore.NewWeighted(maxBuilds),
			},
		},
	}
	c, err := controller.New("rollout", mgr, controller.Options{
		Reconciler: loop,
		// A failed node waits for the next step, so errors must not back off for long.
		RateLimiter:           workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](5*time.Millisecond, 10*time.Second),
		ReconciliationTimeout: 5 * time.Minute,
	})
	if err != nil {
		return err
	}
	for _, source := range append(append(sources, requeue, options.Fleet.Source(), storedSetSource(mgr, &loop.secretEvents)), checker.Sources(mgr.GetCache())...) {
		if err := c.Watch(source); err != nil {
			return err
		}
	}
	return nil
}

// loop drives the Reconciler from a work queue.
type loop struct {
	*Reconciler
	requeue   *trigger.Trigger
	deadlines *deadlines
}

// The cache needs about this long to hear of the write that won a race.
const raceDelay = 10 * time.Millisecond

func (l *loop) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	result, err := l.Step(ctx, request.Name)
	if lostRace(err) {
		return reconcile.Result{RequeueAfter: raceDelay}, nil
	}
	if ctx.Err() == context.Canceled {
		return reconcile.Result{}, nil
	}
	l.deadlines.set(request.Name, result.WakeAt)
	if result.Acted && err == nil {
		l.requeue.Enqueue(request.Name)
	}
	return reconcile.Result{}, err
}
