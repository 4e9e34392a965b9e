package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/apply/check"
	"nodeperch.dev/perch/internal/sandbox/podrunner"
	"nodeperch.dev/perch/internal/sandbox/simulator"
	"nodeperch.dev/perch/node/probe"
	"nodeperch.dev/perch/test/harness"
)

// expectPassed checks that a stage's record holds a pass of each of these checks, and nothing else.
func expectPassed(r *harness.Rollout, rollout *v1alpha1.Rollout, want ...string) {
	r.T.Helper()
	var got []string
	for _, result := range rollout.Status.Stages[0].Evidence.Checks {
		if got = append(got, result.Name); result.Verdict != v1alpha1.Pass {
			r.T.Errorf("got %+v", result)
		}
	}
	if slices.Sort(got); !slices.Equal(got, want) {
		r.T.Errorf("there are results of %v, want %v", got, want)
	}
}

func expectCause(r *harness.Rollout, rollout *v1alpha1.Rollout, want string) {
	r.T.Helper()
	if got := harness.Ready(rollout).Message; !strings.Contains(got, want) {
		r.T.Errorf("the message is %q, want %q in it", got, want)
	}
}

func awaitNoCheckPods(r *harness.Rollout) {
	r.T.Helper()
	r.Eventually("the checks' pods, Jobs and Secrets are gone", func() bool {
		var pods corev1.PodList
		var jobs batchv1.JobList
		var secrets corev1.SecretList
		r.Must(r.Client.List(r.T.Context(), &pods, client.HasLabels{check.RolloutLabel}))
		r.Must(r.Client.List(r.T.Context(), &jobs))
		r.Must(r.Client.List(r.T.Context(), &secrets, client.InNamespace(check.ProbeNamespace)))
		return len(pods.Items)+len(jobs.Items)+len(secrets.Items) == 0
	})
}

func TestAFailedJobOrUnitRollsTheCanaryBack(t *testing.T) {
	r := begin(t, simulator.Topology{Masters: 1, Workers: 2}, noSoak+"checks: [{name: smoke, job: {image: registry.example/smoke}}]")
	r.Script(podrunner.Script{
		Pod: func(pod *corev1.Pod) podrunner.Outcome {
			if pod.Labels[check.CheckLabel] == "smoke" && r.File(pod.Spec.NodeName, "/etc/site.conf") == "bad-job" {
				return podrunner.Outcome{ExitCode: 7, Message: "no route"}
			}
			return podrunner.Outcome{}
		},
		System: func(s *podrunner.System) {
			s.Units["always-broken.service"] = probe.Failed
			if r.File(s.Node, "/etc/site.conf") == "bad-unit" {
				s.Units["site.service"] = probe.Failed
			}
		},
	})

	expectCause(r, r.Await(r.Push(site("worker", "bad-job")), v1alpha1.PhaseRolledBack), "check smoke on node worker-0 failed: the Job exited with 7: no route")
	expectCause(r, r.Await(r.Push(site("worker", "bad-unit")), v1alpha1.PhaseRolledBack), "check units on node worker-0 failed: newly failed: site.service")
	r.ExpectReboots(map[string]int{"worker-0": 4})
	awaitNoCheckPods(r)

	expectPassed(r, r.Await(r.Push(site("worker", "good")), v1alpha1.PhaseComplete), "files", "smoke", "units")
	awaitNoCheckPods(r)
	r.ExpectTidy()
}

func TestAUnitThatFailsLateInTheSoakRollsTheCanaryBack(t *testing.T) {
	r := begin(t, simulator.Topology{Masters: 1, Workers: 2}, "{}")
	revision := r.Push(site("worker", "new"))
	r.Until("the probe has passed the canary", func(rollout *v1alpha1.Rollout) bool {
		return rollout.Status.Revision == revision && rollout.Status.Phase == v1alpha1.PhaseSoaking &&
			len(rollout.Status.Stages[0].Evidence.Probed) > 0
	})
	r.Script(podrunner.Script{System: func(s *podrunner.System) { s.Units["late.service"] = probe.Failed }})
	r.Clock.Step(10 * time.Minute)
	expectCause(r, r.Await(revision, v1alpha1.PhaseRolledBack), "newly failed: late.service")
	r.ExpectReboots(map[string]int{"worker-0": 2})
	awaitNoCheckPods(r)
}

func TestNoCanaryMovesWhileTheProbeCannotRun(t *testing.T) {
	r := begin(t, simulator.Topology{Masters: 1, Workers: 2}, noSoak)
	r.Script(podrunner.Script{Pod: func(*corev1.Pod) podrunner.Outcome { return podrunner.Outcome{Stuck: "ImagePullBackOff"} }})
	revision := r.Push(site("worker", "new"))
	r.AwaitReason(v1alpha1.ReasonProgressing, "cannot pull the image perch")
	r.Clock.Step(2 * time.Minute)
	r.AwaitReason(v1alpha1.ReasonInconclusive, "cannot pull the image perch")
	r.ExpectReboots(nil)

	r.StopPerch()
	r.Script(podrunner.Script{})
	r.StartPerch()
	expectPassed(r, r.Await(revision, v1alpha1.PhaseComplete), "files", "units")
	awaitNoCheckPods(r)
}

func TestPrometheusJudgesTheWholeSoak(t *testing.T) {
	var result atomic.Value
	answer := func(value string) { result.Store(`{"metric":{},"value":[1,"` + value + `"]}`) }
	answer("0")
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `{"status":"success","data":{"resultType":"vector","result":[%s]}}`, result.Load())
	}))
	t.Cleanup(server.Close)
	r := begin(t, simulator.Topology{Masters: 1, Workers: 2},
		`{probe: false, checks: [{name: errors, prometheus: {url: "`+server.URL+`", query: errors, expect: "< 1", for: 0s}}]}`)
	awaitPass := func(revision string) {
		r.Until("the query passes in the soak", func(rollout *v1alpha1.Rollout) bool {
			return rollout.Status.Revision == revision && rollout.Status.Phase == v1alpha1.PhaseSoaking &&
				slices.ContainsFunc(rollout.Status.Stages[0].Evidence.Checks, func(c v1alpha1.CheckResult) bool { return c.Verdict == v1alpha1.Pass })
		})
	}

	// The pass from the start of the soak must not count at its end.
	revision := r.Push(site("worker", "bad"))
	awaitPass(revision)
	answer("5")
	r.Clock.Step(10 * time.Minute)
	expectCause(r, r.Await(revision, v1alpha1.PhaseRolledBack), "check errors failed: 5 is not < 1")
	r.ExpectReboots(map[string]int{"worker-0": 2})

	answer("0")
	revision = r.Push(site("worker", "good"))
	awaitPass(revision)
	result.Store("")
	r.Clock.Step(11 * time.Minute)
	r.AwaitReason(v1alpha1.ReasonInconclusive, "the query returns no data")
	r.ExpectReboots(map[string]int{"worker-0": 3})
	answer("0")
	r.Clock.Step(time.Minute)
	expectPassed(r, r.Await(revision, v1alpha1.PhaseComplete), "errors")
}
