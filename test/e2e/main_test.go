// Package e2e tests Perch as its users meet it: through Git and the API of a sandbox cluster.
package e2e

import (
	"testing"

	"nodeperch.dev/perch/internal/sandbox"
	"nodeperch.dev/perch/internal/sandbox/gitserver"
	"nodeperch.dev/perch/internal/sandbox/simulator"
	"nodeperch.dev/perch/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

type files = gitserver.Files

// noSoak is a spec under which a rollout needs no help from the clock.
const noSoak = `
optionalPools: [infra]
stages:
  - {pool: worker, canary: {soak: 0s}}
  - {pool: infra, canary: {soak: 0s}}
  - {pool: master, canary: {soak: 0s}}
`

// begin returns a Rollout that has completed an empty commit, on a cluster of its own.
func begin(t *testing.T, topology simulator.Topology, spec string) *harness.Rollout {
	t.Helper()
	t.Parallel()
	return harness.New(t, sandbox.Options{Topology: topology}).Begin("prod", spec)
}

// site is a change of one file on the nodes of a role.
func site(role, contents string, kernelArguments ...string) files {
	return files{role + ".yaml": harness.MachineConfig("50-"+role+"-site", role, "/etc/site.conf", contents, kernelArguments...)}
}

// breaks is a kernel argument with which a sandbox node fails in that way.
func breaks(effect simulator.Effect) string { return simulator.FailArgument + string(effect) }
