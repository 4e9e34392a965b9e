package simulator_test

import (
	"context"
	"os"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/internal/sandbox/simulator"
)

// otherMachine stands for a machine with a real kubelet. It stays down after Boot until the test brings it up.
type otherMachine struct {
	root      string
	arguments []string
	boots     int
	up        bool
}

func (m *otherMachine) Root() string { return m.root }

func (*otherMachine) Run(context.Context, string, ...string) ([]byte, error) { return nil, nil }

func (m *otherMachine) KernelArguments(context.Context) ([]string, error) { return m.arguments, nil }

func (m *otherMachine) SetKernelArguments(_ context.Context, arguments []string) error {
	m.arguments = arguments
	return nil
}

func (m *otherMachine) Boot(context.Context) error {
	m.boots, m.up = m.boots+1, false
	return nil
}

func (m *otherMachine) Status(context.Context) simulator.MachineStatus {
	if !m.up {
		return simulator.MachineStatus{}
	}
	return simulator.MachineStatus{BootID: strconv.Itoa(m.boots), DaemonID: "1"}
}

func TestTheDaemonOnAnotherMachine(t *testing.T) {
	machine := &otherMachine{root: t.TempDir(), arguments: []string{"ro"}}
	w := newWorld(t, simulator.Options{
		Topology: simulator.Topology{Masters: 1, Workers: 1},
		NewMachine: func(_ context.Context, node simulator.NewNode) (machineOrNil simulator.Machine, _ error) {
			if node.Name == worker {
				machineOrNil = machine
			}
			return machineOrNil, nil
		},
	})
	equal(t, "conditions that the simulation reports", len(w.node(worker).Status.Conditions), 0)
	change := motd()
	change.Spec.KernelArguments = []string{"nosmt"}
	w.pause(machineconfig.Worker, true)
	w.create(change)
	w.wait(time.Minute)
	w.move(worker, w.target(machineconfig.Worker))
	after := func(up bool) []string {
		machine.up = up
		w.wait(2 * time.Minute)
		return []string{w.node(worker).Annotations[machineconfig.State], w.file(worker, "/etc/motd"), strconv.Itoa(w.Reboots()[worker])}
	}
	equal(t, "while the daemon cannot run", after(false), []string{machineconfig.Done, "", "0"})
	equal(t, "in the reboot", after(true), []string{machineconfig.Working, "hello", "1"})
	equal(t, "after the reboot", after(true), []string{machineconfig.Done, "hello", "1"})
	equal(t, "kernel arguments", machine.arguments, []string{"ro", "nosmt"})

	w.must(os.Remove(filepath.Join(machine.root, "etc/motd")))
	equal(t, "after drift", after(true), []string{machineconfig.Degraded, "", "1"})
}
