package simulator_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	operatorv1 "github.com/openshift/api/operator/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/internal/sandbox/actor"
	"nodeperch.dev/perch/internal/sandbox/simulator"
	"nodeperch.dev/perch/render/release"
)

const (
	units         = "/etc/systemd/system/"
	wants         = units + "multi-user.target.wants/"
	records       = "/etc/machine-config-daemon/"
	currentConfig = records + "currentconfig"
	forceFile     = "/run/machine-config-daemon-force"
	appConf       = "/etc/app.conf"
)

// node is the one worker of a cluster with disks. Config A gives it app.conf, a service that needs "ok" in that
// file, a kernel argument, and a platform unit without contents. Config B adds what a test gives it.
type node struct {
	world
	a, b string
	// reasons holds each reason that the daemon has given, with the configs' names shortened to A and B.
	reasons []string
}

const worker = "worker-0"

func newNode(t *testing.T, minor int, changes ...client.Object) *node {
	n := &node{world: newWorld(t, simulator.Options{
		Dir: t.TempDir(), Topology: simulator.Topology{Masters: 1, Workers: 1}, Release: release.Release{Major: 4, Minor: minor},
	})}
	const needsOK = "/usr/bin/grep -q ok " + appConf
	platform := config("10-platform", `"systemd":{"units":[{"name":"chrony-wait.service"}]}`)
	platform.Spec.KernelArguments = []string{"nosmt"}
	n.create(platform, file("10-app", appConf, "ok"), unit("app.service", needsOK+"\nExecReload="+needsOK, "multi-user.target"))
	n.settle()
	n.a, n.b = n.stage(changes...)
	n.Client.OnWrite(func(change actor.Change) {
		before, after, ok := actor.As[*corev1.Node](change)
		if ok && before != nil && after.Annotations[machineconfig.Reason] != before.Annotations[machineconfig.Reason] && after.Annotations[machineconfig.Reason] != "" {
			n.reasons = append(n.reasons, strings.NewReplacer(n.a, "A", n.b, "B").Replace(after.Annotations[machineconfig.Reason]))
		}
	})
	return n
}

func unit(name, command, wantedBy string) *mcfgv1.MachineConfig {
	contents := fmt.Sprintf("[Service]\nExecStart=%s\n[Install]\nWantedBy=%s\n", command, wantedBy)
	return config("20-"+name, fmt.Sprintf(`"systemd":{"units":[{"name":%q,"enabled":true,"contents":%q}]}`, name, contents))
}

func (n *node) goTo(config string) {
	n.move(worker, config)
	n.settle()
}

// run is a person's command on the node. It returns what the program prints.
func (n *node) run(command string) string {
	words := strings.Fields(command)
	output, _ := n.Machine(worker).Run(n.t.Context(), words[0], words[1:]...)
	n.Touch(worker)
	return strings.TrimSpace(string(output))
}

func (n *node) edit(path, contents string) {
	n.must(os.WriteFile(filepath.Join(n.Root(worker), path), []byte(contents), 0o600))
	n.Touch(worker)
}

// present returns those of the paths that exist, as files or as links.
func (n *node) present(paths ...string) (found []string) {
	for _, path := range paths {
		if _, err := os.Lstat(filepath.Join(n.Root(worker), path)); err == nil {
			found = append(found, path)
		}
	}
	return found
}

// expectDone takes the reboots since the node got config A.
func (n *node) expectDone(when, config string, reboots int) {
	n.t.Helper()
	equal(n.t, when, n.state(worker), healthy(config, 1+reboots))
}

func (n *node) expectDegraded(when string) {
	n.t.Helper()
	equal(n.t, when, n.state(worker).State, machineconfig.Degraded)
}

func TestTheDaemonKeepsItsRecordsAndLinks(t *testing.T) {
	n := newNode(t, 22, file("50-ntp", "/etc/chrony.conf", "server a"), motd(), unit("new.service", "/usr/bin/true", "multi-user.target"))
	added := []string{records + "orig/etc/chrony.conf.mcdorig", records + "noorig/etc/motd.mcdnoorig", "/etc/motd", units + "new.service", wants + "new.service"}
	stock := n.file(worker, "/etc/chrony.conf")
	n.goTo(n.b)
	var stored mcfgv1.MachineConfig
	n.must(json.Unmarshal([]byte(n.file(worker, currentConfig)), &stored))
	equal(t, "currentconfig", stored.Name, n.b)
	equal(t, "paths on B", n.present(added...), added)
	equal(t, "the original", n.file(worker, added[0]), stock)
	equal(t, "the unit", n.run("systemctl is-active new.service"), "active")

	n.goTo(n.a)
	equal(t, "paths on A", n.present(added...), nil)
	equal(t, "the unit", n.run("systemctl is-active new.service"), "inactive")

	n.goTo(n.b)
	n.must(n.Join(t.Context(), simulator.NewNode{Name: "new"}))
	n.move("new", n.a)
	n.settle()
	equal(t, "the file of a node that was installed with B", []string{n.state("new").Config, n.file("new", "/etc/chrony.conf")}, []string{n.a, "server a"})
}

func TestAFailedUpdate(t *testing.T) {
	const (
		mismatch    = `unexpected on-disk state validating against A: content mismatch for file "/etc/app.conf"`
		noOwner     = `failed to retrieve file ownership for file "/etc/z": failed to retrieve UserID for username: nobody-here`
		notEnabled  = "Failed to enable unit, \"multi-user\" is not a valid unit name.\n"
		createdLink = "error enabling units: Created symlink " + wants + "a.service → " + units + "a.service.\n"
	)
	changed := func() client.Object { return file("50-app", appConf, "ok, and changed") }
	owner := func() client.Object {
		return config("60-owner", `"storage":{"files":[{"path":"/etc/z","user":{"name":"nobody-here"},"contents":{"source":"data:,z"}}]}`)
	}
	sound := func() client.Object { return unit("a.service", "/usr/bin/true", "multi-user.target") }
	bad := func() client.Object { return unit("bad.service", "/usr/bin/true", "multi-user") }
	for name, test := range map[string]struct {
		changes []client.Object
		reasons []string
		// stuck is set if only the force file frees the node. Reboots are those of the way there and back.
		stuck   bool
		reboots int
		left    []string
	}{
		"an unknown owner":                       {changes: []client.Object{motd(), owner()}, reasons: []string{noOwner}, left: []string{"/etc/motd"}},
		"an unknown owner, after a changed file": {changes: []client.Object{changed(), owner()}, reasons: []string{noOwner, mismatch}, stuck: true, reboots: 1},
		"a unit that cannot be enabled": {
			changes: []client.Object{motd(), sound(), bad()}, reasons: []string{createdLink + notEnabled},
			left: []string{"/etc/motd", units + "a.service", wants + "a.service", units + "bad.service"},
		},
		"a unit that cannot be enabled, after a changed file": {
			changes: []client.Object{changed(), bad()}, reasons: []string{"error enabling units: " + notEnabled, mismatch},
			stuck: true, reboots: 1, left: []string{units + "bad.service"},
		},
		"a unit that rewrites a file at boot": {
			changes: []client.Object{file("50-other", "/etc/other", "ok too"), unit("a.service", "/usr/bin/cp /etc/other "+appConf, "multi-user.target")},
			reasons: []string{strings.Replace(mismatch, " A", " B", 1)}, stuck: true, reboots: 2,
		},
		"a file in /run": {
			changes: []client.Object{file("50-run", "/run/x", "x")}, stuck: true, reboots: 2,
			reasons: []string{`unexpected on-disk state validating against B: could not stat file "/run/x": lstat /run/x: no such file or directory`},
		},
	} {
		t.Run(name, func(t *testing.T) {
			n := newNode(t, 22, test.changes...)
			n.goTo(n.b)
			equal(t, "reasons", n.reasons, test.reasons)
			if n.goTo(n.a); test.stuck {
				n.expectDegraded("sent back")
				n.edit(forceFile, "")
				n.settle()
			}
			n.expectDone("in the end", n.a, test.reboots)
			equal(t, "app.conf", n.file(worker, appConf), "ok")
			equal(t, "what is left", n.present("/etc/motd", "/etc/z", units+"a.service", wants+"a.service", units+"bad.service", forceFile), test.left)
		})
	}
}

func TestAUnitWithoutContentsKeepsWhatAnEarlierConfigGaveIt(t *testing.T) {
	for fields, want := range map[string]string{`"mask":true`: "masked", `"contents":"[Service]"`: "static", `"dropins":[{"name":"a.conf","contents":"[Unit]"}]`: "disabled"} {
		n := newNode(t, 22, config("50-unit", `"systemd":{"units":[{"name":"chrony-wait.service",`+fields+`}]}`))
		n.goTo(n.b)
		n.goTo(n.a)
		n.expectDone("back on A", n.a, 2)
		equal(t, "after "+fields, n.run("systemctl is-enabled chrony-wait.service"), want)
		equal(t, "drop-ins", n.present(units+"chrony-wait.service.d/a.conf"), nil)
	}
}

func TestANodeWithoutCRIODoesNotComeBack(t *testing.T) {
	n := newNode(t, 22, config("50-mask", `"systemd":{"units":[{"name":"crio.service","mask":true}]}`))
	n.goTo(n.b)
	equal(t, "the node", n.state(worker), state{Config: n.a, State: machineconfig.Working, Ready: corev1.ConditionUnknown, Cordoned: true, Reboots: 2})
}

func TestAPolicysActionFails(t *testing.T) {
	for verb, test := range map[string]struct{ reason, service string }{
		"restart": {"restarting app.service service failed. Error: error running systemctl restart app.service: Job for app.service failed", "failed"},
		"reload":  {"reloading app.service configuration failed. Error: error running systemctl reload app.service: Job for app.service failed", "active"},
	} {
		n := newNode(t, 22, file("50-app", appConf, "bad"))
		n.patch(&operatorv1.MachineConfiguration{ObjectMeta: named("cluster")},
			`{"spec":{"nodeDisruptionPolicy":{"files":[{"path":%q,"actions":[{"type":"R%s",%q:{"serviceName":"app.service"}}]}]}}}`, appConf, verb[1:], verb)
		n.settle()
		n.goTo(n.b)
		if len(n.reasons) != 1 || !strings.HasPrefix(n.reasons[0], "could not apply update: "+test.reason) {
			t.Errorf("the reasons are %q, want one with %q", n.reasons, test.reason)
		}
		n.goTo(n.a)
		n.expectDone("back on A", n.a, 0)
		equal(t, "the file and the service after a "+verb, []string{n.file(worker, appConf), n.run("systemctl is-active app.service")}, []string{"ok", test.service})
	}
}

func TestDrift(t *testing.T) {
	const against = "unexpected on-disk state validating against A: "
	setMode := func(mode os.FileMode) func(*node) {
		return func(n *node) { n.must(os.Chmod(filepath.Join(n.Root(worker), appConf), mode)); n.Touch(worker) }
	}
	command := func(command string) func(*node) { return func(n *node) { n.run(command) } }
	for name, test := range map[string]struct {
		drift, mend func(*node)
		// watched is set if the daemon notices before the next update.
		watched bool
		reason  string
	}{
		"contents": {func(n *node) { n.edit(appConf, "by hand") }, func(n *node) { n.edit(appConf, "ok") }, true, `content mismatch for file "/etc/app.conf"`},
		"a mode": {
			setMode(0o644), setMode(0o600), true,
			`mode mismatch for file: "/etc/app.conf"; expected: -rw-------/384/0600; received: -rw-r--r--/420/0644`,
		},
		"a kernel argument": {command("rpm-ostree kargs --delete=nosmt"), command("rpm-ostree kargs --append=nosmt"), false, "missing expected kernel arguments: [nosmt]"},
		"enablement": {
			command("systemctl disable app.service"), command("systemctl enable app.service"), false,
			`unit "app.service" expected enabled=true, but systemd reports "disabled"`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			n := newNode(t, 22, motd())
			test.drift(n)
			n.settle()
			equal(t, "Degraded before an update", n.state(worker).State == machineconfig.Degraded, test.watched)
			n.goTo(n.b)
			equal(t, "the last reason", n.reasons[len(n.reasons)-1], against+test.reason)
			equal(t, "files of B", n.present("/etc/motd"), nil)
			test.mend(n)
			n.wait(30 * time.Second)
			n.expectDegraded("before its next try")
			n.settle()
			n.expectDone("once mended", n.b, 1)
		})
	}
}

func TestTheForceFileBringsNoKernelArgumentBack(t *testing.T) {
	n := newNode(t, 22, motd())
	n.run("rpm-ostree kargs --delete=nosmt")
	n.edit(forceFile, "")
	n.goTo(n.b)
	equal(t, "reasons", n.reasons, []string{"unexpected on-disk state validating against B: missing expected kernel arguments: [nosmt]"})
}

func TestWhatDiffersBetweenReleases(t *testing.T) {
	for name, test := range map[string]struct {
		change  client.Object
		prepare func(*node)
		// degrades has the outcome in 4.17, 4.18 and 4.20.
		degrades [3]bool
	}{
		"a unit is disabled by hand": {motd(), func(n *node) { n.run("systemctl disable app.service") }, [3]bool{false, true, true}},
		"an enabled unit is missing": {config("50-unit", `"systemd":{"units":[{"name":"no.service","enabled":true}]}`), func(*node) {}, [3]bool{true, true, false}},
		"an argument to remove is absent": {
			&mcfgv1.MachineConfig{ObjectMeta: motd().ObjectMeta, Spec: mcfgv1.MachineConfigSpec{KernelArguments: []string{"quiet"}}},
			func(n *node) { n.run("rpm-ostree kargs --delete=nosmt"); n.edit(forceFile, "") }, [3]bool{true, false, false},
		},
	} {
		for i, minor := range []int{17, 18, 20} {
			n := newNode(t, minor, test.change.DeepCopyObject().(client.Object))
			test.prepare(n)
			n.goTo(n.b)
			equal(t, fmt.Sprintf("Degraded in 4.%d when %s", minor, name), n.state(worker).State == machineconfig.Degraded, test.degrades[i])
		}
	}
}

func TestTheDiskOverrulesTheAnnotation(t *testing.T) {
	n := newNode(t, 22, motd())
	stored := n.file(worker, currentConfig)
	n.goTo(n.b)
	n.edit(currentConfig, stored)
	n.must(os.Remove(filepath.Join(n.Root(worker), "etc/motd")))
	n.run("systemctl reboot")
	n.settle()
	equal(t, "reasons", n.reasons, nil)
	n.expectDone("after it has gone from A to B again", n.b, 3)
	equal(t, "the file", n.file(worker, "/etc/motd"), "hello")
}

func TestANodeThatJoinsValidatesItsDisk(t *testing.T) {
	n := newNode(t, 22, unit("bad.service", "/usr/bin/true", "multi-user"))
	pool := n.pool(machineconfig.Worker)
	pool.Status.Configuration.Name = n.b
	n.must(n.Client.Status().Update(t.Context(), pool))
	n.must(n.Join(t.Context(), simulator.NewNode{Name: "new"}))
	n.settle()
	equal(t, "reasons", n.reasons, []string{`unexpected on-disk state validating against B: unit "bad.service" expected enabled=true, but systemd reports "disabled"`})
}

func TestADegradedDaemonTriesAgainByItself(t *testing.T) {
	n := newNode(t, 22, config("60-owner", `"storage":{"files":[{"path":"/etc/z","user":{"name":"late"},"contents":{"source":"data:,z"}}]}`))
	n.move(worker, n.b)
	n.wait(time.Minute)
	n.expectDegraded("without the user")
	n.must(os.WriteFile(filepath.Join(n.Root(worker), "etc/passwd"), []byte("late:x:1001:1001::/:/bin/sh\n"), 0o600))
	n.settle()
	n.expectDone("with the user", n.b, 1)
}
