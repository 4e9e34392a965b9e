package probe_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"nodeperch.dev/perch/internal/installed"
	"nodeperch.dev/perch/node/host"
	"nodeperch.dev/perch/node/probe"
)

// The tests in this file read the running kernel and a real systemd, and skip where the machine does not allow that.

const isolatedVariable = "PERCH_TEST_ISOLATED"

// isolated runs the test again as process 1 of new namespaces, where /proc is its own
// and /run is empty, so that it cannot reach the machine's systemd. It returns true there.
func isolated(t *testing.T, attributes syscall.SysProcAttr) bool {
	t.Helper()
	if os.Getenv(isolatedVariable) != "" && os.Getpid() == 1 {
		must(t, syscall.Mount("", "/", "", syscall.MS_REC|syscall.MS_PRIVATE, ""))
		if err := errors.Join(syscall.Mount("proc", "/proc", "proc", 0, ""), syscall.Mount("tmpfs", "/run", "tmpfs", 0, "")); err != nil {
			t.Skipf("cannot mount: %v", err)
		}
		return true
	}
	var output strings.Builder
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.v", "-test.run=^"+t.Name()+"$")
	attributes.Cloneflags = syscall.CLONE_NEWNS | syscall.CLONE_NEWPID | syscall.CLONE_NEWNET | syscall.CLONE_NEWIPC
	child.Env, child.SysProcAttr, child.Stdout, child.Stderr = append(os.Environ(), isolatedVariable+"=1"), &attributes, &output, &output
	if err := child.Start(); err != nil {
		t.Skipf("cannot create namespaces, which takes root: %v", err)
	}
	if err := child.Wait(); err != nil {
		t.Fatalf("%v\n%s", err, &output)
	}
	if !strings.Contains(output.String(), "--- PASS") {
		t.Skip(output.String())
	}
	return false
}

func withoutSystemd(root string) probe.Host {
	h := probe.NewHost(host.New(root))
	h.Units = func(context.Context) (unitStates, error) { return unitStates{}, nil }
	return h
}

func TestRealProc(t *testing.T) {
	line, err := os.ReadFile("/proc/cmdline")
	modules, _ := os.ReadDir("/sys/module")
	if err != nil || len(strings.Fields(string(line))) == 0 || len(modules) == 0 {
		t.Skip("the kernel shows no command line or no modules")
	}
	argument, _, _ := strings.Cut(strings.Fields(string(line))[0], "=")
	expectChecks(t, withoutSystemd("/"), map[string]string{
		"sysctl: {name: kernel.ostype, value: Linux}":        "Pass",
		"sysctl: {name: kernel.ostype, value: Hurd}":         `Fail: kernel.ostype is "Linux", not "Hurd"`,
		fmt.Sprintf("kernelArgument: {name: %q}", argument):  "Pass",
		"kernelArgument: {name: perch.nothing}":              "Fail",
		fmt.Sprintf("module: {name: %q}", modules[0].Name()): "Pass",
		"module: {name: perch_nothing}":                      "Fail",
	})
}

func TestRealMountAndSysctl(t *testing.T) {
	if !isolated(t, syscall.SysProcAttr{}) {
		return
	}
	const dir = "/run/etcd data"
	must(t, os.Mkdir(dir, 0o755))
	expectChecks(t, withoutSystemd("/"), map[string]string{"mount: {path: /run/etcd data}": "Fail: /run/etcd data is not a mount point"})

	must(t, syscall.Mount("", dir, "tmpfs", syscall.MS_NOEXEC, "size=1m"))
	must(t, os.WriteFile("/proc/sys/net/ipv4/ip_local_port_range", []byte("20000 30000"), 0))
	// The pod sees the node like this: every mount once more, below another folder.
	must(t, errors.Join(os.Mkdir("/run/host", 0o755), syscall.Mount("/", "/run/host", "", syscall.MS_BIND|syscall.MS_REC, "")))
	expectChecks(t, withoutSystemd("/run/host"), map[string]string{
		"mount: {path: /run/etcd data, type: tmpfs, options: [rw, noexec, size=1024k]}": "Pass",
		"mount: {path: /run/etcd data, options: [nosuid]}":                              "Fail: /run/etcd data is mounted without nosuid",
		"mount: {path: /run/etcd data, type: xfs}":                                      "Fail: /run/etcd data is of type tmpfs, not xfs",
		"sysctl: {name: net.ipv4.ip_local_port_range, value: 20000 30000}":              "Pass",
	})
}

func TestRealExtendedAttribute(t *testing.T) {
	n := newNode(t, nil)
	n.write("/var/lib/etcd/member", "", 0o600)
	const label = "system_u:object_r:container_var_lib_t:s0"
	if err := syscall.Setxattr(filepath.Join(n.Root, "/var/lib/etcd"), "security.selinux", []byte(label+"\x00"), 0); err != nil {
		t.Skipf("cannot set a label, which takes root: %v", err)
	}
	expectChecks(t, n.Host, map[string]string{
		"selinux: {path: /var/lib/etcd, label: container_var_lib_t}": "Pass",
		"selinux: {path: /var/lib/etcd, label: '" + label + "'}":     "Pass",
		"selinux: {path: /var/lib/etcd, label: var_lib_t}":           "Fail: /var/lib/etcd is labelled " + label + ", not var_lib_t",
		"selinux: {path: /var/lib/etcd/member, label: var_lib_t}":    "Fail: /var/lib/etcd/member ",
		"selinux: {path: /var/lib/none, label: var_lib_t}":           "Fail: /var/lib/none is missing",
	})
}

func TestRealSystemd(t *testing.T) {
	installed.Need(t, "/lib/systemd/systemd", "/usr/bin/dbus-daemon", "unshare", "mount")
	var attributes syscall.SysProcAttr
	if os.Getenv(isolatedVariable) == "" {
		attributes = syscall.SysProcAttr{UseCgroupFD: true, CgroupFD: newCgroup(t)}
	}
	if !isolated(t, attributes) {
		return
	}
	startSystemd(t, map[string]string{
		"running.service":  "ExecStart=/bin/sleep infinity",
		"done.service":     "Type=oneshot\nExecStart=/bin/true",
		"broken.service":   "Type=oneshot\nExecStart=/bin/false",
		"invalid.service":  "ExecStrat=/bin/true",
		"slow.service":     "Type=oneshot\nExecStart=/bin/sleep infinity",
		"crashing.service": "ExecStart=/bin/false\nRestart=always\nRestartSec=1h",
		"repeated.service": "ExecStart=/bin/true\nRestart=always\nRestartSec=1h",
	})

	// A user manager has no journal here, so the one entry of the repeated task is given.
	host := probe.NewHost(host.Host{Root: "/", Run: func(_ context.Context, _ string, args ...string) (string, error) {
		if slices.Contains(args, "UNIT=repeated.service") {
			return "repeated.service: Deactivated successfully.\n", nil
		}
		return "", nil
	}})
	want := map[string]probe.UnitState{
		"running.service": probe.Active, "done.service": probe.Inactive, "broken.service": probe.Failed, "invalid.service": probe.Failed,
		"slow.service": probe.Starting, "crashing.service": probe.Restarting, "repeated.service": probe.Inactive,
	}
	for deadline := time.Now().Add(2 * time.Minute); ; time.Sleep(50 * time.Millisecond) {
		all, err := host.Units(t.Context())
		got := map[string]probe.UnitState{}
		for name := range want {
			got[name] = all[name].State
		}
		if diff := cmp.Diff(want, got); diff == "" {
			break
		} else if time.Now().After(deadline) {
			t.Fatal(err, diff)
		}
	}
	report := run(t, host, probe.Request{})
	if !slices.Equal(report.Baseline.FailedUnits, []string{"broken.service", "crashing.service", "invalid.service"}) ||
		!maps.Equal(report.Crashes.Units, map[string]int32{"crashing.service": 1}) {
		t.Errorf("the baseline is %+v", report)
	}
	expectChecks(t, host, map[string]string{
		"unit: {name: running.service}":               "Pass",
		"unit: {name: broken.service, mayFail: true}": "Pass",
		"unit: {name: broken.service}":                "Fail: broken.service has failed",
		"unit: {name: unknown.service}":               "Fail: unknown.service is not active",
		"unit: {name: crashing.service}":              "Inconclusive: crashing.service is still starting",
	})
}

// newCgroup returns a descriptor of an empty cgroup below the test's own, for systemd to take over.
func newCgroup(t *testing.T) int {
	t.Helper()
	membership, _ := os.ReadFile("/proc/self/cgroup")
	_, own, _ := strings.Cut(string(membership), "0::")
	for _, root := range []string{"/sys/fs/cgroup", "/sys/fs/cgroup/unified"} {
		parent := filepath.Join(root, strings.TrimSpace(own))
		if _, err := os.Stat(filepath.Join(parent, "cgroup.controllers")); err != nil {
			continue
		}
		dir, err := os.MkdirTemp(parent, "perch-test-")
		if err != nil {
			t.Skipf("cannot create a cgroup, which takes root: %v", err)
		}
		opened, err := os.Open(dir)
		must(t, err)
		t.Cleanup(func() { must(t, errors.Join(opened.Close(), removeCgroup(dir))) })
		return int(opened.Fd())
	}
	t.Skip("the machine has no cgroup v2")
	return 0
}

func removeCgroup(dir string) error {
	var dirs []string
	err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			dirs = append(dirs, path)
		}
		return err
	})
	for _, path := range slices.Backward(dirs) {
		err = errors.Join(err, os.Remove(path))
	}
	return err
}

// startSystemd starts a user manager with these services alone, and a bus where the probe expects the system's.
// Both end with the namespace.
func startSystemd(t *testing.T, services map[string]string) {
	t.Helper()
	const socket = "/run/dbus/system_bus_socket"
	n := node{probe.NewHost(host.New("/run")), t}
	wanted := "dbus.socket dbus.service"
	for name, body := range services {
		n.write("units/"+name, "[Unit]\nDefaultDependencies=no\n[Service]\n"+body+"\n", 0o644)
		wanted += " " + name
	}
	n.write("units/default.target", "[Unit]\nWants="+wanted+"\n", 0o644)
	n.write("units/dbus.socket", "[Unit]\nDefaultDependencies=no\n[Socket]\nListenStream="+socket+"\n", 0o644)
	n.write("units/dbus.service", "[Unit]\nDefaultDependencies=no\nAfter=dbus.socket\n[Service]\n"+
		"ExecStart=/usr/bin/dbus-daemon --session --address=systemd: --nofork --nopidfile --systemd-activation\n", 0o644)
	must(t, errors.Join(os.MkdirAll("/run/systemd/system", 0o755), os.Mkdir("/run/home", 0o700)))

	systemd := exec.CommandContext(t.Context(), "unshare", "--cgroup", "sh", "-c",
		"mount -t cgroup2 none /sys/fs/cgroup && exec /lib/systemd/systemd --user --log-target=console")
	systemd.Env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=/run/home", "XDG_RUNTIME_DIR=/run/home", "SYSTEMD_UNIT_PATH=/run/units",
		"SYSTEMD_GENERATOR_PATH=/run/none", "SYSTEMD_ENVIRONMENT_GENERATOR_PATH=/run/none", "DBUS_SESSION_BUS_ADDRESS=unix:path=" + socket,
	}
	systemd.Stderr = os.Stderr
	must(t, systemd.Start())
}
