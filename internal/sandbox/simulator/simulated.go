package simulator

import (
	"context"
	"fmt"
	"strconv"
	"strings"
)

// simulatedMachine is a folder, and a kernel command line.
type simulatedMachine struct {
	dir       string
	arguments []string
	down      bool
	boots     int
}

func (m *simulatedMachine) Root() string { return m.dir }

func (m *simulatedMachine) Run(_ context.Context, program string, _ ...string) ([]byte, error) {
	return nil, fmt.Errorf("a simulated node has no program %s", program)
}

func (m *simulatedMachine) KernelArguments(context.Context) ([]string, error) {
	return m.arguments, nil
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
	if m.down {
		return MachineStatus{}
	}
	return MachineStatus{BootID: strconv.Itoa(m.boots), DaemonID: "0"}
}

// comeUp ends a boot, and leaves the kernel's command line where Linux shows it.
func (m *simulatedMachine) comeUp() error {
	m.down = false
	m.boots++
	if m.dir == "" {
		return nil
	}
	line := strings.Join(append([]string{"BOOT_IMAGE=/vmlinuz", "rw"}, m.arguments...), " ")
	return disk{dir: m.dir}.replace(nil, map[string]entry{"/proc/cmdline": {contents: line + "\n", mode: 0o444}})
}
