// Package live drives actors against a real API server, on watches and timers.
package live

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nodeperch.dev/perch/internal/sandbox/actor"
)

// Driver steps the actors of a schedule, one at a time.
type Driver struct {
	server   client.WithWatch
	schedule *actor.Schedule
	log      *slog.Logger

	// stepLock is held by whoever uses the schedule, the mirror or an actor.
	stepLock sync.Mutex
	mirror   *mirror

	eventsLock sync.Mutex
	events     []watch.Event
	woken      chan struct{}

	running sync.WaitGroup
}

// New returns a driver that has not started.
func New(server client.WithWatch, schedule *actor.Schedule, log *slog.Logger) *Driver {
	return &Driver{
		server: server, schedule: schedule, log: log, woken: make(chan struct{}, 1),
		mirror: &mirror{Client: server, notice: func(change actor.Change) { schedule.Notice(change, time.Now()) }},
	}
}

// Client returns the actors' client, for use inside Do. It reads only the kinds that are watched.
func (d *Driver) Client() client.Client { return d.mirror }

// Start watches those of the kinds that the API server has, and steps the actors until the context ends.
func (d *Driver) Start(ctx context.Context, kinds []client.ObjectList) error {
	for _, kind := range kinds {
		if err := d.watch(ctx, kind); err != nil && !meta.IsNoMatchError(err) {
			return fmt.Errorf("watching %T: %w", kind, err)
		}
	}
	d.running.Go(func() {
		for ctx.Err() == nil {
			select {
			case <-d.stepDue(ctx):
			case <-d.woken:
			case <-ctx.Done():
			}
		}
	})
	return nil
}

// Wait returns once the driver has stopped.
func (d *Driver) Wait() { d.running.Wait() }

// Do runs a function between two steps.
func (d *Driver) Do(do func() error) error {
	defer d.wake()
	return d.runLocked(do)
}

func (d *Driver) runLocked(do func() error) error {
	d.stepLock.Lock()
	defer d.stepLock.Unlock()
	d.eventsLock.Lock()
	events := d.events
	d.events = nil
	d.eventsLock.Unlock()
	for _, event := range events {
		d.mirror.observe(event.Type, event.Object.(client.Object))
	}
	return do()
}

// stepDue runs what is due, and returns a channel that fires when more is.
func (d *Driver) stepDue(ctx context.Context) (more <-chan time.Time) {
	var tasks []actor.Task
	_ = d.runLocked(func() error {
		tasks = d.schedule.Due(time.Now())
		if next, ok := d.schedule.Next(); ok {
			more = time.After(time.Until(next))
		}
		return nil
	})
	for _, task := range tasks {
		err := d.runLocked(func() error { return d.schedule.Run(ctx, d.mirror, task, time.Now()) })
		if err != nil && ctx.Err() == nil && !isRace(err) {
			d.log.Warn("a simulated controller failed, and will try again", "error", err)
		}
	}
	return more
}

// isRace reports whether someone else wrote first, which is routine.
func isRace(err error) bool {
	return apierrors.IsConflict(err) || apierrors.IsNotFound(err) || apierrors.IsAlreadyExists(err)
}

func (d *Driver) watch(ctx context.Context, kind client.ObjectList) error {
	list := kind.DeepCopyObject().(client.ObjectList)
	if err := d.server.List(ctx, list); err != nil {
		return err
	}
	err := meta.EachListItem(list, func(object runtime.Object) error {
		d.enqueue(watch.Event{Type: watch.Added, Object: object})
		return nil
	})
	if err != nil {
		return err
	}
	watcher, err := watchtools.NewRetryWatcherWithContext(ctx, list.GetResourceVersion(), &cache.ListWatch{
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			return d.server.Watch(ctx, kind, &client.ListOptions{Raw: &options})
		},
	})
	if err != nil {
		return err
	}
	d.running.Go(func() {
		for event := range watcher.ResultChan() {
			if event.Type == watch.Error {
				d.log.Error("the simulator lost a watch", "error", apierrors.FromObject(event.Object))
				continue
			}
			d.enqueue(event)
		}
	})
	return nil
}

// enqueue never blocks, because the API server drops a watch that is not read.
func (d *Driver) enqueue(event watch.Event) {
	d.eventsLock.Lock()
	d.events = append(d.events, event)
	d.eventsLock.Unlock()
	d.wake()
}

func (d *Driver) wake() {
	select {
	case d.woken <- struct{}{}:
	default:
	}
}
