package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/internal/sandbox/simulator"
	"nodeperch.dev/perch/test/harness"
)

// servePrometheus answers each query with one value, and returns the server's URL.
func servePrometheus(t *testing.T, answer func(query string) int) string {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		fmt.Fprintf(w, `{"status":"success","data":{"resultType":"vector","result":[{"metric":{},"value":[1,"%d"]}]}}`, answer(request.FormValue("query")))
	}))
	t.Cleanup(server.Close)
	return server.URL
}

// workers gives each count to the worker with its index.
func workers(reboots ...int) map[string]int {
	counts := map[string]int{}
	for i, count := range reboots {
		if count > 0 {
			counts[fmt.Sprintf("worker-%d", i)] = count
		}
	}
	return counts
}

func awaitWaveSoak(r *harness.Rollout, text string) {
	r.T.Helper()
	r.AwaitReason(v1alpha1.ReasonProgressing, text+" nodes until")
}

func TestWavesSoakAndWaitForApproval(t *testing.T) {
	r := begin(t, simulator.Topology{Masters: 3, Workers: 6}, `stages: [{pool: worker, canary: {soak: 0s}, waves: [{nodes: 20%, soak: 1h}, {nodes: 4, approval: Manual}]}]`)
	revision := r.Push(site("worker", "new"))
	awaitWaveSoak(r, "wave 1 of 3: watching 2")
	r.Settle()
	r.ExpectReboots(workers(1, 0, 0, 1)) // Nodes go zone by zone, and worker-3 is in the zone of worker-0.

	r.Clock.Step(time.Hour)
	if turn := last(r.AwaitReason(v1alpha1.ReasonAwaitingApproval, "wave 2 of 3, with 4 of 6 nodes")); !strings.Contains(turn.Message, "wave 2 of 3") {
		t.Errorf("the history ends with %+v", turn)
	}
	r.ExpectReboots(workers(1, 1, 0, 1, 1))

	r.Steer(v1alpha1.PromoteAnnotation)
	r.Await(revision, v1alpha1.PhaseComplete)
	r.ExpectReboots(r.Each(1, "worker"))
	r.ExpectTidy()
}

func TestAFaultOnOneNodeStopsAtItsWave(t *testing.T) {
	const waves = "stages: [{pool: worker, canary: {soak: 0s}, waves: [{nodes: 3, soak: 1h}]}]\n"
	topology := simulator.Topology{Masters: 3, Workers: 5}
	t.Run("a node that is no canary turns NotReady", func(t *testing.T) {
		r := begin(t, topology, waves)
		revision := r.Push(site("worker", "rare"))
		awaitWaveSoak(r, "watching 3")
		r.Fail(simulator.Fault{Effect: simulator.NotReady, Nodes: []string{"worker-1"}, Contains: "rare"})
		timeOutNotReady(r, "worker-1")
		expectCause(r, r.Await(revision, v1alpha1.PhaseHalted), "worker-1")
		r.Steer(v1alpha1.AbortAnnotation)
		r.Await(revision, v1alpha1.PhaseRolledBack)
		r.ExpectReboots(workers(2, 2, 0, 2))
		r.ExpectTidy()
	})
	t.Run("a query covers every node that has moved", func(t *testing.T) {
		var showing atomic.Bool
		url := servePrometheus(t, func(query string) int {
			if showing.Load() && strings.Contains(query, "worker-1") && strings.Contains(query, "worker-3") && !strings.Contains(query, "worker-2") {
				return 5
			}
			return 0
		})
		r := begin(t, topology, waves+`checks: [{name: errors, prometheus: {url: "`+url+`", query: 'errors{node=~"$nodes"}', expect: "< 1", for: 0s}}]`)
		revision := r.Push(site("worker", "rare"))
		awaitWaveSoak(r, "watching 3")
		showing.Store(true)
		r.Clock.Step(time.Hour)
		expectCause(r, r.Await(revision, v1alpha1.PhaseHalted), "check errors failed")
		r.ExpectReboots(workers(1, 1, 0, 1))
	})
}
