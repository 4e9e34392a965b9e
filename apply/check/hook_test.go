package check_test

import (
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/apply/check"
)

func TestAnAfterNodeJobWithoutAPodKeepsItsMessage(t *testing.T) {
	r := newRig(t, "checks: [{name: unset, when: [AfterNode], job: {image: registry.example/unset}}]")
	task := check.Task{Task: v1alpha1.Task{Node: "a.example", Pool: "worker", Action: v1alpha1.ActionAfterNode, Since: metav1.NewTime(r.clock.Now())}}
	var messages []string
	for range 8 {
		results, _, err := r.checker.RunTasks(t.Context(), r.trial.Rollout, []check.Task{task})
		must(t, err)
		if results[0].Message != task.Message {
			messages = append(messages, results[0].Message)
		}
		task.Task = results[0]
		r.clock.Step(2 * time.Minute)
	}
	if len(messages) != 2 || !strings.HasPrefix(messages[1], "check unset: the Job has no pod") {
		t.Errorf("the messages are %q, want one of waiting, and then one that stays", messages)
	}
}
