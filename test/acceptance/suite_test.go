// Package acceptance proves Perch on a whole cluster, with nothing but a kubeconfig, the CLI and Git.
package acceptance

import (
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/rogpeppe/go-internal/testscript"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/internal/cli"
	"nodeperch.dev/perch/render"
	"nodeperch.dev/perch/render/mco"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"perch": func() { os.Exit(cli.Main()) }})
}

// target is a cluster that runs Perch, and a repository that both it and this machine can reach.
type target struct {
	// kubeconfig is empty for the usual one.
	kubeconfig string
	// This machine pushes to pushURL, and the cluster fetches from fetchURL with the credentials in secret, if any.
	pushURL, fetchURL, secret string
	// role is the one that the configs have.
	role string
	soak v1alpha1.Duration
}

// config writes one file that nothing reads, and enables a unit that runs a command once at boot.
func config(role, command string) string {
	return fmt.Sprintf(`apiVersion: machineconfiguration.openshift.io/v1
kind: MachineConfig
metadata:
  name: 99-%[1]s-acceptance
  labels: {machineconfiguration.openshift.io/role: %[1]s}
spec:
  config:
    ignition: {version: 3.4.0}
    storage:
      files:
        - {path: /etc/perch-acceptance, mode: 0644, contents: {source: "data:,harmless"}}
    systemd:
      units:
        - name: perch-acceptance.service
          enabled: true
          contents: |
            [Service]
            Type=oneshot
            RemainAfterExit=yes
            ExecStart=%[2]s
            [Install]
            WantedBy=multi-user.target
`, role, command)
}

// accept rolls a good and a bad commit out, and then takes the good one back.
func accept(t *testing.T, where target) {
	c := connect(t, where)
	original := c.configs()
	c.createRollout(c.push("Start with no node configuration", ""))
	t.Log(c.perch("check"))
	t.Cleanup(func() {
		c.removeConfig()
		c.expectAtRest("after cleaning up", original)
	})

	status := c.await(c.push("Add a file and a unit", config(where.role, "/usr/bin/true")), v1alpha1.PhaseComplete)
	affected := c.nodesOf(status.Plan)
	if len(affected) == 0 {
		t.Fatalf("no node has the role %s", where.role)
	}
	c.expectReboots("the good commit", affected, 1)
	expectCheck(t, status, "files", v1alpha1.Pass)
	good := c.configs()
	if slices.ContainsFunc(affected, func(node string) bool { return good[node] == original[node] }) {
		t.Errorf("the good commit is Complete, but the nodes run %v, and ran %v before", good, original)
	}
	c.expectAtRest("after the good commit", good)

	status = c.await(c.push("Make the unit fail", config(where.role, "/usr/bin/false")), v1alpha1.PhaseRolledBack)
	expectCheck(t, status, "units", v1alpha1.Fail)
	i := slices.IndexFunc(status.Stages, func(stage v1alpha1.StageStatus) bool { return len(stage.Canaries) == 1 })
	if i < 0 {
		t.Fatalf("no stage had one canary: %+v", status.Stages)
	}
	c.expectReboots("the bad commit", status.Stages[i].Canaries, 2)
	c.expectAtRest("after the bad commit", good)
}

func expectCheck(t *testing.T, status v1alpha1.RolloutStatus, name string, want v1alpha1.Verdict) {
	t.Helper()
	for _, stage := range status.Stages {
		if slices.ContainsFunc(stage.Evidence.Checks, func(result v1alpha1.CheckResult) bool { return result.Name == name && result.Verdict == want }) {
			return
		}
	}
	t.Errorf("the probe's check %s did not %s: %+v", name, want, status.Stages)
}

// expectReboots goes by the boot IDs that the nodes have reported since the last call, and not by what Perch says.
func (c *connection) expectReboots(what string, nodes []string, each int) {
	c.t.Helper()
	want := map[string]int{}
	for _, node := range nodes {
		want[node] = each
	}
	got := c.boots.take()
	c.t.Logf("reboots for %s: %v", what, got)
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		c.t.Errorf("reboots for %s (-want +got):\n%s", what, diff)
	}
}

func (c *connection) expectAtRest(when string, want map[string]string) {
	c.t.Helper()
	if got := c.configs(); !maps.Equal(got, want) {
		c.t.Errorf("%s, the nodes run %v, want %v", when, got, want)
	}
	for object := range c.state().Live.All() {
		if object.GetAnnotations()[v1alpha1.HoldAnnotation] == name {
			c.t.Errorf("%s, %s is left over or still held", when, render.KeyOf(object))
		}
	}
}

// configs returns the rendered config of each node.
func (c *connection) configs() map[string]string {
	configs := map[string]string{}
	for _, node := range c.state().Nodes {
		configs[node.Name] = node.Annotations[machineconfig.CurrentConfig]
	}
	return configs
}

func (c *connection) nodesOf(plan v1alpha1.PlanSummary) (names []string) {
	state := c.state()
	membership := mco.NewMembership(state.Live.Pools)
	for _, node := range state.Nodes {
		if slices.ContainsFunc(plan.Pools, func(pool v1alpha1.PoolSummary) bool { return pool.Name == membership.Pool(node) }) {
			names = append(names, node.Name)
		}
	}
	return names
}

// removeConfig also ends a rollout that a failed test has left under way.
func (c *connection) removeConfig() {
	revision := c.push("Remove the file and the unit", "")
	approved := false
	c.until("the config is removed", func(ctx context.Context) bool {
		rollout := c.rollout(ctx)
		if rollout.Status.Revision == revision && reason(rollout) == v1alpha1.ReasonAwaitingApproval && !approved {
			c.perch("promote", name) // Removing everything needs an approval.
			approved = true
		}
		return rollout.Status.Revision == revision && rollout.Status.Phase == v1alpha1.PhaseComplete
	})
	if approved {
		c.expectApprovalIsRecorded()
	}
}
