// Package chaos checks Perch's promises after every write, while as much as possible goes wrong.
package chaos

import (
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"strconv"
	"testing"
	"testing/synctest"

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
		playSeed(t, *replay, nil, func(line string) { fmt.Fprintln(t.Output(), line) })
		return
	}
	eachSeed(t, *seeds, func(t *testing.T, seed uint64, memo *simulator.Memo) { playSeed(t, seed, memo, nil) })
}

// eachSeed runs seeds side by side. They spare each other the MCO's merges, in groups small enough to keep the memory low.
func eachSeed(t *testing.T, count uint64, play func(*testing.T, uint64, *simulator.Memo)) {
	const group = 100
	var shared *simulator.Memo
	for seed := *firstSeed; seed < *firstSeed+count; seed++ {
		if (seed-*firstSeed)%group == 0 {
			shared = &simulator.Memo{}
		}
		memo := shared
		t.Run(strconv.FormatUint(seed, 10), func(t *testing.T) {
			t.Parallel()
			play(t, seed, memo)
		})
	}
}

func playSeed(t *testing.T, seed uint64, memo *simulator.Memo, trace func(string)) {
	synctest.Test(t, func(t *testing.T) {
		if err := seededWorld(t, seed, memo, trace).play(); err != nil {
			t.Errorf("%v\nto replay: go test ./test/chaos -run TestSeeds -seed %d", err, seed)
		}
	})
}

// Disks, and the pods that work on them, make a seed several times as slow, so only one seed in this many has them.
const seedsPerDisks = 5

func seededWorld(t *testing.T, seed uint64, memo *simulator.Memo, trace func(string)) *world {
	s := randomSetting(rand.New(rand.NewPCG(seed, 3)))
	if seed%seedsPerDisks == 1 {
		s.disks = t.TempDir()
	}
	w := newWorld(t.Context(), seed, s, memo)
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
