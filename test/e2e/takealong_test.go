package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/policy"
	"nodeperch.dev/perch/test/harness"
)

const (
	// The CLI goes by the real clock, and the controller by the test's. This window is all but never open by either.
	onLeapDays     = `windows: [{schedule: "0 2 29 2 *", duration: 1h}]` + "\n"
	theirsIsNamed  = "MachineConfig 60-theirs added"
	workersNoSoak  = "stages: [{pool: worker, canary: {soak: 0s}}]\n"
	pullSecretPath = "/var/lib/kubelet/config.json"
)

// withoutReboot is a commit whose disruption is None.
func withoutReboot() files {
	return files{"worker.yaml": harness.MachineConfig("50-worker-site", "worker", pullSecretPath, "{}")}
}

func checkout(r *harness.Rollout, change files) string {
	dir := r.T.TempDir()
	for name, contents := range change {
		r.Must(os.WriteFile(filepath.Join(dir, name), []byte(contents), 0o600))
	}
	return dir
}

// says is does for a command whose output must have several texts.
func (o operator) says(line string, wanted ...string) {
	o.T.Helper()
	out := o.does(line, "")
	for _, want := range wanted {
		if !strings.Contains(out, want) {
			o.T.Errorf("perch %s: got\n%s\nwant %q", line, out, want)
		}
	}
}

func awaitPlanned(r *harness.Rollout, disruption v1alpha1.Disruption) {
	r.T.Helper()
	r.Until("the plan says "+string(disruption), func(rollout *v1alpha1.Rollout) bool {
		pools := rollout.Status.Plan.Pools
		return len(pools) == 1 && pools[0].Disruption == disruption
	})
}

func TestCLICountsTheRebootThatACommitTakesAlong(t *testing.T) {
	r := begin(t, twoWorkers(), guardWorkers+onLeapDays+"anytime: None\n")
	o := operator{r}
	awaitIdleGuard(r)
	dir := checkout(r, withoutReboot())
	o.says("plan "+dir, "need no drain or reboot", "Forecast: 0 reboots; starts at once")

	changeByOthers(r, "60-theirs", "/etc/theirs")
	o.says("plan "+dir, "nodes reboot for the change to /etc/theirs", theirsIsNamed, "so spec.anytime does not apply", "Forecast: 2 reboots", "Feb")
	revision := r.Push(withoutReboot())
	r.AwaitReason(policy.WindowClosed, "spec.anytime does not apply", theirsIsNamed)
	o.says("status", "Takes along", "  Reboot      Pending")
	o.says("promote --now", "pool worker: 2 reboots", theirsIsNamed)
	if planned := r.Await(revision, v1alpha1.PhaseComplete).Status.Plan.Pools[0]; planned.Disruption != v1alpha1.DisruptionReboot {
		t.Errorf("the finished rollout has the plan %+v", planned)
	}
	r.ExpectReboots(r.Each(1, "worker"))
	o.says("history", "with what others had changed: "+theirsIsNamed)
}

func TestAGuardsChangeCountsInACommitThatIsUnderWay(t *testing.T) {
	r := begin(t, twoWorkers(), "guard: {pools: [worker], settle: 0s}\nanytime: None\nreport: {branch: perch/status, clusterName: east}\n"+onLeapDays)
	awaitIdleGuard(r)
	revision := r.Push(withoutReboot())
	awaitSoak(r, "worker")
	awaitPlanned(r, v1alpha1.DisruptionNone)

	r.Apply(harness.MachineConfig("60-theirs", "worker", "/etc/theirs", "theirs"))
	awaitPlanned(r, v1alpha1.DisruptionReboot)
	r.AwaitReason(policy.WindowClosed, "spec.anytime does not apply", theirsIsNamed)
	r.Eventually("the status branch counts the reboot", func() bool {
		page, _ := r.Repo.Git(t.Context(), "show", "perch/status:clusters/east/"+r.Name+"/README.md")
		return strings.Contains(page, "| Reboot |")
	})

	t.Log("Once the others take their change back, the commit needs no window again.")
	r.Must(r.Client.Delete(t.Context(), r.MachineConfig("60-theirs")))
	awaitPlanned(r, v1alpha1.DisruptionNone)
	endSoak(r, "worker")
	r.Await(revision, v1alpha1.PhaseComplete)
	r.ExpectReboots(nil)
}

func TestCLITellsOfAnotherRolloutsGuard(t *testing.T) {
	guard := beginGuard(t, twoWorkers(), guardWorkers+onLeapDays)
	o := operator{guard}
	changeByOthers(guard, "60-theirs", "/etc/theirs")
	revision := guard.Commit("Begin", files{"team/worker.yaml": withoutReboot()["worker.yaml"]})
	team := guard.Create("team", workersNoSoak)
	team.AwaitReason(v1alpha1.ReasonAwaitingApproval, "disruption Reboot", theirsIsNamed)
	o.says("plan "+checkout(guard, withoutReboot()), theirsIsNamed, "Forecast: 2 reboots", "Feb")
	o.says("status team", "Takes along", "pool worker: no window is open for Rollout guard, which guards pool worker; opens")
	o.says("promote team", "pool worker: 2 reboots", theirsIsNamed)

	guard.AwaitReason(v1alpha1.ReasonAwaitingTurn, "`perch status team`")
	o.says("status guard", "with the commit of Rollout team")
	for _, line := range []string{"promote guard --now", "promote guard", "abort guard"} {
		o.isTold(line, "`perch promote team --now`")
	}
	o.says("promote team --now", "pool worker: 2 reboots")
	team.Await(revision, v1alpha1.PhaseComplete)
	awaitIdleGuard(guard)
	guard.ExpectReboots(guard.Each(1, "worker"))
	o.says("history team", theirsIsNamed)
	o.says("history guard", "its nodes run its config")
}

func TestCLICountsNoRebootForANodeThatIsLeftOut(t *testing.T) {
	r := begin(t, small(), workersNoSoak)
	o := operator{r}
	r.Await(r.Push(site("worker", "new")), v1alpha1.PhaseComplete)
	r.Patch("spec:\n  " + onLeapDays)
	o.does("skip worker-2", "worker-2")
	o.says("rollback", "pool worker: 2 reboots")
}
