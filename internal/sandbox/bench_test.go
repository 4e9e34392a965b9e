package sandbox_test

import (
	"fmt"
	"testing"

	"nodeperch.dev/perch/internal/sandbox"
	"nodeperch.dev/perch/internal/sandbox/simulator"
)

func BenchmarkReset(b *testing.B) {
	s, err := sandbox.Start(b.Context(), sandbox.Options{})
	must(b, err)
	b.Cleanup(func() { must(b, s.Stop()) })
	for _, workers := range []int{6, 200, 2000} {
		b.Run(fmt.Sprint(workers, " workers"), func(b *testing.B) {
			for b.Loop() {
				must(b, s.Reset(b.Context(), sandbox.Options{Topology: simulator.Topology{Masters: 3, Workers: workers}, NoDisks: workers > 6}))
			}
		})
	}
}
