package e2e

import (
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/apply/check"
	"nodeperch.dev/perch/internal/sandbox/podrunner"
	"nodeperch.dev/perch/internal/sandbox/simulator"
	"nodeperch.dev/perch/test/harness"
)

const flagJobs = `checks:
  - {name: set, when: [BeforeNode], job: {image: registry.example/set}}
  - {name: unset, when: [AfterNode], job: {image: registry.example/unset}}
`

// jobLog notes the Jobs that have succeeded, each as its check, its node and what that node had on its disk.
type jobLog struct {
	mutex   sync.Mutex
	entries []string
}

// logJobs lets each Job end as the function says.
func logJobs(r *harness.Rollout, outcome func(entry string) podrunner.Outcome) *jobLog {
	log := &jobLog{}
	r.Script(podrunner.Script{Pod: func(pod *corev1.Pod) (ends podrunner.Outcome) {
		if pod.Namespace != v1alpha1.Namespace {
			return ends
		}
		variables := pod.Spec.Containers[0].Env
		node := variables[slices.IndexFunc(variables, func(variable corev1.EnvVar) bool { return variable.Name == "NODE_NAME" })].Value
		entry := strings.TrimSpace(pod.Labels[check.CheckLabel] + " " + node + " " + r.File(node, "/etc/site.conf"))
		if outcome != nil {
			ends = outcome(entry)
		}
		if log.mutex.Lock(); ends == (podrunner.Outcome{}) {
			log.entries = append(log.entries, entry)
		}
		log.mutex.Unlock()
		return ends
	}})
	return log
}

// expect allows a Job to run twice in a row, as it may after a conflict or a restart.
func (l *jobLog) expect(r *harness.Rollout, want ...string) {
	r.T.Helper()
	r.Until("no task is left", func(rollout *v1alpha1.Rollout) bool { return len(rollout.Status.Tasks) == 0 })
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if got := slices.Compact(slices.Clone(l.entries)); !slices.Equal(got, want) {
		r.T.Errorf("the Jobs were %q, want %q", got, want)
	}
}

func TestJobsRunAroundEveryNode(t *testing.T) {
	r := begin(t, twoWorkers(), noSoak+flagJobs)
	log := logJobs(r, nil)
	r.Await(r.Push(site("worker", "new")), v1alpha1.PhaseComplete)
	log.expect(r, "set worker-0", "unset worker-0 new", "set worker-1", "unset worker-1 new")
	awaitNoCheckPods(r)
	r.ExpectTidy()
}

func TestAnAfterNodeJobRunsWhateverHappens(t *testing.T) {
	t.Run("the node fails", func(t *testing.T) {
		r := begin(t, twoWorkers(), noSoak+flagJobs)
		log := logJobs(r, nil)
		revision := r.Push(site("worker", "bad", breaks(simulator.NotReady)))
		timeOutNotReady(r, "worker-0")
		r.Await(revision, v1alpha1.PhaseRolledBack)
		log.expect(r, "set worker-0", "unset worker-0")
	})
	t.Run("the node never returns", func(t *testing.T) {
		r := begin(t, twoWorkers(), noSoak+flagJobs)
		log := logJobs(r, nil)
		r.Push(site("worker", "bad", breaks(simulator.NeverReturns)))
		timeOut(r, "worker-0", v1alpha1.MoveMoving)
		timeOut(r, "worker-0", v1alpha1.MoveRescuing)
		r.AwaitReason(v1alpha1.ReasonNodeLost)
		log.expect(r, "set worker-0", "unset worker-0 bad")
	})
	t.Run("someone aborts while the BeforeNode Job runs", func(t *testing.T) {
		r := begin(t, twoWorkers(), noSoak+flagJobs)
		log := logJobs(r, func(entry string) podrunner.Outcome { return podrunner.Outcome{Running: entry == "set worker-0"} })
		revision := r.Push(site("worker", "new"))
		r.AwaitReason(v1alpha1.ReasonProgressing, "before node worker-0, check set")
		r.Steer(v1alpha1.AbortAnnotation)
		r.Await(revision, v1alpha1.PhaseRolledBack)
		log.expect(r, "unset worker-0")
		r.ExpectReboots(nil)
	})
	t.Run("Perch is down while the node updates", func(t *testing.T) {
		r := begin(t, twoWorkers(), noSoak+flagJobs)
		log := logJobs(r, nil)
		unblock := blockDrain(r, "worker-1")
		revision := r.Push(site("worker", "new"))
		awaitDrain(r, "worker-1")
		r.StopPerch()
		unblock()
		r.Eventually("worker-1 has rebooted", func() bool { return r.Reboots()["worker-1"] == 1 })
		r.StartPerch()
		r.Await(revision, v1alpha1.PhaseComplete)
		log.expect(r, "set worker-0", "unset worker-0 new", "set worker-1", "unset worker-1 new")
	})
}

func TestAFailedAfterNodeJobFailsTheCommit(t *testing.T) {
	r := begin(t, twoWorkers(), noSoak+flagJobs)
	log := logJobs(r, func(entry string) (ends podrunner.Outcome) {
		if entry == "unset worker-1 bad" {
			ends.ExitCode = 3
		}
		return ends
	})
	revision := r.Push(site("worker", "bad"))
	expectCause(r, r.Await(revision, v1alpha1.PhaseHalted), "node worker-1 failed check unset: the Job exited with 3")
	r.Steer(v1alpha1.AbortAnnotation)
	r.Await(revision, v1alpha1.PhaseRolledBack)
	log.expect(r, "set worker-0", "unset worker-0 bad", "set worker-1", "unset worker-1", "set worker-0 bad", "unset worker-0")
	r.ExpectTidy()
}

func TestQueriesHoldTheNextNodeBack(t *testing.T) {
	var alerts, recovering atomic.Int32
	url := servePrometheus(t, func(query string) int {
		if query == "alerts" {
			return int(alerts.Load())
		}
		return int(recovering.Load())
	})
	r := begin(t, twoWorkers(), noSoak+`checks:
  - {name: quiet, when: [BeforeNode], prometheus: {url: "`+url+`", query: alerts, expect: "== 0", for: 0s}}
  - {name: recovered, when: [AfterNode], prometheus: {url: "`+url+`", query: recovering, expect: "== 0", for: 2h}}`)

	t.Log("A BeforeNode query that does not hold never blames the commit.")
	alerts.Store(1)
	recovering.Store(1)
	revision := r.Push(site("worker", "new"))
	r.AwaitReason(v1alpha1.ReasonProgressing, "before node worker-0, check quiet")
	r.Clock.Step(24 * time.Hour)
	r.AwaitReason(v1alpha1.ReasonAwaitingCheck, "check quiet")
	r.ExpectReboots(nil)

	t.Log("An AfterNode query may take longer than nodeTimeout, if its `for` says so.")
	alerts.Store(0)
	r.Clock.Step(time.Minute)
	r.AwaitReason(v1alpha1.ReasonProgressing, "worker-0 waits for its AfterNode checks: check recovered")
	r.Clock.Step(time.Hour)
	r.Settle()
	r.ExpectReboots(workers(1))
	recovering.Store(0)
	r.Clock.Step(time.Minute)
	r.Await(revision, v1alpha1.PhaseComplete)
	r.ExpectReboots(workers(1, 1))
}

func TestGoingBackEndsOneNodesJobsBeforeTheNextBegins(t *testing.T) {
	r := begin(t, small(), "stages: [{pool: worker, canary: {soak: 0s}, waves: [{nodes: 2, approval: Manual}]}]\n"+flagJobs)
	revision := r.Push(site("worker", "new"))
	r.AwaitReason(v1alpha1.ReasonAwaitingApproval)
	log := logJobs(r, nil)
	r.Steer(v1alpha1.AbortAnnotation)
	r.Await(revision, v1alpha1.PhaseRolledBack)
	log.expect(r, "set worker-0 new", "unset worker-0", "set worker-1 new", "unset worker-1")
}

func TestAJobThatFailsForADeletedNodeIsGivenUp(t *testing.T) {
	r := begin(t, twoWorkers(), noSoak+flagJobs)
	logJobs(r, func(entry string) (ends podrunner.Outcome) {
		if strings.HasPrefix(entry, "unset") {
			ends.ExitCode = 1
		}
		return ends
	})
	revision := r.Push(site("worker", "bad", breaks(simulator.NeverReturns)))
	timeOut(r, "worker-0", v1alpha1.MoveMoving)
	r.Until("worker-0 is being rescued", func(rollout *v1alpha1.Rollout) bool { return rollout.Status.Moves[0].State == v1alpha1.MoveRescuing })
	r.Must(r.Client.Delete(t.Context(), r.Node("worker-0")))
	r.AwaitReason(v1alpha1.ReasonProgressing, "after node worker-0, check unset")
	r.Clock.Step(45 * time.Minute)
	r.Await(revision, v1alpha1.PhaseRolledBack)
	awaitEvent(r, v1alpha1.ReasonNodeRepaired, "gave up on check unset")
}
