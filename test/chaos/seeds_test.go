// Package chaos checks Perch's promises after every write, while as much as possible goes wrong.
package chaos

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"strconv"
	"testing"

	"nodeperch.dev/perch/internal/sandbox/simulator"
	"nodeperch.dev/perch/test/harness"
)

var (
	seeds     = flag.Uint64("seeds", 200, "how many seeds to run")
	firstSeed = flag.Uint64("first", 1, "the first seed")
	replay    = flag.Uint64("seed", 0, "replay one seed, and print its trace")
)

func TestMain(m *testing.M) { harness.Main(m) }

func TestSeeds(t *testing.T) {
	if *replay != 0 {
		if err := seededWorld(t.Context(), *replay, nil, func(line string) { fmt.Fprintln(t.Output(), line) }).play(); err != nil {
			t.Fatal(err)
		}
		return
	}
	// Seeds spare each other the MCO's merges, in groups small enough to keep the memory low.
	const group = 100
	var shared *simulator.Memo
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		if (seed-*firstSeed)%group == 0 {
			shared = &simulator.Memo{}
		}
		memo := shared
		t.Run(strconv.FormatUint(seed, 10), func(t *testing.T) {
			t.Parallel()
			if err := seededWorld(t.Context(), seed, memo, nil).play(); err != nil {
				t.Errorf("%v\nto replay: go test ./test/chaos -run TestSeeds -seed %d", err, seed)
			}
		})
	}
}

func seededWorld(ctx context.Context, seed uint64, memo *simulator.Memo, trace func(string)) *world {
	s := randomSetting(rand.New(rand.NewPCG(seed, 3)))
	w := newWorld(ctx, seed, s, memo)
	if w.trace = trace; trace != nil {
		spec, err := json.Marshal(s.spec)
		w.report(err)
		w.note("Rollouts %v, %+v, maxUnavailable %s, %s", w.repos.names(), s.topology, s.maxUnavailable, spec)
	}
	return w
}

// play runs a random scenario, and returns its first violation.
func (w *world) play() error {
	w.injectFaults()
	if w.random.IntN(6) == 0 {
		w.deleteRollout()
	} else {
		w.endAndVerify()
	}
	return w.err
}
