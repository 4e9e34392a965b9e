//go:build linux

package nodes

import (
	"os"
	"slices"
	"testing"
	"time"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/internal/sandbox/gitserver"
	"nodeperch.dev/perch/policy"
	"nodeperch.dev/perch/render/mco"
)

// nodeTimeout is Perch's, by its own clock. A node counts real time, so it is armed with a shorter one.
const nodeTimeout = 45 * time.Minute

// changeWith returns a change of a file and of the kernel arguments, with one more unit.
func changeWith(unit string) gitserver.Files {
	return profile("50-change", `
  files: {/etc/changed.conf: {inline: changed}}
  kernelArguments: [changed=1]
  units:
    `+unit)
}

func networkCut() gitserver.Files {
	const dropAll = `add table inet cut; add chain inet cut input { type filter hook input priority 0; policy drop; }`
	return changeWith("cut.service: " + oneshot(`/usr/sbin/nft "`+dropAll+`"`, "Before=network.target"))
}

// arm returns once the worker is armed for a change with a timeout, and waits in its drain.
func (c *cluster) arm(change gitserver.Files, timeout time.Duration) (revision string, unblock func()) {
	c.T.Helper()
	// The short timeout must not run out for Perch.
	c.clockStopped.Store(true)
	defer c.clockStopped.Store(false)
	c.Patch("spec: {selfRescue: true, nodeTimeout: " + timeout.String() + "}")
	revision, unblock = c.pushIntoBlockedDrain(change)
	c.expectOutput(worker, "systemctl is-active perch-rescue.service", "active")
	c.Patch("spec: {nodeTimeout: " + nodeTimeout.String() + "}")
	c.Settle()
	return revision, unblock
}

// awaitBootWithChange returns once the worker's systemd runs in the boot that has the change.
func (c *cluster) awaitBootWithChange() {
	c.T.Helper()
	c.Eventually("the worker boots with the change", func() bool { return c.File(worker, "/run/booted-kernel-arguments") == "rw changed=1\n" })
}

// timeOut lets Perch give the worker up, as it does before a node rescues itself.
func (c *cluster) timeOut() {
	c.T.Helper()
	c.Until("the worker has a deadline", func(rollout *v1alpha1.Rollout) bool {
		return len(rollout.Status.Moves) > 0 && rollout.Status.Moves[0].Deadline != nil
	})
	c.Clock.Step(nodeTimeout + time.Second)
}

// awaitDisarmed waits until nothing of Perch's is left on the worker.
func (c *cluster) awaitDisarmed() {
	c.T.Helper()
	c.Eventually("nothing of Perch's is left on the worker", func() bool {
		left, err := c.machines[worker].Run(c.T.Context(), "sh", "-c",
			"find /etc /var/lib -maxdepth 4 -name 'perch*'; systemctl list-units --all --no-legend 'perch*'")
		return err == nil && len(left) == 0
	})
}

// expectRestored checks that the worker is as it was before a change from changeWith.
func (c *cluster) expectRestored() {
	c.T.Helper()
	c.awaitDisarmed()
	c.expectOutput(worker, "cat /proc/cmdline; nft list ruleset; find /etc -name 'changed.*' -o -name 'cut.*' -o -name '*broken*'", "rw")
	c.Eventually("the mark of the rescue is gone", func() bool { return c.Node(worker).Annotations[v1alpha1.SelfRescuedAnnotation] == "" })
}

func TestSelfRescueFromANetworkCut(t *testing.T) {
	c := begin(t)
	revision, unblock := c.arm(networkCut(), time.Second)
	unblock()
	c.awaitBootWithChange()
	c.timeOut()
	c.expectRolledBack(revision, "node worker-0 was still", 2)
	c.expectRestored()
}

// The daemon may start before the unit has given it the disk back, and then refuses that disk. To force it would cost a reboot.
func TestSelfRescueThatEndsAfterTheDaemonHasStarted(t *testing.T) {
	const dropIns = mco.UnitDir + mco.SelfRescueUnit + ".d"
	c := begin(t)
	revision, unblock := c.arm(networkCut(), time.Second)
	unblock()
	c.awaitBootWithChange()
	c.shell(worker, `mkdir `+dropIns+`; printf '[Service]\nTimeoutStartSec=0\nExecStartPre=sh -c "while test -d `+dropIns+`; do sleep 0.1; done"\n' >`+dropIns+`/late.conf`)
	c.timeOut()
	c.Until("a pod has tried to force the daemon", func(rollout *v1alpha1.Rollout) bool {
		return slices.ContainsFunc(rollout.Status.Tasks, func(task v1alpha1.Task) bool { return task.Action == v1alpha1.ActionForce && task.Verdict != "" })
	})
	c.Must(os.RemoveAll(c.machines[worker].Root() + dropIns))
	c.expectRolledBack(revision, "node worker-0 was still", 2)
	c.expectRestored()
}

// With Perch down, desiredConfig still names the change when the node is back, and the daemon must not apply it again.
func TestSelfRescueFromABrokenKubeletWhilePerchIsDown(t *testing.T) {
	c := begin(t)
	good := machineconfig.Current(c.Node(worker)).Config
	revision, unblock := c.arm(changeWith(`kubelet.service: {dropins: {50-broken.conf: {inline: "[Service]\nExecStartPre=/usr/bin/false\n"}}}`), time.Second)
	c.StopPerch()
	unblock()
	c.awaitBootWithChange()
	c.Eventually("the worker is in service on its earlier config", func() bool {
		node := c.Node(worker)
		return policy.InService(node) && machineconfig.Current(node).Config == good
	})
	c.awaitDisarmed()
	c.StartPerch()
	c.expectRolledBack(revision, "restored", 2)
	c.expectRestored()
}

func TestSelfRescueSurvivesAPowerCut(t *testing.T) {
	c := begin(t)
	m := c.machines[worker]
	revision, unblock := c.arm(networkCut(), time.Second)
	unblock()
	c.awaitBootWithChange()
	c.Must(os.WriteFile(m.Root()+"/run/rpm-ostree-stall", nil, 0o644))
	c.timeOut()
	c.Eventually("the files are restored, and the kernel arguments are not", func() bool {
		_, err := m.Run(t.Context(), "pgrep", "rpm-ostree")
		return err == nil && c.File(worker, "/etc/changed.conf") == ""
	})
	m.CutPower()
	c.Must(m.Boot(t.Context()))
	c.expectRolledBack(revision, "node worker-0 was still", 3)
	c.expectRestored()
}

// Only time shows that a node does not reboot, so this test sleeps. A slow machine makes the sleeps no less telling.
func TestSelfRescueSparesAHealthyNode(t *testing.T) {
	const timeout = 15 * time.Second
	pastDeadline := policy.SelfRescueTimeout(timeout) + 5*time.Second
	c := begin(t)
	revision, unblock := c.arm(changeWith("sound.service: "+oneshot("/usr/bin/true")), timeout)

	// A slow drain does not count.
	time.Sleep(pastDeadline)
	c.expectReboots(nil)

	// The node stands down without Perch.
	c.StopPerch()
	unblock()
	c.awaitBootWithChange()
	deadline := time.After(pastDeadline)
	c.awaitDisarmed()

	// So an outage of the API server that begins now is no reason to reboot.
	c.balancer.Stop()
	<-deadline
	c.Must(c.balancer.Start())
	c.StartPerch()
	c.awaitPhase(revision, v1alpha1.PhaseComplete)
	c.expectReboots(map[string]int{worker: 1})
	c.awaitDisarmed()
	c.expectOutput(worker, "cat /proc/cmdline /etc/changed.conf", "rw changed=1\nchanged")
}
