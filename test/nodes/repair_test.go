//go:build linux

package nodes

import (
	"os"
	"testing"
	"time"

	operatorv1 "github.com/openshift/api/operator/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/policy"
)

// unenablable is a unit that systemctl refuses to enable, because its target has no suffix.
const unenablable = `{enabled: true, inline: "[Service]\nExecStart=/usr/bin/true\n[Install]\nWantedBy=multi-user\n"}`

// appBase has a file, and a service that fails to start if the file says so.
func appBase(conf string) string {
	return `
  files: {/etc/app.conf: {inline: ` + conf + `}}
  units:
    app.service: ` + oneshot("/usr/bin/grep -qv broken /etc/app.conf")
}

// awaitDaemonError returns once Perch has seen an error of the daemon, and the minute in which the daemon may try again is over.
func (c *cluster) awaitDaemonError() {
	c.T.Helper()
	c.Until("the daemon's error is noted", func(rollout *v1alpha1.Rollout) bool {
		return len(rollout.Status.Moves) > 0 && rollout.Status.Moves[0].DaemonError != ""
	})
	c.Clock.Step(time.Minute)
}

func TestRepairOfTheDisk(t *testing.T) {
	c := begin(t)
	// The daemon never rewrites a unit that a config lists without contents, as the platform's configs do.
	const listed = `
    chrony-wait.service: {enabled: false}`
	c.complete(profile("50-base", appBase("one")+`
    chrony-wait.service: {mask: true}`))

	c.run("a mask that was removed stays on the disk", func() {
		c.expectOutput(worker, "readlink /etc/systemd/system/chrony-wait.service", os.DevNull)
		c.complete(profile("50-base", appBase("one")+listed))
		c.expectOutput(worker, "systemctl show --value --property=LoadState chrony-wait.service", "loaded")
	})

	c.run("a failed write leaves new files and an enabled unit", func() {
		revision := c.Push(profile("50-base", appBase("one")+listed+`
    a-sound.service: `+oneshot("/usr/bin/true")+`
    bad.service: `+unenablable+`
  sysctls: {net.ipv4.tcp_syn_retries: 5}`, "unit-install"))
		c.awaitDaemonError()
		c.expectRolledBack(revision, "error enabling unit", 0)
		c.expectOutput(worker, "find /etc -name 'a-sound.*' -o -name 'bad.*' -o -name '*50-base*'", "")
	})

	c.run("a unit rewrites a managed file, so only the force file frees the daemon", func() {
		revision := c.Push(profile("50-base", appBase("two")+listed+`
    edit.service: `+oneshot(`/usr/bin/sh -c "echo edited >>/etc/app.conf"`), "file-rewritten"))
		c.expectRolledBack(revision, "unexpected on-disk state", 2)
		c.expectOutput(worker, "cat /etc/app.conf; find /etc /run -name 'edit.*' -o -name machine-config-daemon-force", "one")
	})
}

func TestRepairOfServices(t *testing.T) {
	c := begin(t)
	c.PatchObject(&operatorv1.MachineConfiguration{ObjectMeta: metav1.ObjectMeta{Name: "cluster"}},
		"spec: {nodeDisruptionPolicy: {files: [{path: /etc/app.conf, actions: [{type: Restart, restart: {serviceName: app.service}}]}]}}")
	c.complete(profile("50-base", appBase("one")))

	c.run("a failed restart leaves the service down", func() {
		revision := c.Push(profile("50-base", appBase("broken")))
		c.awaitDaemonError()
		c.expectRolledBack(revision, "restarting app.service", 0)
		c.expectOutput(worker, "systemctl is-active app.service; cat /etc/app.conf", "active\none")
	})

	c.run("an abort calls a blocked drain back", func() {
		daemon := c.machines[worker].Status(c.T.Context()).DaemonID
		revision, unblock := c.pushIntoBlockedDrain(profile("50-base", appBase("one")+`
  kernelArguments: [aborted=1]`))
		c.Steer(v1alpha1.AbortAnnotation)
		c.expectRolledBack(revision, "abort", 0)
		if c.machines[worker].Status(c.T.Context()).DaemonID == daemon {
			c.T.Error("the daemon's process was not restarted")
		}
		unblock()
		if c.Settle(); !policy.InService(c.Node(worker)) {
			c.T.Error("the drain went on once the budget was gone")
		}
	})
}
