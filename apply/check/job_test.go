package check_test

import (
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/apply/check"
	"nodeperch.dev/perch/internal/sandbox/podrunner"
)

const oneJob = "{probe: false, checks: [{name: smoke, job: {image: registry.example/smoke}}]}"

func (r *rig) jobs() []batchv1.Job {
	var jobs batchv1.JobList
	r.list(&jobs, v1alpha1.Namespace)
	return jobs.Items
}

// scriptFirstCanary gives the pods on the first canary an outcome.
func (r *rig) scriptFirstCanary(outcome podrunner.Outcome) {
	r.runner.Script.Pod = func(pod *corev1.Pod) podrunner.Outcome {
		if pod.Spec.NodeName == "a.example" {
			return outcome
		}
		return podrunner.Outcome{}
	}
}

func TestAJobRunsOnceOnEachCanaryAfterTheChange(t *testing.T) {
	r := newRig(t, oneJob)
	r.trial.Moment = check.Before
	r.settle()
	r.expect()

	r.trial.Moment = check.After
	r.run()
	r.expect("smoke a.example Inconclusive: waiting for the Job smoke-", "smoke b.example Inconclusive")
	r.restart("")
	r.settle()
	r.expect("smoke a.example Pass", "smoke b.example Pass")
	if jobs := r.jobs(); len(jobs) != 2 || jobs[0].OwnerReferences[0].UID != r.trial.Rollout.UID {
		t.Fatalf("got the Jobs %v", jobs)
	}

	must(t, r.checker.Clear(t.Context(), r.trial.Rollout.Name))
	r.run()
	r.expect("smoke a.example Pass", "smoke b.example Pass")
	if len(r.jobs()) != 0 {
		t.Error("a Job is left, or ran again")
	}
}

func TestOnlyAJobThatRanCanFail(t *testing.T) {
	for want, outcome := range map[string]podrunner.Outcome{
		"Fail: the Job exited with 3: no route to the registry":       {ExitCode: 3, Message: "no route\nto the registry\n"},
		"Fail: the Job did not finish within 10m":                     {ExitCode: 137, Reason: "DeadlineExceeded"},
		"Inconclusive: the Job's pod did not run to its end (Evicted": {ExitCode: 137, Reason: "Evicted"},
		"Inconclusive: the Job cannot start: cannot pull the image":   {Stuck: "ImagePullBackOff"},
		"Inconclusive: waiting for the Job":                           {Running: true},
	} {
		t.Run(want, func(t *testing.T) {
			r := newRig(t, oneJob)
			r.scriptFirstCanary(outcome)
			r.settle()
			r.expect("smoke a.example "+want, "smoke b.example Pass")

			// Only a Job without a verdict gets another try.
			r.scriptFirstCanary(podrunner.Outcome{})
			r.clock.Step(11 * time.Minute)
			r.run()
			r.settle()
			if want[0] == 'I' {
				want = "Pass"
			}
			r.expect("smoke a.example "+want, "smoke b.example Pass")
		})
	}
}

func TestAJobWithoutAPodSaysWhereToLook(t *testing.T) {
	r := newRig(t, oneJob)
	r.run()
	r.run()
	r.clock.SetTime(r.again)
	r.run()
	r.expect("smoke a.example Inconclusive: the Job has no pod", "smoke b.example Inconclusive: the Job has no pod")
}

func TestANewAttemptOrAnEditedCheckStartsAfresh(t *testing.T) {
	r := newRig(t, oneJob)
	for _, change := range []func(){
		func() { r.trial.ID = "second" },
		func() { r.trial.Rollout.Spec.Checks[0].Job.Image = "registry.example/fixed" },
	} {
		r.settle()
		r.expect("smoke a.example Pass", "smoke b.example Pass")
		change()
		r.run()
		r.expect("smoke a.example Inconclusive", "smoke b.example Inconclusive")
		if jobs := r.jobs(); len(jobs) != 2 {
			t.Fatalf("there are %d Jobs", len(jobs))
		}
	}
}

func TestAJobHasNoTokenAndNoPrivileges(t *testing.T) {
	r := newRig(t, oneJob)
	r.run()
	spec := r.jobs()[0].Spec.Template.Spec
	if *spec.AutomountServiceAccountToken || spec.ServiceAccountName != "perch-check" {
		t.Errorf("the pod runs as %s, with a token: %v", spec.ServiceAccountName, *spec.AutomountServiceAccountToken)
	}
	restricted := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{
		GenerateName: "restricted-", Labels: map[string]string{"pod-security.kubernetes.io/enforce": "restricted"},
	}}
	must(t, plane.Client.Create(t.Context(), restricted))
	must(t, plane.Client.Create(t.Context(), &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: restricted.Name, Name: "a"}, Spec: spec}, client.DryRunAll))
}
