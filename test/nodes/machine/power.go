//go:build linux

package machine

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"

	"k8s.io/utils/ptr"
)

const (
	cgroups = "/sys/fs/cgroup"
	// rebootSignal is SIGRTMIN+5, which systemd takes for `systemctl reboot`. That command may be killed before it can answer.
	rebootSignal = syscall.Signal(39)
	// rebootCode is the exit code of systemd-nspawn for a container that reboots.
	rebootCode = 133
	// usersPerNode is the size of the range of this machine's user IDs that one node gets, far above those of people.
	usersPerNode = 1 << 16
	firstUser    = 1 << 30
)

func (m *Machine) cgroup() string  { return filepath.Join(cgroups, m.id()) }
func (m *Machine) console() string { return filepath.Join(m.disk, "../console") }

// Boot implements simulator.Machine. It turns the power on, or asks a running node to reboot.
func (m *Machine) Boot(context.Context) error {
	m.lock.Lock()
	defer m.lock.Unlock()
	if m.powerOff != nil {
		pid, err := m.systemd()
		if err != nil {
			return err
		}
		return syscall.Kill(pid, rebootSignal)
	}
	console, err := os.OpenFile(m.console(), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644)
	if err != nil {
		return err
	}
	power, cut := context.WithCancel(context.Background())
	off := make(chan struct{})
	m.powerOff = func() { cut(); <-off }
	go func() {
		defer close(off)
		defer func() { _ = console.Close() }()
		var exit *exec.ExitError
		err := m.bootOnce(power, console)
		for errors.As(err, &exit) && exit.ExitCode() == rebootCode {
			err = m.bootOnce(power, console)
		}
		if power.Err() == nil {
			m.failure.Store(new(errors.Join(fmt.Errorf("%s has shut down by itself", m.Name), err)))
		}
	}()
	return nil
}

// CutPower ends all of the node's processes at once. The node stays off until Boot. Unlike a real disk, this one
// keeps the writes that were not synced.
func (m *Machine) CutPower() {
	m.lock.Lock()
	defer m.lock.Unlock()
	if m.powerOff != nil {
		m.powerOff()
		m.powerOff = nil
	}
}

// Err says why the machine is off although it has power, or is nil.
func (m *Machine) Err() error { return ptr.Deref(m.failure.Load(), nil) }

// bootOnce returns when the node has shut down, or has lost its power.
func (m *Machine) bootOnce(power context.Context, console *os.File) (err error) {
	run := m.disk + "/run"
	if err := errors.Join(os.RemoveAll(run), os.Mkdir(run, 0o755), os.Mkdir(m.cgroup(), 0o755)); err != nil {
		return err
	}
	cgroup, err := os.Open(m.cgroup())
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, cgroup.Close(), removeCgroup(m.cgroup())) }()

	// The name is that of the network device too, and the kernel may not yet have removed that of the last boot.
	name := fmt.Sprintf("%s-%d", m.id(), m.boots.Add(1))
	nspawn := exec.CommandContext(power, "systemd-nspawn", "--boot", "--quiet", "--console=pipe",
		"--machine="+name, "--hostname="+m.Name, "--network-bridge="+bridge,
		"--directory="+m.disk, "--bind-ro="+m.disk+"/usr:/usr",
		// The simulated daemon looks for the force file in Root, so /run is a folder of the disk.
		"--bind="+strings.Replace(run, scratch, uncovered, 1)+":/run:idmap", "--tmpfs=/run/host",
		fmt.Sprintf("--private-users=%d:%d", firstUser+m.number*usersPerNode, usersPerNode), "--private-users-ownership=map",
		// Units such as systemd-modules-load.service skip themselves when they lack these.
		"--drop-capability=CAP_SYS_MODULE,CAP_SYS_TIME,CAP_AUDIT_CONTROL",
		// runc needs these calls, and the kernel lets it mount a sysfs only where a whole one is already mounted.
		"--system-call-filter=@keyring bpf", "--bind="+sysfs+":/run/sysfs",
		// systemd-nspawn needs no service of this machine, and shares none of its settings with the node.
		"--register=no", "--keep-unit", "--settings=no", "--link-journal=no", "--resolv-conf=off", "--timezone=off",
	)
	nspawn.Env = []string{"PATH=/usr/sbin:/usr/bin", "SYSTEMD_NSPAWN_UNIFIED_HIERARCHY=1"}
	nspawn.Stdout, nspawn.Stderr = console, console
	nspawn.SysProcAttr = &syscall.SysProcAttr{UseCgroupFD: true, CgroupFD: int(cgroup.Fd())}
	nspawn.Cancel = func() error { return os.WriteFile(m.cgroup()+"/cgroup.kill", []byte("1"), 0) }
	return nspawn.Run()
}
