//go:build linux

package nodes

import (
	"testing"
	"time"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/test/nodes/machine"
)

// grace is for how long Perch lets a crash loop, a failed pull or a silent kubelet go on before it blames the change.
const grace = 5 * time.Minute

func TestProbeOfUnits(t *testing.T) {
	c := begin(t)
	server := service("[Service]", "Restart=always", "RestartSec=3", `ExecStart=/usr/bin/sh -c "grep -q fine /etc/server.conf && exec sleep inf"`)
	base := func(conf string) string {
		return `
  files: {/etc/server.conf: {inline: ` + conf + `}}
  units:
    server.service: ` + server + `
    skipped.service: ` + oneshot("/usr/bin/false", "ConditionPathExists=/etc/absent")
	}
	// A unit that a condition skips is no fault.
	c.complete(profile("50-base", base("fine")))
	c.expectOutput(worker, "systemctl show --value --property=ActiveState server.service skipped.service | xargs", "active inactive")

	c.run("a service that the commit does not touch crashes for ever", func() {
		revision := c.Push(profile("50-base", base("broken")))
		c.awaitCheck("units", v1alpha1.Inconclusive, "server.service")
		c.Clock.Step(grace)
		c.expectRolledBack(revision, "still crashing and restarting after 5m0s: server.service", 2)
		c.expectOutput(worker, "systemctl is-active server.service", "active")
	})

	c.run("a service crashes between two looks", func() {
		c.Patch("spec: {stages: [{pool: worker, canary: {soak: 1h}}]}")
		revision := c.Push(profile("50-base", base("fine")+`
    slow.service: `+service("[Service]", "Restart=always", "ExecStart=/usr/bin/sleep inf")))
		c.Await(revision, v1alpha1.PhaseSoaking)
		c.awaitCheck("units", v1alpha1.Pass, "")
		c.shell(worker, "systemctl kill --signal=KILL slow.service")
		c.Eventually("the service runs again", func() bool {
			return c.shell(worker, "systemctl show --value --property=NRestarts,SubState slow.service | sort | xargs") == "1 running"
		})
		c.Clock.Step(time.Hour)
		c.expectRolledBack(revision, "crashed since the last look: slow.service", 2)
		c.Patch("spec: {stages: [{pool: worker, canary: {soak: 0s}}]}")
	})

	c.run("two units wait for each other", func() {
		revision := c.Push(profile("50-base", base("fine")+`
    hen.service: `+oneshot("/usr/bin/true", "After=egg.service")+`
    egg.service: `+oneshot("/usr/bin/true", "After=hen.service"), "unit-ordering"))
		c.expectRolledBack(revision, "egg.service after hen.service after egg.service", 2)
	})
}

// In both cases the node stays Ready, and its pods keep running.
func TestProbeFromOutside(t *testing.T) {
	c := begin(t)

	c.run("the node cannot pull", func() {
		const closedPort = `"http://` + machine.Gateway + `:5001"`
		revision := c.Push(profile("50-change", `
  files:
    `+machine.RegistrySettings+`:
      inline: |
        server = `+closedPort+`
        [host.`+closedPort+`]`))
		c.awaitCheck("imagePull", v1alpha1.Inconclusive, "")
		c.Clock.Step(grace)
		c.expectRolledBack(revision, "check imagePull", 2)
	})

	c.run("a firewall shuts the API server out of the kubelet", func() {
		revision := c.Push(profile("50-change", `
  firewall: {kubelet: {port: 10250, sources: [198.51.100.0/24]}}`, "firewall-cluster-ports"))
		c.awaitCheck("kubeletAccess", v1alpha1.Inconclusive, "kubelet")
		c.Clock.Step(grace)
		c.expectRolledBack(revision, "check kubeletAccess", 2)
		c.expectOutput(worker, "nft list ruleset", "")
	})
}
