package statetest

import (
	"reflect"
	"strings"
	"testing"

	"nodeperch.dev/perch/apply/decide/state"
)

// Describe puts a result into one line, such as "stop; update Node worker-0; Progressing: pool worker: node worker-0 is updating".
func Describe(result state.Result) string {
	parts := []string{[]string{state.FlowContinue: "continue", state.FlowRestart: "restart", state.FlowStop: "stop"}[result.Flow]}
	for _, notice := range result.Notices {
		parts = append(parts, "notice "+notice.Reason)
	}
	for _, write := range result.Writes {
		parts = append(parts, write.String())
	}
	if failure := result.Failure; failure != nil {
		parts = append(parts, "failure: "+failure.Message)
	}
	switch report := result.Report; {
	case report != nil && report.Kind == state.ReportHalted:
		parts = append(parts, "halted")
	case report != nil:
		parts = append(parts, report.Reason+": "+report.Message)
	}
	return strings.Join(parts, "; ")
}

// Case is a row of a table test: a change to a fixture, and the description that the step must then give.
type Case struct {
	Given func(*Fixture)
	Want  string
}

// Run gives each case a fixture of its own, and compares what the step describes.
func Run(t *testing.T, start func() *Fixture, step func(*state.Snapshot) string, cases map[string]Case) {
	t.Helper()
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			f := start()
			if c.Given != nil {
				c.Given(f)
			}
			saved := f.Rollout.DeepCopy()
			if got := step(f.Snapshot()); got != c.Want {
				t.Errorf("\n got: %s\nwant: %s", got, c.Want)
			}
			if !reflect.DeepEqual(saved, f.Rollout) {
				t.Error("the step changed the World's Rollout")
			}
		})
	}
}
