// Package sandbox is a local stand-in for an OpenShift cluster. The API server
// and etcd are real; the Machine Config Operator and the nodes are simulated.
package sandbox

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"k8s.io/utils/clock"

	"nodeperch.dev/perch/internal/sandbox/actor"
	"nodeperch.dev/perch/internal/sandbox/controlplane"
	"nodeperch.dev/perch/internal/sandbox/live"
	"nodeperch.dev/perch/internal/sandbox/podrunner"
	"nodeperch.dev/perch/internal/sandbox/simulator"
	"nodeperch.dev/perch/render/release"
)

// Options describe a cluster. The zero value has 3 masters and 6 workers, at the speed of tests.
type Options struct {
	// Options choose the release, for the CRDs and for the simulated MCO. Reset keeps the API server and its CRDs.
	controlplane.Options
	Topology simulator.Topology
	// Delays default to simulator.TestDelays. For a multiple of real time, use simulator.RealDelays().Faster(speed).
	Delays simulator.Delays
	// NoDisks spares a large cluster the nodes' root folders.
	NoDisks bool
	// NewMachine may give nodes machines that really boot: see simulator.Options. Pods then run only on those machines.
	NewMachine func(ctx context.Context, node simulator.NewNode) (simulator.Machine, error)
	// Registries replaces the default registries.conf: see simulator.Options.
	Registries string
	// Extend may add actors of its own, once the cluster is installed.
	Extend func(*actor.Schedule, *simulator.Cluster)
}

// Sandbox is a running cluster.
type Sandbox struct {
	*controlplane.ControlPlane

	cluster  *simulator.Cluster
	schedule *actor.Schedule
	// pods is nil if there are machines that really boot.
	pods   *podrunner.Runner
	driver *live.Driver
	halt   context.CancelFunc
}

// Start returns a cluster at rest. It runs until Stop, whatever becomes of the context.
func Start(ctx context.Context, options Options) (*Sandbox, error) {
	plane, err := controlplane.StartWith(ctx, options.Options)
	if err != nil {
		return nil, err
	}
	s := &Sandbox{ControlPlane: plane}
	admits := options.Release.Has(release.AdmitsPoolSelectors)
	if admits {
		err = installAdmission(ctx, s.Client)
	}
	if err == nil {
		err = s.simulate(ctx, options)
	}
	if err == nil && admits {
		err = awaitAdmission(ctx, s.Client)
	}
	if err != nil {
		return nil, errors.Join(err, s.Stop())
	}
	return s, nil
}

// Reset replaces the cluster with a fresh one on the same API server. Perch's
// objects go too, so stop any controller first. Nothing else may use the Sandbox meanwhile.
func (s *Sandbox) Reset(ctx context.Context, options Options) error {
	s.stopSimulating()
	if err := errors.Join(wipe(ctx, s.Client), os.RemoveAll(s.nodesDir())); err != nil {
		return err
	}
	return s.simulate(ctx, options)
}

// Stop ends all that Start began, and removes its files.
func (s *Sandbox) Stop() error {
	s.stopSimulating()
	return s.ControlPlane.Stop()
}

func (s *Sandbox) simulate(ctx context.Context, options Options) error {
	schedule := &actor.Schedule{}
	s.driver = live.New(s.Client, schedule, slog.Default())
	simulation := simulator.Options{
		Topology: options.Topology, Release: options.Release, Delays: cmp.Or(options.Delays, simulator.TestDelays()), Dir: s.nodesDir(),
		NewMachine: options.NewMachine, Registries: options.Registries,
	}
	if options.NoDisks {
		simulation.Dir = ""
	}
	s.cluster = simulator.New(schedule, s.driver.Client(), clock.RealClock{}, simulation)
	s.schedule, s.pods = schedule, nil
	if options.NewMachine == nil {
		s.pods = podrunner.New(s.cluster)
		schedule.Add(podrunner.Name, s.pods)
	}

	running, halt := context.WithCancel(context.WithoutCancel(ctx))
	s.halt = halt
	if err := s.driver.Start(running, simulator.Kinds()); err != nil {
		return err
	}
	return s.Do(func(cluster *simulator.Cluster) error {
		err := cluster.Install(ctx)
		if err == nil && options.Extend != nil {
			options.Extend(schedule, cluster)
		}
		return err
	})
}

func (s *Sandbox) stopSimulating() {
	if s.halt != nil {
		s.halt()
		s.driver.Wait()
	}
}

func (s *Sandbox) nodesDir() string { return filepath.Join(s.Dir, "nodes") }

// Do uses the simulation while no actor runs: to join a node, say, or to begin an upgrade.
func (s *Sandbox) Do(do func(*simulator.Cluster) error) error {
	return s.driver.Do(func() error { return do(s.cluster) })
}

func (s *Sandbox) do(do func()) { _ = s.driver.Do(func() error { do(); return nil }) }

// Fail makes nodes fail as the fault says.
func (s *Sandbox) Fail(fault simulator.Fault) { s.do(func() { s.cluster.Fail(fault) }) }

// Heal removes the faults that Fail added.
func (s *Sandbox) Heal() { s.do(s.cluster.Heal) }

// OnNode works on a node's machine as a person with a shell there would. Its daemon then notices what has changed.
func (s *Sandbox) OnNode(node string, do func(simulator.Machine) error) error {
	return s.Do(func(cluster *simulator.Cluster) error {
		defer cluster.Touch(node)
		return do(cluster.Machine(node))
	})
}

// Script decides from now on what nodes report to the probe, and how the pods of checks fare. It is for simulated machines only.
func (s *Sandbox) Script(script podrunner.Script) {
	s.do(func() {
		s.pods.Script = script
		s.schedule.Wake(actor.Task{Actor: podrunner.Name}, time.Now())
	})
}

// Reboots returns how often each node has rebooted.
func (s *Sandbox) Reboots() (reboots map[string]int) {
	s.do(func() { reboots = s.cluster.Reboots() })
	return reboots
}

// Root returns the folder into which a node's files are written. A Script may call it too.
func (s *Sandbox) Root(node string) (root string) {
	if s.pods != nil {
		return s.cluster.Folder(node)
	}
	s.do(func() { root = s.cluster.Root(node) })
	return root
}
