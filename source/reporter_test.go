package source

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/fstest"
	"time"

	"github.com/fluxcd/pkg/apis/meta"
	"github.com/google/go-cmp/cmp"
	configv1 "github.com/openshift/api/config/v1"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/clock"
	clocktesting "k8s.io/utils/clock/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/source/internal/gittest"
	"nodeperch.dev/perch/source/ledger"
)

const statusBranchName = "perch/status"

func newRollout(t testing.TB, name string, repo *v1alpha1.GitRepository, report v1alpha1.Report, after ...v1alpha1.Upstream) *v1alpha1.Rollout {
	if report.Branch == "" {
		report.Branch = statusBranchName
	}
	return create(t, &v1alpha1.Rollout{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec:       v1alpha1.RolloutSpec{SourceRef: *refTo(repo), Report: &report, After: after},
	})
}

// reporting returns a server with one commit, and a Rollout named nodes that reports to it as the cluster prod.
func reporting(t *testing.T, middleware gittest.Middleware) (*gittest.Repo, *v1alpha1.Rollout) {
	server := gittest.NewRepo(t)
	write(server, "1")
	repo := newRepository(t, server.ServeHTTP(middleware), v1alpha1.GitRepositorySpec{})
	return server, newRollout(t, "nodes", repo, v1alpha1.Report{ClusterName: "prod"})
}

// addTransition records transitions of a revision, as the Rollout's reconciler does.
func addTransition(t testing.TB, rollout *v1alpha1.Rollout, revision string, phases ...v1alpha1.Phase) {
	t.Helper()
	refresh(t, rollout)
	patch := client.MergeFrom(rollout.DeepCopy())
	status := &rollout.Status
	for _, phase := range phases {
		status.Phase, status.Revision, status.Digest = phase, revision, "digest-"+revision
		status.History = append(status.History, v1alpha1.Transition{
			Sequence: rollout.Status.LastSequence() + 1, Time: metav1.Now(), Phase: phase,
			Revision: revision, Digest: status.Digest, Reason: string(phase), Message: "Now " + string(phase),
		})
	}
	gittest.Must(t, plane.Client.Status().Patch(t.Context(), rollout, patch))
}

func newReporter() *Reporter { return NewReporter(perch, perch, clock.RealClock{}) }

func subjects(server *gittest.Repo) []string {
	return strings.Split(server.OnServer("log", "--reverse", "--format=%s", statusBranchName), "\n")
}

func wantLog(t *testing.T, server *gittest.Repo, want ...string) {
	t.Helper()
	if diff := cmp.Diff(want, subjects(server)); diff != "" {
		t.Fatalf("the status branch's log (-want +got):\n%s", diff)
	}
	server.OnServer("fsck", "--strict")
}

func wantReported(t *testing.T, rollout *v1alpha1.Rollout, status metav1.ConditionStatus, reason, text string, sequence int64) {
	t.Helper()
	wantCondition(t, rollout.Status.Conditions, v1alpha1.ReportedCondition, status, reason, text)
	if rollout.Status.Reported != sequence {
		t.Fatalf("got status.reported %d, want %d", rollout.Status.Reported, sequence)
	}
}

func TestOneCommitForEachTransition(t *testing.T) {
	seen, reporter := &traffic{}, newReporter()
	server, rollout := reporting(t, seen.serve)
	main := server.OnServer("rev-parse", "main")
	addTransition(t, rollout, "aaa", v1alpha1.PhaseCanary, v1alpha1.PhaseComplete)
	before := rollout.Status.DeepCopy()

	reconcileOnce(t, reporter, rollout)
	wantLog(t, server, "prod/nodes: Canary aaa", "prod/nodes: Complete aaa")
	wantReported(t, rollout, metav1.ConditionTrue, "Succeeded", "up to date", 2)
	seen.want(t, 2, 1)
	before.Reported, before.Conditions = 2, rollout.Status.Conditions
	if diff := cmp.Diff(*before, rollout.Status); diff != "" {
		t.Errorf("other fields changed:\n%s", diff)
	}
	if got := server.OnServer("ls-tree", "-r", "--name-only", statusBranchName); got != "README.md\nclusters/prod/nodes/README.md\nclusters/prod/nodes/status.yaml" {
		t.Errorf("the branch holds:\n%s", got)
	}

	version := rollout.ResourceVersion
	reconcileOnce(t, reporter, rollout)
	seen.want(t, 0, 0)
	if rollout.ResourceVersion != version || server.OnServer("rev-parse", "main") != main {
		t.Error("something was written although nothing changed")
	}

	edit(t, rollout, func() { rollout.Spec.Report = nil })
	reconcileOnce(t, reporter, rollout)
	if len(rollout.Status.Conditions) > 0 {
		t.Errorf("got %+v with reports turned off", rollout.Status.Conditions)
	}
}

func TestPushWhoseAnswerIsLostIsNotRepeated(t *testing.T) {
	var lose atomic.Bool
	server, rollout := reporting(t, func(w http.ResponseWriter, r *http.Request, git http.Handler) {
		if strings.HasSuffix(r.URL.Path, "/git-receive-pack") && lose.Swap(false) {
			git.ServeHTTP(httptest.NewRecorder(), r)
			panic(http.ErrAbortHandler)
		}
		git.ServeHTTP(w, r)
	})
	addTransition(t, rollout, "aaa", v1alpha1.PhaseComplete)
	lose.Store(true)
	reconcileOnce(t, newReporter(), rollout)
	wantReported(t, rollout, metav1.ConditionFalse, reasonGitOperationFailed, "cannot report", 0)

	addTransition(t, rollout, "bbb", v1alpha1.PhaseRejected)
	reconcileOnce(t, newReporter(), rollout)
	wantLog(t, server, "prod/nodes: Complete aaa", "prod/nodes: Rejected bbb")
}

func TestRolloutCreatedAgainReportsFromItsStart(t *testing.T) {
	reporter := newReporter()
	server, rollout := reporting(t, nil)
	addTransition(t, rollout, "aaa", v1alpha1.PhaseCanary, v1alpha1.PhaseRolledBack)
	reconcileOnce(t, reporter, rollout)

	gittest.Must(t, plane.Client.Delete(t.Context(), rollout))
	rollout = create(t, &v1alpha1.Rollout{ObjectMeta: metav1.ObjectMeta{Name: rollout.Name}, Spec: rollout.Spec})
	addTransition(t, rollout, "bbb", v1alpha1.PhaseComplete)
	reconcileOnce(t, reporter, rollout)
	wantLog(t, server, "prod/nodes: Canary aaa", "prod/nodes: RolledBack aaa", "prod/nodes: Complete bbb")
}

func TestDeletedRolloutIsReportedOnceGitIsBack(t *testing.T) {
	server, rollout := reporting(t, nil)
	server.Hook("pre-receive", "exit 1")
	addTransition(t, rollout, "aaa", v1alpha1.PhaseRolledBack)
	runManager(t, func(mgr manager.Manager) error {
		return NewReporter(mgr.GetClient(), mgr.GetAPIReader(), clock.RealClock{}).SetupWithManager(mgr)
	})
	eventually(t, "the push is refused", func() bool {
		refresh(t, rollout)
		return apimeta.IsStatusConditionFalse(rollout.Status.Conditions, v1alpha1.ReportedCondition)
	})
	gittest.Must(t, plane.Client.Delete(t.Context(), rollout))
	server.Hook("pre-receive", "exit 0")
	eventually(t, "the branch is there", func() bool { return server.OnServer("branch", "--list", statusBranchName) != "" })
	eventually(t, "the deletion is reported", func() bool { return len(subjects(server)) > 1 })
	wantLog(t, server, "prod/nodes: RolledBack aaa", "prod/nodes: Deleted aaa")
}

func TestRolloutDeletedAtRestWithItsSourceShowsAsDeleted(t *testing.T) {
	server, rollout := reporting(t, nil)
	addTransition(t, rollout, "aaa", v1alpha1.PhaseComplete)
	var cached client.Reader
	runManager(t, func(mgr manager.Manager) error {
		cached = mgr.GetClient()
		return NewReporter(mgr.GetClient(), mgr.GetAPIReader(), clock.RealClock{}).SetupWithManager(mgr)
	})
	eventually(t, "it has caught up", func() bool { refresh(t, rollout); return rollout.Status.Reported == 1 })

	repo := &v1alpha1.GitRepository{ObjectMeta: metav1.ObjectMeta{Namespace: rollout.Namespace, Name: rollout.Spec.SourceRef.Name}}
	gittest.Must(t, plane.Client.Delete(t.Context(), repo))
	eventually(t, "the source is gone", func() bool { return cached.Get(t.Context(), client.ObjectKeyFromObject(repo), repo) != nil })
	gittest.Must(t, plane.Client.Delete(t.Context(), rollout))
	eventually(t, "the deletion is reported", func() bool { return len(subjects(server)) > 1 })
	wantLog(t, server, "prod/nodes: Complete aaa", "prod/nodes: Deleted aaa")
	if index := server.OnServer("show", statusBranchName+":README.md"); !strings.Contains(index, "Deleted") || strings.Contains(index, "Complete") {
		t.Errorf("the front page is:\n%s", index)
	}

	const file = "clusters/prod/nodes/status.yaml"
	branch := fstest.MapFS{file: {Data: []byte(server.OnServer("show", statusBranchName+":"+file))}}
	record, err := ledger.Read(branch, ledger.Name{Cluster: "prod", Rollout: "nodes"})
	gittest.Must(t, err)
	completed, later := record.Judge("aaa", 0, time.Time{}), record.Judge("bbb", 0, time.Time{})
	if record.Phase != ledger.PhaseDeleted || completed.Answer != ledger.Go || later.Answer != ledger.Wait || !strings.Contains(later.Why, "was deleted") {
		t.Errorf("the phase is %s, and clusters downstream get %+v and %+v", record.Phase, completed, later)
	}
}

func TestBranchDeletedAtRestIsWrittenAgain(t *testing.T) {
	now := clocktesting.NewFakeClock(time.Now())
	reporter := NewReporter(perch, perch, now)
	server, rollout := reporting(t, nil)
	addTransition(t, rollout, "aaa", v1alpha1.PhaseCanary, v1alpha1.PhaseComplete)
	comeBack := func() {
		t.Helper()
		now.Step(reconcileOnce(t, reporter, rollout))
	}
	comeBack()
	version := rollout.ResourceVersion
	if comeBack(); rollout.ResourceVersion != version {
		t.Error("reading a branch that is up to date wrote to the Rollout")
	}

	server.OnServer("update-ref", "-d", "refs/heads/"+statusBranchName)
	server.Hook("pre-receive", "exit 1")
	comeBack()
	wantReported(t, rollout, metav1.ConditionFalse, reasonPushRefused, "cannot report", 2)
	server.Hook("pre-receive", "exit 0")
	comeBack()
	wantReported(t, rollout, metav1.ConditionTrue, meta.SucceededReason, "up to date", 2)
	wantLog(t, server, "prod/nodes: Canary aaa", "prod/nodes: Complete aaa")
}

func TestRefusedPushShowsAndCatchesUp(t *testing.T) {
	server, rollout := reporting(t, nil)
	server.Hook("pre-receive", "echo this branch is protected; exit 1")
	addTransition(t, rollout, "aaa", v1alpha1.PhaseComplete)
	if next := reconcileOnce(t, newReporter(), rollout); next == 0 {
		t.Error("it does not try again")
	}
	wantReported(t, rollout, metav1.ConditionFalse, reasonPushRefused, "this branch is protected", 0)

	addTransition(t, rollout, "bbb", v1alpha1.PhaseCanary, v1alpha1.PhaseRolledBack)
	server.Hook("pre-receive", "exit 0")
	runManager(t, func(mgr manager.Manager) error {
		return NewReporter(mgr.GetClient(), mgr.GetAPIReader(), clock.RealClock{}).SetupWithManager(mgr)
	})
	reported := func() bool { refresh(t, rollout); return rollout.Status.Reported == rollout.Status.LastSequence() }
	eventually(t, "it has caught up", reported)
	addTransition(t, rollout, "ccc", v1alpha1.PhaseComplete)
	eventually(t, "the new transition is reported", reported)
	wantLog(t, server, "prod/nodes: Complete aaa", "prod/nodes: Canary bbb", "prod/nodes: RolledBack bbb", "prod/nodes: Complete ccc")
}

func TestRaceThatIsAlwaysLostShows(t *testing.T) {
	var rival func()
	server, rollout := reporting(t, func(w http.ResponseWriter, r *http.Request, git http.Handler) {
		if strings.HasSuffix(r.URL.Path, "/git-receive-pack") && rival != nil {
			rival()
		}
		git.ServeHTTP(w, r)
	})
	now := clocktesting.NewFakeClock(time.Now())
	reporter := NewReporter(perch, perch, now)
	addTransition(t, rollout, "aaa", v1alpha1.PhaseComplete)
	reconcileOnce(t, reporter, rollout)

	rival = func() {
		tip := server.OnServer("commit-tree", "-m", "Rival", "-p", statusBranchName, statusBranchName+"^{tree}")
		server.OnServer("update-ref", "refs/heads/"+statusBranchName, tip)
	}
	addTransition(t, rollout, "bbb", v1alpha1.PhaseComplete)
	reconcileOnce(t, reporter, rollout)
	wantReported(t, rollout, metav1.ConditionTrue, meta.SucceededReason, "", 1)
	now.Step(6 * time.Minute)
	reconcileOnce(t, reporter, rollout)
	wantReported(t, rollout, metav1.ConditionFalse, reasonBranchBusy, statusBranchName, 1)

	rival = nil
	reconcileOnce(t, reporter, rollout)
	wantReported(t, rollout, metav1.ConditionTrue, meta.SucceededReason, "up to date", 2)
	wantLog(t, server, "prod/nodes: Complete aaa", "Rival", "Rival", "prod/nodes: Complete bbb")
}

func TestNeverTheSourceBranch(t *testing.T) {
	server := gittest.NewRepo(t)
	server.Commit("Start", gittest.Files{"README.md": "Nothing yet."})
	server.Git("switch", "--quiet", "--create", "staging")
	write(server, "1")
	server.Git("switch", "--quiet", "--create", "merged")
	server.Commit("Merge the status", gittest.Files{"clusters/dev/nodes/status.yaml": "{}"})
	url, refs := server.ServeHTTP(nil), server.OnServer("show-ref")
	alias := v1alpha1.GitURL(server.ServeHTTP(nil))
	for name, test := range map[string]struct {
		ref    v1alpha1.GitRef
		report v1alpha1.Report
		want   string
	}{
		"the default branch":         {v1alpha1.GitRef{}, v1alpha1.Report{Branch: "main"}, "the source follows this branch"},
		"one that is still to be":    {v1alpha1.GitRef{Branch: "next"}, v1alpha1.Report{Branch: "next"}, "the source follows this branch"},
		"by its full name":           {v1alpha1.GitRef{Name: "refs/heads/main"}, v1alpha1.Report{Branch: "main", URL: v1alpha1.GitURL(url + "/")}, "the source follows this branch"},
		"at another address":         {v1alpha1.GitRef{Branch: "main"}, v1alpha1.Report{Branch: "main", URL: alias}, "the source follows this branch"},
		"with status merged into it": {v1alpha1.GitRef{Branch: "main"}, v1alpha1.Report{Branch: "merged"}, "not a status branch"},
		"another cluster's source":   {v1alpha1.GitRef{Branch: "main"}, v1alpha1.Report{Branch: "staging"}, "not a status branch"},
	} {
		t.Run(name, func(t *testing.T) {
			repo := newRepository(t, url, v1alpha1.GitRepositorySpec{Ref: test.ref})
			if test.report.URL == alias {
				reconcileOnce(t, newRepositories(), repo)
			}
			rollout := newRollout(t, "", repo, test.report)
			addTransition(t, rollout, "aaa", v1alpha1.PhaseComplete)
			reconcileOnce(t, newReporter(), rollout)
			wantReported(t, rollout, metav1.ConditionFalse, reasonBranchUnfit, test.want, 0)
		})
	}
	if got := server.OnServer("show-ref"); got != refs {
		t.Errorf("the refs changed to:\n%s", got)
	}
}

func TestAnotherRepositoryNeverGetsTheSourcesCredentials(t *testing.T) {
	status := gittest.NewRepo(t)
	url := status.ServeHTTP(func(w http.ResponseWriter, r *http.Request, git http.Handler) {
		if r.Header.Get("Authorization") != "" {
			t.Error("the source's credentials were sent")
		}
		git.ServeHTTP(w, r)
	})
	secret := newSecret(t, map[string]string{"bearerToken": "for-the-source"})
	repo := newRepository(t, gittest.NewRepo(t).ServeHTTP(nil), v1alpha1.GitRepositorySpec{SecretRef: refTo(secret)})
	rollout := newRollout(t, "nodes", repo, v1alpha1.Report{URL: v1alpha1.GitURL(url), ClusterName: "prod"})
	addTransition(t, rollout, "aaa", v1alpha1.PhaseComplete)
	reconcileOnce(t, newReporter(), rollout)
	wantLog(t, status, "prod/nodes: Complete aaa")
}

func TestSignedOverSSHUnderTheInfrastructureName(t *testing.T) {
	infrastructure := create(t, &configv1.Infrastructure{ObjectMeta: metav1.ObjectMeta{Name: "cluster"}})
	gittest.Must(t, plane.Client.Status().Patch(t.Context(), infrastructure, client.RawPatch(types.MergePatchType, []byte(`{"status":{"infrastructureName":"prod-x7k2p"}}`))))

	status, user, host, signer := gittest.NewRepo(t), gittest.NewKey(t), gittest.NewKey(t), gittest.Keygen(t, "ed25519", "secret")
	url, hostName := status.ServeSSH(user, host)
	rollout := newRollout(t, "nodes", newRepository(t, gittest.NewRepo(t).ServeHTTP(nil), v1alpha1.GitRepositorySpec{}), v1alpha1.Report{
		URL:           v1alpha1.GitURL(url),
		SecretRef:     refTo(newSecret(t, map[string]string{"identity": string(user.Private), "known_hosts": hostName + " " + string(host.Public)})),
		SigningKeyRef: refTo(newSecret(t, map[string]string{"identity": string(signer.Private), "passphrase": "secret"})),
	})
	addTransition(t, rollout, "aaa", v1alpha1.PhaseComplete)
	reconcileOnce(t, newReporter(), rollout)
	wantLog(t, status, "prod-x7k2p/nodes: Complete aaa")

	gittest.Write(t, signer.ID+".allowed", "perch@noreply.invalid "+string(signer.Public))
	status.OnServer("-c", "gpg.ssh.allowedSignersFile="+signer.ID+".allowed", "verify-commit", statusBranchName)
}

func TestTwentyWritersLoseNothing(t *testing.T) {
	server := gittest.NewRepo(t)
	write(server, "1")
	repo := newRepository(t, server.ServeHTTP(nil), v1alpha1.GitRepositorySpec{})
	var (
		rollouts []*v1alpha1.Rollout
		writers  sync.WaitGroup
	)
	for i := range 20 {
		rollout := newRollout(t, "", repo, v1alpha1.Report{ClusterName: v1alpha1.ClusterName(fmt.Sprint("edge-", i))})
		addTransition(t, rollout, "aaa", v1alpha1.PhaseCanary, v1alpha1.PhaseComplete)
		rollouts = append(rollouts, rollout)
	}
	for _, rollout := range rollouts {
		writers.Go(func() {
			for reporter := newReporter(); ; {
				result, err := reporter.Reconcile(t.Context(), reconcile.Request{NamespacedName: client.ObjectKeyFromObject(rollout)})
				if err != nil || result.RequeueAfter == recheckInterval {
					return
				}
				time.Sleep(result.RequeueAfter)
			}
		})
	}
	writers.Wait()

	log, index := subjects(server), server.OnServer("show", statusBranchName+":README.md")
	for _, rollout := range rollouts {
		refresh(t, rollout)
		name := string(rollout.Spec.Report.ClusterName) + "/" + rollout.Name
		i := slices.Index(log, name+": Canary aaa")
		if i < 0 || log[i+1] != name+": Complete aaa" || !strings.Contains(index, "["+name+"]") ||
			!apimeta.IsStatusConditionTrue(rollout.Status.Conditions, v1alpha1.ReportedCondition) {
			t.Errorf("%s is missing from the log or the front page; its conditions are %+v", name, rollout.Status.Conditions)
		}
	}
	if len(log) != 40 {
		t.Errorf("got %d commits, want 40", len(log))
	}
}
