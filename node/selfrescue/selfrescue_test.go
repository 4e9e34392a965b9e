package selfrescue_test

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clocktesting "k8s.io/utils/clock/testing"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/node/host/hosttest"
	"nodeperch.dev/perch/node/selfrescue"
	"nodeperch.dev/perch/render/mco"
)

type files = map[string]string

const (
	good, bad = "rendered-worker-good", "rendered-worker-bad"
	bootID    = "/proc/sys/kernel/random/boot_id"
	timeout   = 10 * time.Minute
)

// machine is an armed node. The change cuts its network for as long as it has booted with /etc/cut.
type machine struct {
	*hosttest.Node
	t       *testing.T
	clock   *clocktesting.FakeClock
	watcher *selfrescue.Watcher
	before  files

	annotations       map[string]string
	cut, outage       bool
	booted, arguments []string
	reboots           int
	// powerCut, if set, is asked before each command whether the power fails.
	powerCut func(command string) bool
}

var errPowerCut = errors.New("the power has failed")

func newMachine(t *testing.T) *machine {
	m := &machine{
		t: t, clock: clocktesting.NewFakeClock(time.Time{}.Add(time.Hour)), arguments: []string{"rw", "hugepagesz=1G", "hugepages=4", "nosmt"},
		annotations: map[string]string{machineconfig.CurrentConfig: good, machineconfig.DesiredConfig: bad},
		Node: hosttest.New(t, files{
			"/etc/changed": "old", "/etc/removed": "old", mco.NoOriginalFile("/etc/removed"): "", "/var/lib/other": "", "/usr/bin/env": "", bootID: "0",
			mco.UnitDir + "a.target.wants/other.service": "-> /usr/lib/other.service", mco.CurrentConfigFile: hosttest.Config(good),
		}),
	}
	m.Must(os.Chtimes(filepath.Join(m.Root, mco.CurrentConfigFile), time.Unix(1, 0), time.Unix(1, 0)))
	m.before, m.booted, m.Answer = m.Files(), m.arguments, m.answer
	m.Must(selfrescue.Run(t.Context(), m.Host, selfrescue.Request{
		Action: v1alpha1.ActionArm, From: good, To: bad, Timeout: timeout,
		Change: mco.DiskChange{
			Files: []mco.PathChange{{Path: "/etc/changed"}, {Path: "/etc/cut"}, {Path: "/etc/removed"}}, Units: []mco.UnitChange{{Name: "cut.service"}}, KernelArguments: true,
		},
	}, os.DevNull))
	m.startUnit()
	return m
}

func (m *machine) startUnit() {
	m.watcher = &selfrescue.Watcher{Host: m.Host, API: m, Clock: m.clock, Log: slog.New(slog.DiscardHandler)}
}

func (m *machine) answer(command string) (string, error) {
	if m.powerCut != nil && m.powerCut(command) {
		panic(errPowerCut)
	}
	if command == "systemctl reboot" {
		m.reboots++
		m.boot()
	}
	for _, word := range strings.Fields(command) {
		if argument, ok := strings.CutPrefix(word, "--append="); ok {
			m.arguments = append(slices.Clone(m.arguments), argument)
		} else if i := slices.Index(m.arguments, strings.TrimPrefix(word, "--delete-if-present=")); i >= 0 {
			m.arguments = slices.Delete(slices.Clone(m.arguments), i, i+1)
		}
	}
	return strings.Join(m.arguments, " "), nil
}

func (m *machine) boot() {
	disk := m.Files()
	_, m.cut = disk["/etc/cut"]
	m.Write(files{bootID: disk[bootID] + "0"})
	m.booted = m.arguments
	m.startUnit()
}

func (m *machine) Get(context.Context, string) (*corev1.Node, error) {
	if m.cut || m.outage {
		return nil, errors.New("no route")
	}
	return &corev1.Node{ObjectMeta: metav1.ObjectMeta{Annotations: maps.Clone(m.annotations)}}, nil
}

func (m *machine) Annotate(_ context.Context, _ *corev1.Node, annotations map[string]string) error {
	maps.Copy(m.annotations, annotations)
	return nil
}

// update does what the daemon does.
func (m *machine) update() {
	m.Write(files{
		"/etc/changed": "new", "/etc/cut": "new", mco.NoOriginalFile("/etc/cut"): "", mco.CurrentConfigFile: hosttest.Config(bad),
		mco.UnitDir + "a.target.wants/cut.service": "-> " + mco.UnitDir + "cut.service",
	})
	m.Must(errors.Join(m.Put("/etc/removed", nil), m.Put(mco.NoOriginalFile("/etc/removed"), nil)))
	m.arguments = []string{"rw", "hugepagesz=1G", "hugepages=900", "nosmt"}
	m.boot()
}

// pass lets time go by, with a step of the unit each minute.
func (m *machine) pass(length time.Duration) {
	for range length / time.Minute {
		m.step()
		m.clock.Step(time.Minute)
	}
}

func (m *machine) step() {
	defer func() {
		cause := recover()
		if err, _ := cause.(error); errors.Is(err, errPowerCut) {
			m.arguments, m.powerCut = m.booted, nil // A staged deployment is lost.
			m.boot()
		} else if cause != nil {
			panic(cause)
		}
	}()
	_, err := m.watcher.Step(m.t.Context())
	m.Must(err)
}

func (m *machine) isArmed() bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(m.Files())), func(path string) bool { return strings.Contains(path, "perch") })
}

func (m *machine) expectRestored() {
	m.t.Helper()
	m.Write(files{bootID: "0"})
	if diff := cmp.Diff(m.before, m.Files()); diff != "" {
		m.t.Errorf("the disk differs:\n%s", diff)
	}
	if want := []string{"rw", "hugepagesz=1G", "hugepages=4", "nosmt"}; m.reboots != 1 || !slices.Equal(m.booted, want) {
		m.t.Errorf("it has rebooted %d times, and runs with %v", m.reboots, m.booted)
	}
}

func TestACutNodeRestoresItselfAndRefusesTheChange(t *testing.T) {
	m := newMachine(t)
	m.update()
	if m.pass(timeout); m.reboots > 0 {
		t.Fatal("it rebooted before its timeout")
	}
	m.pass(time.Hour)
	m.expectRestored()
	if m.annotations[machineconfig.DesiredConfig] != good || m.annotations[v1alpha1.SelfRescuedAnnotation] != bad {
		t.Errorf("the Node has %v", m.annotations)
	}
}

func TestTheTimeoutCountsAcrossBoots(t *testing.T) {
	m := newMachine(t)
	m.update()
	for range 5 {
		m.pass(timeout / 2)
		m.boot()
	}
	m.expectRestored()
}

func TestTheDaemonGetsTheDiskBackOnlyOnceTheNodeNoLongerAsksForTheChange(t *testing.T) {
	m := newMachine(t)
	m.outage = true
	m.update()
	m.pass(10 * timeout)
	if got := m.Files()[mco.CurrentConfigFile]; got != hosttest.Config(bad) || m.reboots != 1 {
		t.Errorf("after %d reboots, currentconfig is %s", m.reboots, got)
	}
	if selfrescue.Run(t.Context(), m.Host, selfrescue.Request{Action: v1alpha1.ActionDisarm}, "") == nil {
		t.Error("a restore was disarmed half way")
	}
	m.outage, m.annotations[machineconfig.DesiredConfig] = false, "rendered-worker-newer"
	m.pass(time.Minute)
	if m.expectRestored(); m.annotations[machineconfig.DesiredConfig] != "rendered-worker-newer" {
		t.Errorf("it overruled Perch: %v", m.annotations)
	}
}

func TestAPowerCutDuringTheRestore(t *testing.T) {
	for _, command := range []string{"rpm-ostree kargs", "rpm-ostree kargs --", "systemctl reboot"} {
		m := newMachine(t)
		m.update()
		m.powerCut = func(running string) bool { return strings.HasPrefix(running, command) }
		m.pass(3 * timeout)
		if m.expectRestored(); m.powerCut != nil {
			t.Errorf("%s never ran", command)
		}
	}
}

func TestKernelArgumentsThatDoNotStickCauseNoBootLoop(t *testing.T) {
	m := newMachine(t)
	m.update()
	m.Answer = func(command string) (string, error) {
		_, err := m.answer(command)
		return "rw hugepages=900", err
	}
	if m.pass(10 * timeout); m.reboots != 2 || m.isArmed() || m.Files()[mco.CurrentConfigFile] != hosttest.Config(bad) {
		t.Errorf("it has rebooted %d times", m.reboots)
	}
}

// The daemon puts the files back when it cannot report a change that needs no reboot, but the firewall rule stays loaded.
func TestACutWithoutAReboot(t *testing.T) {
	m := newMachine(t)
	m.Write(files{mco.CurrentConfigFile: hosttest.Config(good)})
	m.cut = true
	m.pass(2 * timeout)
	m.expectRestored()
}

func TestNoHealthyNodeReboots(t *testing.T) {
	for name, test := range map[string]struct {
		story func(*machine)
		armed bool
	}{
		"a slow drain, in an outage": {func(m *machine) { m.outage = true }, true},
		"Perch and the MCO's controllers are down": {func(m *machine) {
			m.update()
			m.cut, m.annotations[machineconfig.DesiredDrain] = false, "uncordon-"+bad
		}, false},
		"an outage after the node is back": {func(m *machine) {
			m.update()
			m.cut, m.annotations[machineconfig.CurrentConfig] = false, bad
			m.pass(time.Minute)
			m.outage = true
		}, false},
		"the node has gone on to another config": {func(m *machine) { m.Write(files{mco.CurrentConfigFile: hosttest.Config("rendered-worker-newer")}) }, false},
		"Perch has disarmed it": {func(m *machine) {
			m.Must(selfrescue.Run(t.Context(), m.Host, selfrescue.Request{Action: v1alpha1.ActionDisarm}, ""))
			m.update()
		}, false},
	} {
		m := newMachine(t)
		test.story(m)
		if m.pass(10 * timeout); m.reboots > 0 || m.isArmed() != test.armed {
			t.Errorf("%s: it has rebooted %d times, and armed is %t", name, m.reboots, m.isArmed())
		}
	}
}

func TestOnlyRootReadsTheBackup(t *testing.T) {
	if info, err := os.Stat(filepath.Join(newMachine(t).Root, mco.SelfRescueDir)); err != nil || info.Mode().Perm() != 0o700 {
		t.Errorf("got %v, %v", info, err)
	}
}
