package check_test

import (
	"errors"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"nodeperch.dev/perch/internal/sandbox/podrunner"
	"nodeperch.dev/perch/node/probe"
)

// lookAgainAfter lets the pods of a look expire, and has the next one taken.
func (r *rig) lookAgainAfter(wait time.Duration) {
	r.Helper()
	r.clock.Step(wait)
	r.run()
	r.run()
	r.settle()
}

func newOneCanaryRig(t *testing.T) *rig {
	r := newRig(t, "{}")
	r.trial.Nodes = r.trial.Nodes[:1]
	return r
}

func TestACanaryMustStillPull(t *testing.T) {
	registries := file{"/etc/containers/registries.conf", "", 0o644}
	cannotPull := func(pod *corev1.Pod) podrunner.Outcome {
		if pod.Spec.Containers[0].ImagePullPolicy == corev1.PullAlways && len(pod.Spec.Volumes) == 0 {
			return podrunner.Outcome{Stuck: "ErrImagePull"}
		}
		return podrunner.Outcome{}
	}
	start := func(before func(*corev1.Pod) podrunner.Outcome) *rig {
		r := newOneCanaryRig(t)
		r.trial.To, r.runner.Script.Pod = rendered(t, nil, registries), before
		r.write(registries)
		r.takeBaseline()
		return r
	}

	r := start(nil)
	r.settle()
	r.expect("imagePull a.example Pass", "files Pass", "units Pass")

	r = start(nil)
	r.runner.Script.Pod = cannotPull
	r.settle()
	r.expect("imagePull a.example Inconclusive: cannot pull the image", "files Inconclusive", "units Inconclusive")
	r.lookAgainAfter(5 * time.Minute)
	r.expect("imagePull a.example Fail: for 5m0s since the change: cannot pull", "files Pass", "units Pass")

	// A commit that mends pulling must not wait for a pull.
	r = start(cannotPull)
	r.settle()
	r.expect("imagePull a.example Pass: not checked", "files Pass", "units Pass")
}

func TestTheAPIServerMustStillReachTheKubelet(t *testing.T) {
	refused := errors.New(`Get "https://192.0.2.1:10250/containerLogs/a/b/c": dial tcp 192.0.2.1:10250: connect: connection refused`)
	r := newOneCanaryRig(t)
	r.logError = nil
	r.takeBaseline()
	r.logError = refused
	r.settle()
	r.expect("kubeletAccess a.example Inconclusive: the API server cannot reach the kubelet: connection refused", "files Inconclusive", "units Inconclusive")
	r.lookAgainAfter(5 * time.Minute)
	r.expect("kubeletAccess a.example Fail", "files Pass", "units Pass")

	r = newOneCanaryRig(t)
	r.logError = refused
	r.takeBaseline()
	r.settle()
	r.expect("kubeletAccess a.example Pass: not checked", "files Pass", "units Pass")
}

func TestEveryWaitAfterTheChangeEnds(t *testing.T) {
	r := newOneCanaryRig(t)
	r.takeBaseline()
	r.runner.Script.System = func(s *podrunner.System) { s.Units["loop.service"] = probe.Restarting }
	r.settle()
	r.expect("units a.example Inconclusive: crashed, and not settled since: loop.service", "files Inconclusive")
	r.trial.Soaked = true // The wait goes on across the end of the soak.
	r.lookAgainAfter(5 * time.Minute)
	r.expect("units a.example Fail: still crashing and restarting after 5m0s: loop.service", "files Pass")

	r = newOneCanaryRig(t)
	r.takeBaseline()
	r.scriptFirstCanary(podrunner.Outcome{Stuck: "CreateContainerError"})
	r.settle()
	r.lookAgainAfter(45 * time.Minute)
	r.expect("probe a.example Fail: for 45m0s since the change, the probe cannot start", "files Inconclusive", "units Inconclusive")
}
