package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/internal/cli"
	"nodeperch.dev/perch/internal/sandbox/simulator"
	"nodeperch.dev/perch/test/harness"
)

// operator types commands, and checks what they answer.
type operator struct{ *harness.Rollout }

func (o operator) run(line string, stderr io.Writer) (string, error) {
	var out strings.Builder
	command := cli.NewCommand()
	command.SetArgs(append(strings.Fields(line), "--kubeconfig", o.Kubeconfig))
	command.SetOut(&out)
	command.SetErr(stderr)
	err := command.ExecuteContext(o.T.Context())
	return out.String(), err
}

func (o operator) does(line, want string) string {
	o.T.Helper()
	out, err := o.run(line, io.Discard)
	if err != nil || !strings.Contains(out, want) {
		o.T.Fatalf("perch %s: got %v and\n%s\nwant success and %q", line, err, out, want)
	}
	return out
}

func (o operator) isTold(line, want string) {
	o.T.Helper()
	if out, err := o.run(line, io.Discard); err == nil || !strings.Contains(err.Error(), want) {
		o.T.Fatalf("perch %s: got %v and\n%s\nwant an error with %q", line, err, out, want)
	}
}

func (o operator) isWarned(line, want string) {
	o.T.Helper()
	var stderr strings.Builder
	if _, err := o.run(line, &stderr); err != nil || !strings.Contains(stderr.String(), want) {
		o.T.Fatalf("perch %s: got %v and\n%s\nwant success and %q on standard error", line, err, &stderr, want)
	}
}

// pushUnannounced pushes a change that Perch does not fetch until a command asks.
func (o operator) pushUnannounced(contents string, kernelArguments ...string) string {
	o.T.Helper()
	revision, err := o.Repo.Push(o.T.Context(), "Set "+contents, files{o.Name + "/worker.yaml": site("worker", contents, kernelArguments...)["worker.yaml"]})
	o.Must(err)
	return revision
}

const watchCommand = "status --watch --timeout 90s"

func TestCLIFollowsACommitToItsOutcome(t *testing.T) {
	o := operator{begin(t, simulator.Topology{Masters: 1, Workers: 2}, noSoak)}
	before := o.Get().Status.Revision

	overtaken, good := o.pushUnannounced("overtaken"), o.pushUnannounced("good")
	if log := o.does(watchCommand+" --revision "+good, "Complete "+good[:7]); strings.Contains(log, "Complete "+before[:7]) {
		t.Errorf("the log shows the outcome of the commit before:\n%s", log)
	}
	o.ExpectReboots(o.Each(1, "worker"))
	o.isTold(watchCommand+" --revision "+overtaken, "a newer commit came first")

	bad := o.pushUnannounced("bad", breaks(simulator.DegradedBeforeDrain))
	o.does("reconcile", bad[:7])
	timeOutDegraded(o.Rollout, "worker-0")
	o.isTold(watchCommand+" --revision "+bad[:7], "commit "+bad[:7]+" is RolledBack")
	o.does(watchCommand+" --revision "+good, "")

	_, err := o.Repo.Push(t.Context(), "Break it", files{o.Name + "/worker.yaml": "kind: ["})
	o.Must(err)
	o.isTold("reconcile", "worker.yaml:1")
	o.isTold(watchCommand, "is Rejected")

	var history []v1alpha1.Transition
	o.Must(json.Unmarshal([]byte(o.does("history -o json", "")), &history))
	var phases []v1alpha1.Phase
	for _, outcome := range history {
		phases = append(phases, outcome.Phase)
	}
	if got, want := fmt.Sprint(phases), "[Complete Complete RolledBack Rejected]"; got != want {
		t.Errorf("the history is %s, want %s", got, want)
	}
}

func TestCLIWarnsOfWhatTheStatusLeavesOut(t *testing.T) {
	o := operator{begin(t, simulator.Topology{Masters: 1, Workers: 2}, "")}
	o.isWarned("plan ../../examples/ntp --rollout typo", "warning: there is no Rollout typo yet, only prod")
	o.Repo.Stop()
	o.isTold("reconcile", "cannot be fetched")
	o.isWarned("status", "warning: the GitRepository")
}

func TestCLIGivesARollbackUp(t *testing.T) {
	o := operator{begin(t, simulator.Topology{Masters: 1, Workers: 2}, noSoak)}
	var revisions []string
	for _, contents := range []string{"one", "two", "three"} {
		revisions = append(revisions, o.Await(o.Push(site("worker", contents)), v1alpha1.PhaseComplete).Status.Revision)
	}
	one, two, head := revisions[0], revisions[1], revisions[2]
	abortInMidDrain := func(to string) {
		unblock := blockDrain(o.Rollout, "worker-0")
		o.does("rollback --to "+to, "going back")
		awaitDrain(o.Rollout, "worker-0")
		o.does("abort", "the rollback is given up")
		o.Await(to, v1alpha1.PhaseRollingBack)
		unblock()
	}

	abortInMidDrain(two)
	o.Await(head, v1alpha1.PhaseComplete)
	expectFile(o.Rollout, "three", o.Each(1, "worker"))

	o.Fail(simulator.Fault{Effect: simulator.DegradedBeforeDrain, Nodes: []string{"worker-0"}, Path: "/etc/site.conf", Contains: "two"})
	o.does("rollback", "going back")
	timeOutDegraded(o.Rollout, "worker-0")
	o.AwaitReason(v1alpha1.ReasonFailed, "the rollback failed")
	o.isTold(watchCommand+" --revision "+head, "is RolledBack")
	o.does("abort", "the rollback is given up")
	o.Await(head, v1alpha1.PhaseComplete)
	o.Heal()

	// What an earlier rollback took away stays away.
	o.does("rollback", "going back")
	o.AwaitReason(v1alpha1.ReasonPinned, two[:7])
	abortInMidDrain(one)
	o.AwaitReason(v1alpha1.ReasonPinned, two[:7])
	expectFile(o.Rollout, "two", o.Each(1, "worker"))
}

func TestCLISteers(t *testing.T) {
	o := operator{begin(t, simulator.Topology{Masters: 1, Workers: 2}, "stages: [{pool: worker, approval: Manual, canary: {soak: 0s}}]")}
	for _, line := range []string{"promote", "abort"} {
		o.isTold(line, "there is nothing to "+line+", because the Rollout prod is not rolling out a commit")
	}
	o.isTold("retry", "nothing to retry")
	o.isTold("status other", "only prod")

	revision := o.pushUnannounced("new")
	o.does("reconcile", revision[:7])
	o.AwaitReason(v1alpha1.ReasonAwaitingApproval)
	o.isTold("status --watch --timeout 100ms", "after 100ms, there is no outcome")
	o.isTold("promote --digest 0123", "not 0123")
	o.does("abort", "is aborted")
	o.isTold(watchCommand, "is RolledBack")

	o.does("retry", "is tried again")
	o.AwaitReason(v1alpha1.ReasonAwaitingApproval)
	o.does("suspend", "suspended")
	o.AwaitReason(v1alpha1.ReasonSuspended)
	o.isTold("promote", "perch resume")
	o.does("resume", "resumed")
	o.AwaitReason(v1alpha1.ReasonAwaitingApproval)
	o.does("promote", "is approved")
	o.does(watchCommand, "Complete")

	// The freeze covers both Perch's clock and the command's.
	o.Patch("spec: {stages: [{pool: worker, canary: {soak: 0s}}], freezes: [{from: 2000-01-01T00:00:00Z, to: 2200-01-01T00:00:00Z}]}")
	o.isTold("rollback --now", "add --force")
	o.isTold("rollback --to ffffffff", "does not name one earlier good set")
	o.does("rollback --now --force", "going back")
	o.AwaitReason(v1alpha1.ReasonAwaitingApproval, "removes everything")
	o.does("promote", "is approved")
	o.AwaitReason(v1alpha1.ReasonPinned)
	if got := o.File("worker-1", "/etc/site.conf"); got != "" {
		t.Errorf("after the rollback, worker-1 has %q", got)
	}
}

func TestCLIDoesNotApproveACommitThatItsOwnFetchBrought(t *testing.T) {
	o := operator{begin(t, simulator.Topology{Masters: 1, Workers: 2}, noSoak)}
	reviewed := o.Push(files{"worker.yaml": irreversible(site("worker", "reviewed")["worker.yaml"])})
	o.AwaitReason(v1alpha1.ReasonAwaitingApproval)
	unseen, err := o.Repo.Push(t.Context(), "Set unseen", files{o.Name + "/worker.yaml": irreversible(site("worker", "unseen")["worker.yaml"])})
	o.Must(err)

	o.isTold("promote", "commit "+reviewed[:7]+" was waiting for approval, but commit "+unseen[:7]+" has replaced it")
	o.AwaitReason(v1alpha1.ReasonAwaitingApproval)
	o.does("promote --revision "+unseen[:7], "commit "+unseen[:7]+" is approved")
}

func TestCLIRetriesACommitThatRepeatsTheHaltedOne(t *testing.T) {
	for name, line := range map[string]string{"unnamed": "retry", "named": "retry --revision LATEST"} {
		t.Run(name, func(t *testing.T) {
			o := operator{begin(t, small(), noSoak)}
			o.Fail(simulator.Fault{Effect: simulator.NotReady, Nodes: []string{"worker-1"}, Contains: "risky"})
			halted := o.Push(site("worker", "risky"))
			timeOutNotReady(o.Rollout, "worker-1")
			o.Await(halted, v1alpha1.PhaseHalted)
			awaitReboots(o.Rollout, "worker-1", 2)
			o.Heal()
			latest := o.Push(unrelated("later"))

			o.does(strings.ReplaceAll(line, "LATEST", latest), "commit "+latest[:7]+" is tried again")
			o.Await(latest, v1alpha1.PhaseComplete)
			expectFile(o.Rollout, "risky", o.Each(1, "worker"))
		})
	}
}

func TestOnlyTheLeaderReportsOnTheCluster(t *testing.T) {
	leader := begin(t, simulator.Topology{Masters: 1, Workers: 2}, "")
	leader.StopPerch()
	standby := &harness.Cluster{T: t, Config: leader.Config, Options: leader.Options, PollInterval: leader.PollInterval, PollTimeout: leader.PollTimeout}
	serve := func(replica *harness.Cluster) {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		leader.Must(err)
		leader.Must(listener.Close())
		replica.Options.LeaderElect, replica.Options.MetricsAddress = true, listener.Addr().String()
		replica.StartPerch()
	}
	serve(leader.Cluster)
	leader.Await(leader.Push(site("worker", "new")), v1alpha1.PhaseSoaking)
	serve(standby)
	defer standby.StopPerch()

	for _, series := range []string{
		`perch_rollout_status{phase="Soaking",reason="Progressing",rollout="prod"} 1`,
		`perch_pool_held{pool="perch-worker",rollout="prod"} 1`,
		`perch_source_ready{reason="Succeeded",source="nodes"} 1`,
	} {
		scrapeUntil(leader.Cluster, series)
	}
	if page := scrapeUntil(standby, "go_goroutines"); strings.Contains(page, "\nperch_") {
		t.Errorf("the replica that stands by reports on the cluster:\n%s", page)
	}
	leader.StopPerch()
	scrapeUntil(standby, `perch_stage_updated_nodes{pool="worker",rollout="prod"} 1`)
}

func scrapeUntil(replica *harness.Cluster, series string) (page string) {
	replica.T.Helper()
	replica.Eventually("the metrics have "+series, func() bool {
		response, err := http.Get("http://" + replica.Options.MetricsAddress + "/metrics")
		if err != nil {
			return false
		}
		defer func() { _ = response.Body.Close() }()
		data, err := io.ReadAll(response.Body)
		page = string(data)
		return err == nil && strings.Contains(page, series)
	})
	return page
}
