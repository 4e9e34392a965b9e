package chaos

import (
	"strings"
	"testing"

	eventsv1 "k8s.io/api/events/v1"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/internal/sandbox"
	"nodeperch.dev/perch/internal/sandbox/gitserver"
	"nodeperch.dev/perch/internal/sandbox/simulator"
	"nodeperch.dev/perch/test/chaos/audit"
	"nodeperch.dev/perch/test/harness"
)

// serverCase is a rollout on the real API server, and how it must end.
type serverCase struct {
	name    string
	files   gitserver.Files
	phase   v1alpha1.Phase
	reboots map[string]int
}

func serverCases() []serverCase {
	site := func(role string, kernelArguments ...string) string {
		return harness.MachineConfig("50-"+role, role, "/etc/"+role, audit.Marker+"-"+role, kernelArguments...)
	}
	return []serverCase{
		{
			"good", gitserver.Files{"worker.yaml": site(machineconfig.Worker)},
			v1alpha1.PhaseComplete, map[string]int{"worker-0": 1, "worker-1": 1},
		},
		{
			"bad", gitserver.Files{"worker.yaml": site(machineconfig.Worker, simulator.FailArgument+string(simulator.DegradedAfterDrain))},
			v1alpha1.PhaseRolledBack, nil,
		},
		{
			"multi-pool", gitserver.Files{
				"master.yaml":  site(machineconfig.Master),
				"kubelet.yaml": harness.KubeletConfig("pods", harness.BuiltInPools, 321) + "  logLevel: 3\n",
			},
			v1alpha1.PhaseComplete, map[string]int{"worker-0": 1, "worker-1": 1, "master-0": 1, "master-1": 1},
		},
	}
}

func TestKilledAfterEachWrite(t *testing.T) {
	for _, e := range serverCases() {
		t.Run(e.name, func(t *testing.T) { e.run(t, newFaultInjector(true, false), "deaths") })
	}
}

func TestConflictsErrorsAndStaleCaches(t *testing.T) {
	for _, e := range serverCases() {
		t.Run(e.name, func(t *testing.T) {
			e.run(t, newFaultInjector(false, true), "conflicts", "errors", "lost answers", "late events")
		})
	}
}

func (e serverCase) run(t *testing.T, wire *faultInjector, troubles ...string) {
	t.Parallel()
	r := harness.New(t, sandbox.Options{Topology: simulator.Topology{Masters: 2, Workers: 2}}).
		Begin(rolloutName, "stages: [{pool: worker, canary: {soak: 0s}}, {pool: master, canary: {soak: 0s}}]")
	r.StopPerch()
	record := startRecord(r.Cluster)
	revision := r.Push(e.files)
	r.Config = wire.wrap(r.Config)
	r.StartPerch()

	// Each life of the controller gets the harness's whole patience.
	for ended := false; !ended; {
		r.Until("the controller dies, or the rollout ends", func(rollout *v1alpha1.Rollout) bool {
			ended = rollout.Status.Revision == revision && rollout.Status.Phase.IsOutcome()
			// Perch's clock stands still, and a node that is Degraded has until its deadline to recover.
			for _, move := range rollout.Status.Moves {
				if move.Trial && move.Deadline != nil && strings.Contains(move.Message, machineconfig.Degraded) {
					r.Clock.SetTime(move.Deadline.Time)
				}
			}
			if wire.restartIfKilled(r.StopPerch) {
				r.StartPerch()
				return true
			}
			return ended
		})
	}
	r.StopPerch()

	if rollout := r.Get(); rollout.Status.Phase != e.phase {
		t.Errorf("it ends %s, want %s: %s", rollout.Status.Phase, e.phase, harness.Ready(rollout).Message)
	}
	r.ExpectTidy()
	r.ExpectReboots(e.reboots)
	r.Must(record.audit(wire))
	r.Must(audit.Said(r.Log()))
	var events eventsv1.EventList
	r.Must(r.Client.List(t.Context(), &events))
	r.Must(audit.Said(events.String()))
	t.Log(wire.troubles)
	for _, fault := range troubles {
		if wire.troubles[fault] == 0 {
			t.Errorf("the controller met no %s", fault)
		}
	}
}
