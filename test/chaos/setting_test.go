package chaos

import (
	"fmt"
	"math/rand/v2"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/internal/sandbox/simulator"
	"nodeperch.dev/perch/test/chaos/audit"
)

const infraPool = "infra"

// setting is a cluster and a Rollout, before anything happens.
type setting struct {
	topology simulator.Topology
	delays   simulator.Delays
	// maxUnavailable is JSON, and goes for every pool.
	maxUnavailable string
	spec           v1alpha1.RolloutSpec
	// inWindow says by arithmetic what the spec's windows say in cron.
	inWindow func(time.Time) bool
	// second adds another Rollout with the same spec.
	second bool
	// guard is set if the spec has one.
	guard *audit.Guard
	// disks is the folder for the nodes' disks. Without it they have none, and a stand-in answers for Perch's pods.
	disks string
}

func plainSetting() setting {
	return setting{
		topology: simulator.Topology{Masters: 3, Workers: 4, Pools: []simulator.CustomPool{{Name: infraPool, Nodes: 2}}},
		delays:   simulator.RealDelays(), maxUnavailable: "1", spec: v1alpha1.RolloutSpec{NodeTimeout: "10m"},
	}
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func randomSetting(random *rand.Rand) setting {
	s := plainSetting()
	s.topology.Workers, s.topology.Pools[0].Nodes = 1+random.IntN(5), random.IntN(3)
	plain := simulator.Topology{Masters: 3, Workers: s.topology.Workers}
	s.topology = pick(random, s.topology, s.topology, s.topology, plain, plain, plain, simulator.Compact(), simulator.SingleNode())
	s.maxUnavailable = pick(random, "1", "1", "2", `"50%"`)
	if random.IntN(2) == 0 {
		s.delays.Render, s.delays.Target = time.Duration(1+random.IntN(9))*time.Second, time.Duration(1+random.IntN(9))*time.Second
	}
	for _, pool := range []string{machineconfig.Worker, edgePool, infraPool, machineconfig.Master} {
		if random.IntN(3) > 0 {
			s.spec.Stages = append(s.spec.Stages, randomStage(random, pool))
		}
	}
	s.spec.OptionalPools = []string{edgePool, infraPool}
	if stages := s.spec.Stages; random.IntN(4) == 0 {
		random.Shuffle(len(stages), func(i, j int) { stages[i], stages[j] = stages[j], stages[i] })
	}
	if random.IntN(2) == 0 {
		s.openFor(pick(random, 1, 2, 6), pick(random, 15*time.Minute, 40*time.Minute))
	}
	if random.IntN(4) == 0 {
		from := epoch().Add(time.Duration(random.IntN(120)) * time.Minute)
		s.spec.Freezes = []v1alpha1.Freeze{{From: metav1.NewTime(from), To: metav1.NewTime(from.Add(90 * time.Minute))}}
	}
	s.second = random.IntN(5) == 0
	s.addWavesAndJobs(random)
	return s
}

// openFor opens a window every so many hours.
func (s *setting) openFor(hours int, length time.Duration) {
	s.spec.Windows = []v1alpha1.Window{{Schedule: fmt.Sprintf("0 */%d * * *", hours), Duration: v1alpha1.Duration(length.String()), TimeZone: "UTC"}}
	s.inWindow = func(at time.Time) bool { return at.Sub(at.Truncate(time.Duration(hours)*time.Hour)) < length }
}

func randomStage(random *rand.Rand, pool string) v1alpha1.Stage {
	stage := v1alpha1.Stage{Pool: pool, Approval: pick(random, v1alpha1.Automatic, v1alpha1.Automatic, v1alpha1.Manual)}
	stage.Canary = v1alpha1.Canary{
		Strategy: pick(random, "", "", v1alpha1.Playground, v1alpha1.InPlace, v1alpha1.NoCanary),
		Nodes:    new(intstr.FromInt(pick(random, 1, 1, 2))),
		Soak:     pick[v1alpha1.Duration](random, "0s", "2m", "10m"),
	}
	if stage.Canary.Strategy == v1alpha1.Playground && random.IntN(2) == 0 {
		stage.Canary.MachineSet = simulator.WorkerMachineSet
	}
	return stage
}
