package source

import (
	"encoding/json"
	"errors"
	"fmt"
	"html"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/fluxcd/pkg/apis/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/source/internal/gittest"
)

// hosted is a private repository on Gitea, with one commit.
type hosted struct {
	*gittest.Repo
	gitea *gittest.Gitea
	path  string
	first string
}

func host(t *testing.T, gitea *gittest.Gitea) hosted {
	name := fmt.Sprint("nodes-", serial.Add(1))
	gitea.API(t, http.MethodPost, "/user/repos", fmt.Sprintf(`{"name": %q, "private": true, "default_branch": "main"}`, name))
	h := hosted{Repo: gittest.NewRepo(t), gitea: gitea, path: "/" + gittest.GiteaUser + "/" + name}
	h.Bare = strings.Replace(gitea.HTTP, "://", "://"+gittest.GiteaUser+":"+gittest.GiteaPassword+"@", 1) + h.path
	h.first = write(h.Repo, "1")
	return h
}

func (h hosted) api(t *testing.T, method, path, body string) {
	h.gitea.API(t, method, "/repos"+h.path+path, body)
}

func (h hosted) token(t *testing.T, scope string) *meta.LocalObjectReference {
	var token struct{ SHA1 string }
	request := fmt.Sprintf(`{"name": "perch-%d", "scopes": ["%s:repository"]}`, serial.Add(1), scope)
	gittest.Must(t, json.Unmarshal(h.gitea.API(t, http.MethodPost, "/users/"+gittest.GiteaUser+"/tokens", request), &token))
	if scope == "write" { // One as a bearer token and one as a password, so that both ways are tried.
		return refTo(newSecret(t, map[string]string{"bearerToken": token.SHA1}))
	}
	return refTo(newSecret(t, map[string]string{"username": "perch", "password": token.SHA1}))
}

func (h hosted) deployKey(t *testing.T, scope string) *meta.LocalObjectReference {
	key := gittest.NewKey(t)
	h.api(t, http.MethodPost, "/keys", fmt.Sprintf(`{"title": %q, "key": %q, "read_only": %t}`, scope, key.Public, scope == "read"))
	return refTo(newSecret(t, map[string]string{"identity": string(key.Private), "known_hosts": h.gitea.KnownHosts}))
}

func TestForge(t *testing.T) {
	gitea := gittest.StartGitea(t)
	t.Run("token", func(t *testing.T) { h := host(t, gitea); fetchAndReport(t, h, gitea.HTTP, h.token) })
	t.Run("deploy key", func(t *testing.T) { h := host(t, gitea); fetchAndReport(t, h, gitea.SSH, h.deployKey) })
	t.Run("sparse with a token", func(t *testing.T) { h := host(t, gitea); fetchSparsely(t, h, gitea.HTTP, h.token(t, "read")) })
	t.Run("sparse with a deploy key", func(t *testing.T) { h := host(t, gitea); fetchSparsely(t, h, gitea.SSH, h.deployKey(t, "read")) })
	t.Run("webhook", func(t *testing.T) { pushCallsTheWebhook(t, host(t, gitea)) })
	t.Run("protected branch", func(t *testing.T) { protectedBranchRefuses(t, host(t, gitea)) })
	t.Run("commit statuses", func(t *testing.T) { commitsGetStatuses(t, host(t, gitea)) })
	t.Run("page", func(t *testing.T) { textStaysText(t, host(t, gitea)) })
}

func fetchAndReport(t *testing.T, h hosted, server string, credentials func(t *testing.T, scope string) *meta.LocalObjectReference) {
	repositories, reporter := newRepositories(), newReporter()
	repo := newRepository(t, server+h.path+".git", v1alpha1.GitRepositorySpec{})
	reconcileOnce(t, repositories, repo)
	if repo.Status.Revision != "" {
		t.Fatal("the repository is not private")
	}
	edit(t, repo, func() { repo.Spec.SecretRef = credentials(t, "read") })
	reconcileOnce(t, repositories, repo)
	wantSnapshot(t, repositories, repo, h.first, "1")
	older, second := repo.DeepCopy(), write(h.Repo, "2")
	reconcileOnce(t, repositories, repo)
	wantSnapshot(t, repositories, repo, second, "2")
	wantSnapshot(t, newRepositories(), older, h.first, "1")
	amended := write(h.Repo, "3", "--amend")
	reconcileOnce(t, repositories, repo)
	wantSnapshot(t, repositories, repo, amended, "3")

	rollout := newRollout(t, "nodes", repo, v1alpha1.Report{ClusterName: "prod"})
	addTransition(t, rollout, amended, v1alpha1.PhaseCanary, v1alpha1.PhaseComplete)
	reconcileOnce(t, reporter, rollout)
	if got := rollout.Status.Conditions[0]; rollout.Status.Reported != 0 || !strings.Contains(got.Message, "rights") {
		t.Fatalf("got %+v for a push with the right to read alone", got)
	}
	edit(t, rollout, func() { rollout.Spec.Report.SecretRef = credentials(t, "write") })
	reconcileOnce(t, reporter, rollout)
	wantReported(t, rollout, metav1.ConditionTrue, meta.SucceededReason, "up to date", 2)
	h.Git("fetch", "--quiet", h.Bare, statusBranchName)
	if got := h.Git("show", "FETCH_HEAD:clusters/prod/nodes/status.yaml"); !strings.Contains(got, "\nphase: Complete\n") {
		t.Errorf("status.yaml is:\n%s", got)
	}
}

func fetchSparsely(t *testing.T, h hosted, server string, secret *meta.LocalObjectReference) {
	// The video is past the limit, so each fetch below shows that Gitea left it out.
	h.Commit("Grow", gittest.Files{"ops/video": strings.Repeat("0", 65<<20)})
	repositories := newRepositories()
	repo := newRepository(t, server+h.path+".git", v1alpha1.GitRepositorySpec{SecretRef: secret, SparseCheckout: []string{"a", "ops/nodes"}})
	for _, content := range []string{"2", "3"} {
		revision := h.Commit("Write "+content, gittest.Files{"a": content, "ops/nodes/same": "same", "ops/nodes/b": content})
		reconcileOnce(t, repositories, repo)
		wantCondition(t, repo.Status.Conditions, meta.ReadyCondition, metav1.ConditionTrue, meta.SucceededReason, "Fetched")
		wantSnapshot(t, repositories, repo, revision, content)
	}
	write(h.Repo, "4")
	wantSnapshot(t, newRepositories(), repo, repo.Status.Revision, "3")
}

func pushCallsTheWebhook(t *testing.T, h hosted) {
	repo := newRepository(t, h.gitea.HTTP+h.path, v1alpha1.GitRepositorySpec{
		SecretRef: h.token(t, "read"), Interval: "24h",
		Webhook: &v1alpha1.GitWebhook{SecretRef: *refTo(newSecret(t, map[string]string{"token": "s3cret"}))},
	})
	port := gittest.FreePort(t)
	runRepositories(t)
	runManager(t, func(mgr manager.Manager) error {
		return NewWebhook(perch, perch, clock.RealClock{}).SetupWithManager(mgr, "127.0.0.1:"+port)
	})
	gittest.AwaitPort(t, port)
	awaitRevision(t, repo, h.first)
	h.api(t, http.MethodPost, "/hooks", fmt.Sprintf(`{"type": "gitea", "active": true, "events": ["push"],
		"config": {"url": "http://127.0.0.1:%s/hook/%s", "content_type": "json", "secret": "s3cret"}}`, port, repo.Name))
	awaitRevision(t, repo, write(h.Repo, "2"))
}

func (h hosted) rollout(t *testing.T) *v1alpha1.Rollout {
	repo := newRepository(t, h.gitea.HTTP+h.path, v1alpha1.GitRepositorySpec{SecretRef: h.token(t, "write")})
	return newRollout(t, "nodes", repo, v1alpha1.Report{ClusterName: "prod"})
}

func protectedBranchRefuses(t *testing.T, h hosted) {
	rollout, reporter := h.rollout(t), newReporter()
	h.api(t, http.MethodPost, "/branch_protections", `{"rule_name": "perch/*", "enable_push": false}`)
	addTransition(t, rollout, h.first, v1alpha1.PhaseComplete)
	reconcileOnce(t, reporter, rollout)
	wantReported(t, rollout, metav1.ConditionFalse, reasonPushRefused, "protected branch", 0)

	h.api(t, http.MethodPatch, "/branch_protections/perch%2F*", `{"enable_push": true}`)
	reconcileOnce(t, reporter, rollout)
	wantReported(t, rollout, metav1.ConditionTrue, meta.SucceededReason, "up to date", 1)
}

func textStaysText(t *testing.T, h hosted) {
	const subject = "![x](/x.png) <b>y</b> | `z` **w** [v](/v) $u$ ~~t~~ &amp; \\"
	rollout := h.rollout(t)
	addTransition(t, rollout, h.first, v1alpha1.PhaseComplete)
	rollout.Status.Subject = subject
	gittest.Must(t, plane.Client.Status().Update(t.Context(), rollout))
	reconcileOnce(t, newReporter(), rollout)

	h.Git("fetch", "--quiet", h.Bare, statusBranchName)
	request, err := json.Marshal(map[string]string{"Mode": "gfm", "Text": h.Git("show", "FETCH_HEAD:clusters/prod/nodes/README.md")})
	gittest.Must(t, err)
	if page := string(h.gitea.API(t, http.MethodPost, "/markdown", string(request))); !strings.Contains(page, "<td>"+html.EscapeString(subject)+"</td>") {
		t.Errorf("Gitea shows the page as:\n%s", page)
	}
}

// statuses returns the latest status of each context, as Gitea shows them on a commit.
func (h hosted) statuses(t *testing.T, revision string) string {
	var combined struct {
		Statuses []struct {
			Context, Status, Description string
			Link                         string `json:"target_url"`
		}
	}
	gittest.Must(t, json.Unmarshal(h.gitea.API(t, http.MethodGet, "/repos"+h.path+"/commits/"+revision+"/status", ""), &combined))
	return fmt.Sprint(combined.Statuses)
}

func commitsGetStatuses(t *testing.T, h hosted) {
	const page = "/src/branch/perch/status/clusters/prod/nodes/README.md"
	// The source is fetched over SSH, so the API needs an address and a Secret of its own.
	repo := newRepository(t, h.gitea.SSH+h.path+".git", v1alpha1.GitRepositorySpec{SecretRef: h.deployKey(t, "write")})
	rollout := newRollout(t, "nodes", repo, v1alpha1.Report{
		ClusterName: "prod", CommitStatus: &v1alpha1.CommitStatus{Type: v1alpha1.Gitea, Address: h.gitea.HTTP + "/api/v1", SecretRef: h.token(t, "read")},
	})
	d := deliveriesOf(t, rollout)
	want := func(revision, status string) {
		t.Helper()
		if got, want := h.statuses(t, revision), "[{perch/prod/nodes "+status+" "+h.gitea.HTTP+h.path+page+"}]"; got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	addTransition(t, rollout, h.first, v1alpha1.PhaseCanary)
	d.drain(v1alpha1.CommitStatusTarget)
	d.wantProblem("HTTP 403 Forbidden; the token must be valid, and have the scope write:repository")

	// A source that is fetched over HTTP with a token needs neither.
	edit(t, repo, func() {
		repo.Spec.URL, repo.Spec.SecretRef = v1alpha1.GitURL(h.gitea.HTTP+h.path+".git"), h.token(t, "write")
	})
	edit(t, rollout, func() { rollout.Spec.Report.CommitStatus = &v1alpha1.CommitStatus{Type: v1alpha1.Gitea} })
	d.drain(v1alpha1.CommitStatusTarget)
	want(h.first, "pending Canary: Now Canary")

	second, third, gone := write(h.Repo, "2"), write(h.Repo, "3"), strings.Repeat("1", 40)
	addTransition(t, rollout, second, v1alpha1.PhaseCanary, v1alpha1.PhaseRollingBack, v1alpha1.PhaseRolledBack)
	addTransition(t, rollout, gone, v1alpha1.PhaseComplete)
	addTransition(t, rollout, third, v1alpha1.PhaseCanary, v1alpha1.PhaseSoaking, v1alpha1.PhaseComplete)
	d.drain(v1alpha1.CommitStatusTarget)
	d.wantDelivered(v1alpha1.CommitStatusTarget, 8)
	want(h.first, "warning Superseded by commit "+second[:7])
	want(second, "failure RolledBack: Now RolledBack")
	want(third, "success Complete: Now Complete")

	reconcileOnce(t, newReporter(), rollout)
	h.api(t, http.MethodPatch, "", `{"private": false}`)
	response, err := http.Get(h.gitea.HTTP + h.path + page)
	gittest.Must(t, err)
	body, err := io.ReadAll(response.Body)
	if gittest.Must(t, errors.Join(err, response.Body.Close())); !strings.Contains(string(body), "nodes on prod") {
		t.Errorf("the link leads to %s, and not to the Rollout's page", response.Status)
	}
}
