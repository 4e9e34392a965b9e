//go:build linux

package machine

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/prometheus/procfs"
	"k8s.io/apimachinery/pkg/util/wait"
)

// isolatedVariable is set for the process that Isolate starts.
const isolatedVariable = "PERCH_ISOLATED"

// Isolated reports whether this is the process that Isolate started.
func Isolated() bool { return os.Getpid() == 1 && os.Getenv(isolatedVariable) != "" }

// Isolate runs this program again, as the first process of new network, mount, PID and cgroup namespaces, and returns its exit
// code. The program can reach no other host, and its processes and mounts end with it.
func Isolate() (code int, err error) {
	parent, err := ownCgroup()
	if err != nil {
		return 0, err
	}
	path, err := os.MkdirTemp(parent, "perch-nodes-")
	if err != nil {
		return 0, fmt.Errorf("booting nodes needs a cgroup2 hierarchy that is writable: %w", err)
	}
	defer func() { err = errors.Join(err, removeCgroup(path)) }()
	cgroup, err := os.Open(path)
	if err != nil {
		return 0, err
	}
	defer func() { _ = cgroup.Close() }()

	// The kernel sends Pdeathsig when the thread that started the child ends.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	child := exec.CommandContext(ctx, os.Args[0], os.Args[1:]...)
	child.Env, child.Stdout, child.Stderr = append(os.Environ(), isolatedVariable+"=1"), os.Stdout, os.Stderr
	child.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags: syscall.CLONE_NEWPID | syscall.CLONE_NEWNET, Unshareflags: syscall.CLONE_NEWNS | syscall.CLONE_NEWCGROUP,
		UseCgroupFD: true, CgroupFD: int(cgroup.Fd()), Pdeathsig: syscall.SIGKILL,
	}
	if err := child.Run(); child.ProcessState == nil {
		return 0, fmt.Errorf("booting nodes needs the right to make namespaces, which a container has only if it is privileged: %w", err)
	}
	return child.ProcessState.ExitCode(), nil
}

// ownCgroup returns the folder of this process's cgroup in the cgroup2 hierarchy.
func ownCgroup() (string, error) {
	mounts, errMounts := procfs.GetMounts()
	cgroups, errCgroups := os.ReadFile("/proc/self/cgroup")
	if err := errors.Join(errMounts, errCgroups); err != nil {
		return "", err
	}
	at := slices.IndexFunc(mounts, func(mount *procfs.MountInfo) bool { return mount.FSType == "cgroup2" })
	_, own, found := strings.Cut("\n"+string(cgroups), "\n0::")
	if at < 0 || !found {
		return "", errors.New("booting nodes needs cgroup2, which is not mounted")
	}
	return filepath.Join(mounts[at].MountPoint, strings.TrimSpace(own)), nil
}

// removeCgroup waits until the last process of a cgroup has ended, and removes the cgroup with those below it.
func removeCgroup(path string) error {
	err := wait.PollUntilContextTimeout(context.Background(), 10*time.Millisecond, time.Minute, true, func(context.Context) (bool, error) {
		events, err := os.ReadFile(filepath.Join(path, "cgroup.events"))
		return strings.Contains(string(events), "populated 0"), err
	})
	if err != nil {
		return fmt.Errorf("waiting for the processes in %s to end: %w", path, err)
	}
	return runAll(context.Background(), []string{"find", path, "-type", "d", "-delete"})
}
