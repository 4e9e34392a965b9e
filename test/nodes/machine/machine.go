//go:build linux

package machine

import (
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"nodeperch.dev/perch/internal/sandbox/simulator"
)

// Machine is a node that boots. It implements simulator.Machine.
type Machine struct {
	Name, Address string

	// number tells apart the machines of several clusters, which have the same names.
	number  int32
	disk    string
	boots   atomic.Int32
	failure atomic.Pointer[error]

	// lock guards powerOff, which is nil while the power is off.
	lock     sync.Mutex
	powerOff func()
}

// NewMachine returns a machine that has not booted yet. Its kubelet will use the kubeconfig.
func (h *Host) NewMachine(ctx context.Context, name string, kubeconfig []byte) (*Machine, error) {
	number := h.machines.Add(1)
	m := &Machine{Name: name, Address: fmt.Sprintf("192.0.2.%d", 10+number), number: number}
	m.disk = filepath.Join(scratch, m.id(), "disk")
	return m, m.install(ctx, kubeconfig)
}

func (m *Machine) id() string { return fmt.Sprint("node", m.number) }

// Root implements simulator.Machine. The folder has the node's /run too, and can be read while the node is down.
func (m *Machine) Root() string { return m.disk }

// Boots returns how often the machine has begun to boot, whoever caused that.
func (m *Machine) Boots() int { return int(m.boots.Load()) }

// Run implements simulator.Machine. The program has the rights of the node's root, and no others.
func (m *Machine) Run(ctx context.Context, program string, args ...string) ([]byte, error) {
	pid, err := m.systemd()
	if err != nil {
		return nil, err
	}
	command := exec.CommandContext(ctx, "nsenter", append([]string{"--target", strconv.Itoa(pid), "--all", "--", program}, args...)...)
	command.Env = []string{"PATH=/usr/local/bin:/usr/sbin:/usr/bin"}
	return command.CombinedOutput()
}

// systemd returns the ID that the node's first process has outside the node.
func (m *Machine) systemd() (int, error) {
	processes, _ := os.ReadFile(filepath.Join(m.cgroup(), "payload/init.scope/cgroup.procs"))
	first, _, _ := strings.Cut(string(processes), "\n")
	if first == "" {
		return 0, fmt.Errorf("%s is down", m.Name)
	}
	return strconv.Atoi(first)
}

// Status implements simulator.Machine. It asks the process in the daemon's pod.
func (m *Machine) Status(context.Context) simulator.MachineStatus {
	status := simulator.MachineStatus{BootID: strconv.Itoa(m.Boots())}
	connection, err := net.Dial("unix", m.disk+"/run/machine-config-daemon.sock")
	if err != nil {
		return status
	}
	defer func() { _ = connection.Close() }()
	if connection.SetDeadline(time.Now().Add(time.Second)) == nil {
		id, _ := io.ReadAll(connection) // A daemon that does not answer does not act.
		status.DaemonID = string(id)
	}
	return status
}

// Logs returns the end of the node's console, of what systemd and Perch's units have said in all boots, and of the whole journal.
func (m *Machine) Logs() (logs string) {
	journal := []string{"journalctl", "--directory", m.disk + "/var/log/journal", "--no-hostname"}
	for _, command := range [][]string{
		{"tail", m.console()},
		slices.Concat(journal, []string{"--lines=80", "_PID=1", "+", "_COMM=perch"}),
		slices.Concat(journal, []string{"--lines=40"}),
	} {
		output, _ := exec.Command(command[0], command[1:]...).CombinedOutput() // The output says what failed.
		logs += fmt.Sprintf("$ %s\n%s", strings.Join(command, " "), output)
	}
	return logs
}

// Remove cuts the power, and frees the memory that the disk takes.
func (m *Machine) Remove() error {
	m.CutPower()
	return os.RemoveAll(filepath.Dir(m.disk))
}
