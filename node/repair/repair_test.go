package repair_test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/node/host/hosttest"
	"nodeperch.dev/perch/node/repair"
	"nodeperch.dev/perch/render/mco"
)

type files = map[string]string

const (
	good = "rendered-worker-good"
	bad  = "rendered-perch-worker-bad"
	unit = mco.UnitDir + "a.service"
)

// removal is the way back from a config that wrote "bad" to a path.
func removal(path string) mco.PathChange {
	return mco.PathChange{Path: path, Before: new(mco.FileEntry([]byte("bad"), 0o644))}
}

// run repairs twice, since a pod may be run again, and returns the disk without the daemon's currentconfig.
func run(t *testing.T, node *hosttest.Node, current string, request repair.Request) files {
	t.Helper()
	node.Write(files{mco.CurrentConfigFile: hosttest.Config(current)})
	request.To = good
	done, err := repair.Run(t.Context(), node.Host, request)
	node.Must(err)
	commands := node.Commands
	_, err = repair.Run(t.Context(), node.Host, request)
	node.Must(err)
	if node.Commands = commands; strings.Contains(done, "bad") {
		t.Errorf("the message quotes a file: %s", done)
	}
	disk := node.Files()
	delete(disk, mco.CurrentConfigFile)
	return disk
}

func TestLeftovers(t *testing.T) {
	mask := &mco.DiskEntry{Mask: true}
	for name, test := range map[string]struct {
		change      mco.PathChange
		interrupted bool
		disk, want  files
	}{
		"a new file":                      {removal("/etc/a"), true, files{"/etc/a": "bad", mco.NoOriginalFile("/etc/a"): ""}, files{}},
		"a file of the OS":                {removal("/etc/a"), true, files{"/etc/a": "bad", mco.OriginalFile("/etc/a"): "stock"}, files{"/etc/a": "stock"}},
		"a file that was never written":   {removal("/etc/a"), true, files{"/etc/a": "stock"}, files{"/etc/a": "stock"}},
		"an equal file of the node's own": {removal("/etc/a"), true, files{"/etc/a": "bad"}, files{"/etc/a": "bad"}},
		"a node that was installed with it": {
			removal("/etc/a"), false, files{"/etc/a": "bad", "/usr/etc/a": "stock"}, files{"/etc/a": "stock", "/usr/etc/a": "stock"},
		},
		"the OS ships the same":    {removal("/etc/a"), false, files{"/etc/a": "bad", "/usr/etc/a": "bad"}, files{"/etc/a": "bad", "/usr/etc/a": "bad"}},
		"a unit":                   {removal(unit), true, files{unit: "bad"}, files{}},
		"a mask":                   {mco.PathChange{Path: unit, Before: mask, Stale: true}, false, files{unit: "-> /dev/null"}, files{}},
		"a mask that was replaced": {mco.PathChange{Path: unit, Before: removal(unit).Before, After: mask}, true, files{unit: "bad"}, files{unit: "-> /dev/null"}},
		"a file behind a link": {
			removal("/var/app/a"), false, files{"/var/app": "-> /etc", "/etc/a": "bad"}, files{"/var/app": "-> /etc", "/etc/a": "bad"},
		},
	} {
		request := repair.Request{Action: v1alpha1.ActionRepair, Interrupted: test.interrupted, Changes: []mco.DiskChange{{Files: []mco.PathChange{test.change}}}}
		if diff := cmp.Diff(test.want, run(t, hosttest.New(t, test.disk), good, request)); diff != "" {
			t.Errorf("%s:\n%s", name, diff)
		}
	}
}

func TestUnits(t *testing.T) {
	ofUnit := mco.DiskChange{Files: []mco.PathChange{removal(unit)}, Units: []mco.UnitChange{{Name: "a.service"}}}
	for name, test := range map[string]struct {
		change      mco.DiskChange
		interrupted bool
		state       string
		want        []string
	}{
		"a unit of the failed config":      {ofUnit, true, "not-found inactive", []string{"disable a.service", "preset a.service", "daemon-reload"}},
		"the node has booted with it":      {ofUnit, true, "not-found active", []string{"disable a.service", "preset a.service", "daemon-reload", "stop a.service"}},
		"it replaced a unit of the OS":     {ofUnit, false, "loaded active", []string{"disable a.service", "preset a.service", "daemon-reload", "reset-failed a.service", "restart a.service"}},
		"the replacement was never in use": {ofUnit, true, "loaded active", []string{"disable a.service", "preset a.service", "daemon-reload"}},
		"a restart has failed":             {mco.DiskChange{Services: []string{"b.service"}}, true, "loaded failed", []string{"reset-failed b.service", "restart b.service"}},
		"a service has died on the side":   {mco.DiskChange{}, false, "loaded failed", []string{"reset-failed running.service", "restart running.service"}},
		"the boot wanted a masked unit":    {mco.DiskChange{Files: ofUnit.Files, Units: ofUnit.Units, Reboots: true}, false, "loaded inactive", []string{"disable a.service", "preset a.service", "daemon-reload", "is-active b.target", "reset-failed a.service", "restart a.service"}},
		"a unit that only files belong to": {mco.DiskChange{Units: []mco.UnitChange{{Name: "a.service", OnlyFiles: true}}}, true, "loaded active", []string{"daemon-reload"}},
		"the daemon has restarted it":      {mco.DiskChange{Services: []string{"b.service"}}, false, "loaded active", nil},
	} {
		node := hosttest.New(t, files{unit: "bad"})
		load, active, _ := strings.Cut(test.state, " ")
		node.Answer = func(string) (string, error) {
			return "LoadState=" + load + "\nActiveState=" + active + "\nWantedBy=b.target\n", nil
		}
		request := repair.Request{Action: v1alpha1.ActionRepair, Interrupted: test.interrupted, Changes: []mco.DiskChange{test.change}}
		if strings.Contains(name, "on the side") {
			request.Running = []string{"running.service"}
		}
		run(t, node, good, request)
		var got []string
		for _, command := range node.Commands {
			if words := slices.DeleteFunc(strings.Fields(command)[1:], func(word string) bool { return word[0] == '-' }); words[0] != "show" {
				got = append(got, strings.Join(words, " "))
			}
		}
		if diff := cmp.Diff(test.want, got); diff != "" {
			t.Errorf("%s:\n%s", name, diff)
		}
	}
}

func TestForce(t *testing.T) {
	stale := removal(unit)
	stale.Stale = true
	request := repair.Request{Action: v1alpha1.ActionForce, Changes: []mco.DiskChange{{Files: []mco.PathChange{removal("/etc/a"), stale}}}}
	// A daemon that wrote the failed config in full removes /etc/a itself.
	for current, want := range map[string][]string{good: {mco.ForceFile}, bad: {"/etc/a", mco.ForceFile}} {
		node := hosttest.New(t, files{"/etc/a": "bad", unit: "bad", "/run/other": ""})
		disk := run(t, node, current, request)
		delete(disk, "/run/other")
		if got := slices.Sorted(maps.Keys(disk)); !slices.Equal(got, want) {
			t.Errorf("with %s on the disk, got %v", current, got)
		}
		if _, left := run(t, node, good, repair.Request{Action: v1alpha1.ActionRepair})[mco.ForceFile]; left {
			t.Error("a force file that the daemon did not need is left")
		}
	}
	if disk := run(t, hosttest.New(t, files{mco.ForceFile: ""}), good, repair.Request{Action: v1alpha1.ActionRepair}); len(disk) != 1 {
		t.Error("a person's force file was removed")
	}
}

func TestADaemonThatCanRecoverIsNotForced(t *testing.T) {
	const rescue = mco.SelfRescueDir + "/state.json"
	for name, test := range map[string]struct {
		disk    files
		refused string
		forced  bool
	}{
		"the node is restoring itself":          {files{mco.CurrentConfigFile: hosttest.Config(bad), rescue: `{"fired": true}`}, bad, false},
		"the error is from before the rescue":   {files{mco.CurrentConfigFile: hosttest.Config(good)}, bad, false},
		"the node is only armed":                {files{mco.CurrentConfigFile: hosttest.Config(bad), rescue: `{}`}, bad, true},
		"the rescue has left kernel arguments":  {files{mco.CurrentConfigFile: hosttest.Config(bad)}, bad, true},
		"the daemon refuses what was restored":  {files{mco.CurrentConfigFile: hosttest.Config(good)}, good, true},
		"the disk has another pool's same copy": {files{mco.CurrentConfigFile: hosttest.Config("rendered-worker-bad")}, bad, true},
	} {
		node := hosttest.New(t, test.disk)
		node.Write(files{"/run/other": ""})
		_, err := repair.Run(t.Context(), node.Host, repair.Request{Action: v1alpha1.ActionForce, To: good, Refused: test.refused})
		if _, forced := node.Files()[mco.ForceFile]; forced != test.forced || (err == nil) != test.forced {
			t.Errorf("%s: forced is %t, with the error %v", name, forced, err)
		}
	}
}

func TestNothingIsRemovedWhileTheDiskHasAnotherConfig(t *testing.T) {
	node := hosttest.New(t, files{unit: "bad", mco.CurrentConfigFile: hosttest.Config(bad)})
	_, err := repair.Run(t.Context(), node.Host, repair.Request{Action: v1alpha1.ActionRepair, To: good, Changes: []mco.DiskChange{{Files: []mco.PathChange{removal(unit)}}}})
	if err == nil || node.Files()[unit] != "bad" {
		t.Errorf("got %v and %v", err, node.Files())
	}
}
