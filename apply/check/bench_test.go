package check_test

import (
	"fmt"
	"testing"

	"k8s.io/utils/clock"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/apply/check"
	"nodeperch.dev/perch/internal/sandbox/memory"
)

// BenchmarkRun measures the call that starts the probe on 50 canaries, and the calls that wait for it.
func BenchmarkRun(b *testing.B) {
	for _, files := range []int{2, 2000} {
		trial := check.Trial{Rollout: &v1alpha1.Rollout{}, Moment: check.After, From: rendered(b, nil), To: rendered(b, nil, manyFiles(files)...)}
		trial.Rollout.Name = "nodes"
		for i := range 50 {
			trial.Nodes = append(trial.Nodes, fmt.Sprint("node-", i))
		}
		var checker *check.Checker
		var evidence v1alpha1.Evidence
		for _, call := range []string{"start", "wait"} {
			b.Run(fmt.Sprintf("%s/%d-files", call, files), func(b *testing.B) {
				for b.Loop() {
					if call == "start" || checker == nil {
						checker = check.New(memory.New(clock.RealClock{}), nil, nil, clock.RealClock{}, "perch")
					}
					var err error
					evidence, _, err = checker.Run(b.Context(), trial, evidence)
					must(b, err)
				}
			})
		}
	}
}
