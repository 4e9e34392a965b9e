package simulator

import (
	"context"
	"errors"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
)

// simulatedMachine is a folder, a kernel command line, and the states of some units. No program of it is real.
type simulatedMachine struct {
	disk      disk
	arguments []string
	// units holds the ActiveState of each unit that the boot has pulled in, or that has been started since.
	units map[string]string

	down bool
	// runsNoPods is set when the machine has booted without CRI-O or the kubelet.
	runsNoPods         bool
	boots, daemonKills int
}

func (m *simulatedMachine) Root() string { return string(m.disk) }

func (m *simulatedMachine) KernelArguments(context.Context) ([]string, error) {
	return slices.Clone(m.arguments), nil
}

func (m *simulatedMachine) SetKernelArguments(_ context.Context, arguments []string) error {
	m.arguments = arguments
	return nil
}

func (m *simulatedMachine) Boot(context.Context) error {
	m.down = true
	return nil
}

func (m *simulatedMachine) Status(context.Context) MachineStatus {
	if m.down || m.runsNoPods {
		return MachineStatus{}
	}
	return MachineStatus{BootID: strconv.Itoa(m.boots), DaemonID: strconv.Itoa(m.daemonKills)}
}

// comeUp ends a boot: /run is empty, /proc has the kernel's command line, and the enabled units have been started.
func (m *simulatedMachine) comeUp() error {
	m.down, m.units = false, map[string]string{bootTarget: unitActive}
	m.boots++
	if m.disk == noDisk {
		return nil
	}
	line := strings.Join(append([]string{"BOOT_IMAGE=/vmlinuz", "rw"}, m.arguments...), " ")
	err := errors.Join(
		m.disk.at("/run", func(place string) error { return errors.Join(os.RemoveAll(place), os.Mkdir(place, 0o755)) }),
		m.disk.write("/proc/cmdline", []byte(line+"\n"), 0o444))
	for _, unit := range slices.Sorted(maps.Keys(m.disk.enablementLinks())) {
		m.units[unit] = unitInactive
		_, _ = m.start(unit) // A boot goes on without a unit that fails.
	}
	m.runsNoPods = m.units[crioService] != unitActive || m.units[kubeletService] != unitActive
	return err
}
