package check

import (
	"context"
	"slices"
	"sync"
	"time"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/trigger"
)

const queryTimeout = 30 * time.Second

// queries asks Prometheus in the background, so that a slow server holds up no
// Rollout. It has no timer of its own: a query starts when a poll finds it due.
type queries struct {
	prometheus prometheus
	// finished reconciles a Rollout when one of its queries has an answer.
	finished *trigger.Trigger

	mutex sync.Mutex
	state map[queryKey]*queryState
}

type queryKey struct {
	rollout string
	// ofTask is set for a query before or after a node. Its round is the key of the task.
	ofTask              bool
	round, check, query string
}

type queryState struct {
	latest queryResult
	// cancel is set while a query is in flight.
	cancel context.CancelFunc
}

func newQueries(prometheus prometheus, finished *trigger.Trigger) *queries {
	return &queries{prometheus: prometheus, finished: finished, state: map[queryKey]*queryState{}}
}

// poll returns the latest result, and when the next query is due.
func (q *queries) poll(ctx context.Context, key queryKey, check v1alpha1.PrometheusCheck, now time.Time) (latest queryResult, due time.Time) {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	state := q.state[key]
	if state == nil {
		state = &queryState{}
		q.state[key] = state
	}
	if due = state.latest.asked.Add(check.Interval.Value()); now.Before(due) {
		return state.latest, due
	}
	if state.cancel == nil {
		ctx, state.cancel = context.WithTimeout(context.WithoutCancel(ctx), queryTimeout)
		go func() { q.finish(key, state, now, q.prometheus.read(ctx, check)) }()
	}
	return state.latest, now.Add(check.Interval.Value())
}

func (q *queries) finish(key queryKey, state *queryState, asked time.Time, next queryResult) {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	next.asked, next.failingSince = asked, asked
	if state.latest.Verdict == v1alpha1.Fail {
		next.failingSince = state.latest.failingSince
	}
	state.cancel()
	state.latest, state.cancel = next, nil
	q.finished.Enqueue(key.rollout)
}

// forget drops the queries of a Rollout's tasks, or those of its stage, except those of some rounds.
func (q *queries) forget(rollout string, ofTasks bool, exceptRounds ...string) {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	for key, state := range q.state {
		if key.rollout != rollout || key.ofTask != ofTasks || slices.Contains(exceptRounds, key.round) {
			continue
		}
		if state.cancel != nil {
			state.cancel()
		}
		delete(q.state, key)
	}
}
