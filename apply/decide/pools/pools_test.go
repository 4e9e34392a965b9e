package pools_test

import (
	"fmt"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/apply/decide/pools"
	"nodeperch.dev/perch/apply/decide/state"
	"nodeperch.dev/perch/apply/decide/state/statetest"
)

type (
	fixture = statetest.Fixture
	cases   = map[string]statetest.Case
)

func TestKeepHolds(t *testing.T) {
	step := func(s *state.Snapshot) string {
		return fmt.Sprint(statetest.Describe(pools.New(s).KeepHolds()), " ", s.Status.Held)
	}
	statetest.Run(t, statetest.AtRest, step, cases{
		"no hold":              {Want: "continue []"},
		"a hold":               {Want: "continue [worker]", Given: func(f *fixture) { f.Hold("prod") }},
		"another's hold":       {Want: "continue []", Given: func(f *fixture) { f.Hold("other") }},
		"the pause is gone":    {Want: "stop; notice HoldLifted; update MachineConfigPool worker [worker]", Given: func(f *fixture) { f.Hold("prod"); f.Worker.Spec.Paused = false }},
		"the mark is gone too": {Want: "stop; notice HoldLifted; update MachineConfigPool worker [worker]", Given: func(f *fixture) { f.Status.Held = []string{"worker"} }},
	})
}

func TestWaitUntilIdle(t *testing.T) {
	step := func(s *state.Snapshot) string {
		return statetest.Describe(pools.New(s).WaitUntilIdle(s.Pool("worker")))
	}
	statetest.Run(t, statetest.AtRest, step, cases{
		"idle":                    {Want: "continue"},
		"paused by a person":      {Want: "stop; PoolPaused: someone else paused pool worker; waiting until they unpause it", Given: func(f *fixture) { f.Worker.Spec.Paused = true }},
		"held by another Rollout": {Want: "stop; AwaitingTurn: pool worker is held by Rollout other", Given: func(f *fixture) { f.Hold("other") }},
		"not rendered yet":        {Want: "stop; PoolBusy: the MCO has yet to render pool worker as its sources stand", Given: func(f *fixture) { f.StaleRender = true }},
		"being updated":           {Want: "stop; PoolBusy: the MCO is still updating pool worker", Given: func(f *fixture) { f.Render(statetest.New) }},
		"a degraded node":         {Want: "stop; PoolBusy: pool worker is already degraded: node worker-1 is Degraded", Given: func(f *fixture) { f.Cluster.Nodes[1].Annotations[machineconfig.State] = machineconfig.Degraded }},
	})
}

func TestRendering(t *testing.T) {
	step := func(s *state.Snapshot) string { return pools.New(s).Rendering(s.Pool("worker")).Target.Config }
	outdatedFor := func(d time.Duration) func(*fixture) {
		return func(f *fixture) {
			f.Status.Outdated = &v1alpha1.Outdated{Configs: []string{statetest.Old}, Until: metav1.NewTime(f.Now.Add(d))}
		}
	}
	statetest.Run(t, statetest.AtRest, step, cases{
		"current":        {Want: statetest.Old},
		"other contents": {Given: func(f *fixture) { f.StaleRender = true }},
		"a new source": {Given: func(f *fixture) {
			f.Cluster.Live.MachineConfigs = append(f.Cluster.Live.MachineConfigs, statetest.Site())
		}},
		"a generator has just changed": {Given: outdatedFor(time.Second)},
		"a generator changed long ago": {Given: outdatedFor(0), Want: statetest.Old},
	})
}

func TestOnlyALastingErrorInTheCandidateFailsTheRun(t *testing.T) {
	step := func(s *state.Snapshot) string {
		return statetest.Describe(pools.New(s).WaitForRender("worker", pools.Rendering{Failure: "bad config"}))
	}
	statetest.Run(t, func() *fixture { return statetest.At(v1alpha1.StepRender) }, step, cases{
		"at first":        {Want: "stop; Progressing: waiting for the MCO to render pool worker"},
		"after a minute":  {Want: "restart; failure: bad config", Given: func(f *fixture) { f.Now = f.Now.Add(time.Minute) }},
		"at a later step": {Want: "stop; Inconclusive: bad config", Given: func(f *fixture) { f.Now, f.Stage().Step = f.Now.Add(time.Hour), v1alpha1.StepSoak }},
	})
}
