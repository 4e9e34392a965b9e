package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/internal/sandbox/podrunner"
	"nodeperch.dev/perch/internal/sandbox/simulator"
	"nodeperch.dev/perch/node/probe"
	"nodeperch.dev/perch/policy"
	"nodeperch.dev/perch/test/harness"
)

const (
	unitDir   = "/etc/systemd/system/"
	forceFile = "/run/machine-config-daemon-force"
)

func twoWorkers() simulator.Topology { return simulator.Topology{Masters: 1, Workers: 2} }

// siteWith is site for the workers, with units in YAML's flow style.
func siteWith(contents string, units ...string) files {
	change := site("worker", contents)
	change["worker.yaml"] += "    systemd: {units: [" + strings.Join(units, ", ") + "]}\n"
	return change
}

func enabledUnit(name, command string) string {
	return fmt.Sprintf(`{name: %s, enabled: true, contents: "[Service]\nExecStart=%s\n[Install]\nWantedBy=multi-user.target\n"}`, name, command)
}

// unknownOwner makes the daemon fail once it has written /etc/site.conf.
func unknownOwner(contents string) files {
	change := site("worker", contents)
	change["worker.yaml"] += `        - {path: /etc/z.conf, user: {name: unknown}, contents: {source: "data:,z"}}` + "\n"
	return change
}

// runOn fails the test if the command fails.
func runOn(r *harness.Rollout, node, command string) {
	r.T.Helper()
	words := strings.Fields(command)
	r.Must(r.OnNode(node, func(machine simulator.Machine) error {
		_, err := machine.Run(r.T.Context(), words[0], words[1:]...)
		return err
	}))
}

func hasPath(r *harness.Rollout, node, path string) bool {
	_, err := os.Lstat(filepath.Join(r.Root(node), path))
	return err == nil
}

func expectGone(r *harness.Rollout, node string, paths ...string) {
	r.T.Helper()
	for _, path := range paths {
		if hasPath(r, node, path) {
			r.T.Errorf("node %s still has %s", node, path)
		}
	}
}

// awaitWhileTimePasses is Await for a rollout that waits for minutes on its way.
func awaitWhileTimePasses(r *harness.Rollout, revision string, phase v1alpha1.Phase) *v1alpha1.Rollout {
	r.T.Helper()
	return r.Until(fmt.Sprint("the commit is ", phase), func(rollout *v1alpha1.Rollout) bool {
		for _, move := range rollout.Status.Moves {
			// Time passes only while a daemon repeats its error, so that a slow test machine makes no node time out.
			if move.State == v1alpha1.MoveMoving && move.DaemonError != "" {
				r.Clock.Step(30 * time.Second)
				r.Settle()
			}
		}
		return rollout.Status.Revision == revision && rollout.Status.Phase == phase
	})
}

func TestAFailedUpdateIsTakenOffTheDisk(t *testing.T) {
	r := begin(t, twoWorkers(), noSoak)

	// The way back from a write that only added things is an empty update.
	unsound := strings.Replace(enabledUnit("b.service", "/usr/bin/true"), "WantedBy", `Alias=dbus.service\nWantedBy`, 1)
	back := awaitWhileTimePasses(r, r.Push(siteWith("new", enabledUnit("a.service", "/usr/bin/true"), unsound)), v1alpha1.PhaseRolledBack)
	expectCause(r, back, `file "/etc/systemd/system/dbus.service" already exists`)
	expectGone(r, "worker-0", "/etc/site.conf", unitDir+"a.service", unitDir+"b.service", unitDir+"multi-user.target.wants/a.service")
	r.ExpectReboots(nil)

	// After a write that changed a file, the daemon refuses the disk until it is forced, which costs a reboot.
	r.Await(r.Push(site("worker", "good")), v1alpha1.PhaseComplete)
	awaitWhileTimePasses(r, r.Push(unknownOwner("changed")), v1alpha1.PhaseRolledBack)
	r.ExpectReboots(map[string]int{"worker-0": 2, "worker-1": 1})
	expectFile(r, "good", r.Each(1, "worker"))

	back = awaitWhileTimePasses(r, r.Push(siteWith("good", enabledUnit("edit.service", "/usr/bin/cp /etc/passwd /etc/site.conf"))), v1alpha1.PhaseRolledBack)
	expectCause(r, back, `content mismatch for file "/etc/site.conf"`)
	r.ExpectReboots(map[string]int{"worker-0": 4, "worker-1": 1})
	expectFile(r, "good", r.Each(1, "worker"))
	expectGone(r, "worker-0", unitDir+"edit.service", forceFile)
	awaitNoCheckPods(r)
	r.ExpectTidy()
}

func TestAbortInABlockedDrainCostsNoReboot(t *testing.T) {
	r := begin(t, twoWorkers(), noSoak)
	forbidEviction(r, "worker-0")
	forbidEviction(r, "worker-1")
	revision := r.Push(site("worker", "new"))
	awaitDrain(r, "worker-0")
	r.Steer(v1alpha1.AbortAnnotation)
	r.Await(revision, v1alpha1.PhaseRolledBack)
	if node := r.Node("worker-0"); !policy.InService(node) {
		t.Errorf("the canary is %s", policy.WhyOutOfService(node))
	}
	r.ExpectReboots(nil)
	r.ExpectTidy()
}

func TestANodeWithDriftIsNoCanary(t *testing.T) {
	r := begin(t, twoWorkers(), noSoak)
	r.Await(r.Push(site("worker", "old", "nosmt")), v1alpha1.PhaseComplete)
	runOn(r, "worker-0", "rpm-ostree kargs --delete=nosmt")
	revision := r.Push(site("worker", "new", "nosmt"))
	r.Eventually("the other node has the change", func() bool { return r.File("worker-1", "/etc/site.conf") == "new" })
	r.AwaitReason(v1alpha1.ReasonInconclusive, "worker-0", "the kernel argument nosmt is missing")
	r.ExpectReboots(map[string]int{"worker-0": 1, "worker-1": 2})

	runOn(r, "worker-0", "rpm-ostree kargs --append=nosmt")
	r.Clock.Step(time.Minute)
	r.Await(revision, v1alpha1.PhaseComplete)
	r.ExpectReboots(r.Each(2, "worker"))
}

func TestAUnitThatFailsOnAPromotedNodeHaltsTheRollout(t *testing.T) {
	r := begin(t, simulator.Topology{Masters: 1, Workers: 3}, noSoak)
	r.Script(podrunner.Script{System: func(s *podrunner.System) {
		if s.Node != "worker-0" && r.File(s.Node, "/etc/site.conf") == "new" {
			s.Units["raid.service"] = probe.Failed
		}
	}})
	expectCause(r, r.Await(r.Push(site("worker", "new")), v1alpha1.PhaseHalted), "newly failed: raid.service")
	r.Eventually("the failed node is back", func() bool {
		return len(r.Get().Status.Moves) <= 1 && r.Reboots()["worker-1"]+r.Reboots()["worker-2"] == 2
	})
	if reboots := r.Reboots(); reboots["worker-1"] > 0 && reboots["worker-2"] > 0 {
		t.Errorf("both promoted nodes got the change: %v", reboots)
	}
}

func TestARemovedMaskLeavesEveryNode(t *testing.T) {
	const mask = unitDir + "chronyd.service"
	r := begin(t, twoWorkers(), noSoak)
	r.Await(r.Push(siteWith("a", "{name: chronyd.service, mask: true}")), v1alpha1.PhaseComplete)
	if !hasPath(r, "worker-1", mask) {
		t.Fatal("the unit was not masked")
	}
	r.Await(r.Push(siteWith("a", "{name: chronyd.service}")), v1alpha1.PhaseComplete)
	for node := range r.Each(1, "worker") {
		expectGone(r, node, mask)
		runOn(r, node, "systemctl is-active chronyd.service")
	}
	r.ExpectReboots(r.Each(2, "worker"))
}

func TestWithoutTheProbeAPersonRepairsTheNode(t *testing.T) {
	r := begin(t, twoWorkers(), noSoak+"probe: false")
	revision := r.Push(unknownOwner("new"))
	halted := awaitWhileTimePasses(r, revision, v1alpha1.PhaseHalted)
	expectCause(r, halted, "oc debug node/worker-0")
	expectCause(r, halted, "rm -f /etc/site.conf")
	if r.Settle(); r.File("worker-0", "/etc/site.conf") != "new" || r.Node("worker-0").Annotations[machineconfig.State] != machineconfig.Done {
		t.Fatal("the node should be Done, with the file of the failed change")
	}

	r.Must(os.Remove(filepath.Join(r.Root("worker-0"), "etc/site.conf")))
	r.PatchObject(r.Node("worker-0"), "metadata: {annotations: {"+v1alpha1.RepairedAnnotation+`: "true"}}`)
	r.Await(revision, v1alpha1.PhaseRolledBack)
	r.ExpectReboots(nil)
	r.ExpectTidy()
}
