package commitstatus

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/source/git"
)

func TestMarks(t *testing.T) {
	// An entry such as a1:Canary is about commit a1, whose digest is a. A plus marks a notice, and - stands for no commit.
	for history, want := range map[string]string{
		"a1:Waiting a1:Canary a1:Complete":                                   "a1:pending a1:pending a1:success",
		"a1:Canary a1:RollingBack a1:RolledBack":                             "a1:pending a1:failure a1:failure",
		"a1:Complete a1:Waiting +a1:Waiting a1:Complete":                     "a1:success a1:success",
		"a1:RolledBack a1:Waiting a1:Canary a1:Waiting":                      "a1:failure a1:pending a1:pending",
		"a1:Canary b1:Canary b1:Complete":                                    "a1:pending a1:superseded b1:pending b1:success",
		"a1:Canary a2:Soaking a2:Complete a3:Complete":                       "a1:pending a2:pending a1:success a2:success a3:success",
		"a1:Canary a2:Halted a2:Promoting a2:Complete":                       "a1:pending a1:failure a2:failure a2:pending a1:success a2:success",
		"a1:Halted b1:Canary":                                                "a1:failure b1:pending",
		"a1:Canary +b1:Rejected/Rejected a1:Complete":                        "a1:pending b1:failure a1:success",
		"-:Canary +a2:Complete -:Complete":                                   "a2:success",
		"b1:Complete a1:Canary b1:RolledBack/Pinned":                         "b1:success a1:pending a1:success b1:failure",
		"a1:Waiting -:Canary -:Complete a1:Canary a1:Halted":                 "a1:pending a1:pending a1:failure",
		"a1:Rejected a1:Waiting/Suspended a1:Waiting a1:Waiting":             "a1:failure a1:pending a1:pending",
		"a1:Canary +b1:Rejected a1:Complete b1:Waiting":                      "a1:pending b1:failure a1:success b1:pending",
		"b1:Waiting -:Canary +a2:Complete -:Complete a2:Waiting":             "b1:pending b1:superseded a2:success",
		"b1:Complete c1:Rejected a1:Canary b1:RolledBack/Pinned c1:Rejected": "b1:success c1:failure a1:pending a1:success b1:failure c1:failure",
	} {
		var entries []v1alpha1.Transition
		var open []v1alpha1.OpenCommit
		var got []string
		for word := range strings.FieldsSeq(history) {
			commit, state, _ := strings.Cut(strings.TrimPrefix(word, "+"), ":")
			phase, reason, _ := strings.Cut(state, "/")
			entry := v1alpha1.Transition{Revision: strings.Trim(commit, "-"), Digest: commit[:1], Phase: v1alpha1.Phase(phase), Reason: reason}
			if word[0] == '+' {
				entry.Kind = v1alpha1.TransitionNotice
			}
			if entry.Phase.IsOutcome() {
				entry.Summary = &v1alpha1.Summary{}
			}
			if entry.Phase == v1alpha1.PhaseRejected || reason == v1alpha1.ReasonSuspended {
				entry.Digest = "" // The only commit that is suspended here is a rejected one.
			}
			entries = append(entries, entry)
			var marks []Mark
			marks, open = Marks(open, entries)
			for _, mark := range marks {
				got = append(got, fmt.Sprint(mark.Revision, ":", mark.State))
			}
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s: got %s, want %s", history, got, want)
		}
	}
}

func TestNoCommitStaysPendingInABusyRepository(t *testing.T) {
	var open []v1alpha1.OpenCommit
	states := map[string]State{}
	const commits = maxOpen + 3
	for i := range commits {
		entry := v1alpha1.Transition{Revision: fmt.Sprint(i), Digest: "a", Phase: v1alpha1.PhaseSoaking}
		if i == commits-1 {
			entry.Phase = v1alpha1.PhaseComplete
		}
		var marks []Mark
		if marks, open = Marks(open, []v1alpha1.Transition{entry}); len(open) > maxOpen {
			t.Fatalf("%d commits are open", len(open))
		}
		for _, mark := range marks {
			states[mark.Revision] = mark.State
		}
	}
	for i := range commits {
		want := Success
		if i == 1 || i == 2 {
			want = Superseded
		}
		if got := states[fmt.Sprint(i)]; got != want {
			t.Errorf("commit %d is %s, want %s", i, got, want)
		}
	}
}

func repositoryAt(t *testing.T, host v1alpha1.GitHost, source, address string) (*Repository, *url.URL) {
	t.Helper()
	parsed, err := git.ParseAddress(source, false)
	if err != nil {
		t.Fatal(err)
	}
	repository, err := NewRepository(v1alpha1.CommitStatus{Type: host, Address: address}, parsed.URL())
	if err != nil {
		t.Fatal(err)
	}
	return repository, parsed.URL()
}

// The addresses are only compared, and never contacted.
func TestAddresses(t *testing.T) {
	for _, c := range []struct {
		host                       v1alpha1.GitHost
		source, address, api, link string
	}{
		{v1alpha1.GitHub, "git@github.com:ops/nodes.git", "", "https://api.github.com/repos/ops/nodes/statuses/a", "https://github.com/ops/nodes/blob/b/f"},
		{v1alpha1.GitHub, "ssh://git@ssh.github.com:443/ops/nodes", "https://api.github.com/", "https://api.github.com/repos/ops/nodes/statuses/a", "https://github.com/ops/nodes/blob/b/f"},
		{v1alpha1.GitHub, "https://corp.ghe.com/ops/nodes", "", "https://api.corp.ghe.com/repos/ops/nodes/statuses/a", "https://corp.ghe.com/ops/nodes/blob/b/f"},
		{v1alpha1.GitHub, "https://example.com:8443/ops/nodes.git/", "", "https://example.com:8443/api/v3/repos/ops/nodes/statuses/a", "https://example.com:8443/ops/nodes/blob/b/f"},
		{v1alpha1.GitLab, "ssh://git@example.com:2222/ops/sub/nodes.git", "", "https://example.com/api/v4/projects/ops%2Fsub%2Fnodes/statuses/a", "https://example.com/ops/sub/nodes/-/blob/b/f"},
		{v1alpha1.GitLab, "https://example.com/git/ops/nodes", "https://example.com/git/api/v4", "https://example.com/git/api/v4/projects/ops%2Fnodes/statuses/a", "https://example.com/git/ops/nodes/-/blob/b/f"},
		{v1alpha1.Gitea, "git@example.com:git/nodes", "https://example.com/git", "https://example.com/git/api/v1/repos/git/nodes/statuses/a", "https://example.com/git/git/nodes/src/branch/b/f"},
	} {
		repository, source := repositoryAt(t, c.host, c.source, c.address)
		if api, link := repository.statusURL("a"), repository.Link(source, "b", "f"); api != c.api || link != c.link {
			t.Errorf("%s: got %s and %s, want %s and %s", c.source, api, link, c.api, c.link)
		}
		if link := repository.Link(&url.URL{Host: "other.example.com"}, "b", "f"); link != "" {
			t.Errorf("%s: got %s for a status branch on another host", c.source, link)
		}
	}
}

// set returns what a server receives, and the error that its answer leads to.
func set(t *testing.T, host v1alpha1.GitHost, mark Mark, code int, answer string) (got status, _ error) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if err := json.NewDecoder(r.Body).Decode(&got); err != nil && r.Method == http.MethodPost {
			t.Error(err)
		}
		w.WriteHeader(code)
		fmt.Fprint(w, answer)
	}))
	defer server.Close()
	repository, _ := repositoryAt(t, host, server.URL+"/ops/nodes", "")
	err := Client{Repository: repository, HTTP: server.Client(), Token: "s3cret", Context: "perch/prod/nodes", Page: "page"}.Set(t.Context(), mark)
	return got, err
}

func TestEachHostGetsItsOwnWords(t *testing.T) {
	long, clipped := "🐛\n"+strings.Repeat("é", 200), "\ufffd "+strings.Repeat("é", 137)+"…"
	for _, c := range []struct {
		host              v1alpha1.GitHost
		state             State
		word, description string
	}{
		{v1alpha1.GitHub, Pending, "pending", clipped},
		{v1alpha1.GitHub, Failure, "failure", clipped},
		{v1alpha1.GitHub, Superseded, "error", clipped},
		{v1alpha1.GitLab, Pending, "pending", "Waiting or rolling out"},
		{v1alpha1.GitLab, Success, "success", clipped},
		{v1alpha1.GitLab, Failure, "failed", clipped},
		{v1alpha1.GitLab, Superseded, "canceled", clipped},
	} {
		got, err := set(t, c.host, Mark{"a", c.state, long}, http.StatusCreated, `{"id": 1}`)
		if want := (status{c.word, "perch/prod/nodes", c.description, "page"}); err != nil || got != want {
			t.Errorf("%s: got %+v (%v), want %+v", c.host, got, err, want)
		}
	}
}

// The answers have the words of the hosts. Only Gitea also runs for real, in TestForge.
func TestRefusals(t *testing.T) {
	const repeated = `{"message":"Cannot transition status via :enqueue from :pending"}`
	for _, c := range []struct {
		host         v1alpha1.GitHost
		state        State
		code         int
		answer, want string
		is           error
	}{
		{v1alpha1.GitLab, Pending, 400, repeated, "<nil>", nil},
		{v1alpha1.GitLab, Success, 400, repeated, "HTTP 400", nil},
		{v1alpha1.GitLab, Success, 409, `{"message":"Another update to this commit status is in progress"}`, "HTTP 409", nil},
		{v1alpha1.GitLab, Success, 404, `{"message":"404 References for commit Not Found"}`, "gets no status", ErrNoStatus},
		{v1alpha1.GitLab, Success, 404, `{"message":"404 Project Not Found"}`, "that the token may see ops/nodes", nil},
		{v1alpha1.GitLab, Success, 200, `<html>Sign in</html>`, "not as the API of gitlab", nil},
		{v1alpha1.GitHub, Success, 422, `{"message":"No commit found for SHA: a"}`, "gets no status", ErrNoStatus},
		{v1alpha1.GitHub, Success, 422, `{"errors":"This SHA and context has reached the maximum number of statuses."}`, "gets no status", ErrNoStatus},
		{v1alpha1.Gitea, Success, 500, `{"message":""}`, "HTTP 500", nil},
		{v1alpha1.GitHub, Success, 403, `{"message":"You have exceeded a secondary rate limit"}`, "HTTP 403", nil},
		{v1alpha1.GitHub, Success, 401, `{"message":"Bad credentials s3cret"}`, "Commit statuses: write", git.ErrDenied},
	} {
		_, err := set(t, c.host, Mark{"a", c.state, ""}, c.code, c.answer)
		if text := fmt.Sprint(err); !strings.Contains(text, c.want) || strings.Contains(text, "s3cret") ||
			errors.Is(err, ErrNoStatus) != errors.Is(c.is, ErrNoStatus) || errors.Is(err, git.ErrDenied) != errors.Is(c.is, git.ErrDenied) {
			t.Errorf("%s: got %v, want %q and %v", c.answer, err, c.want, c.is)
		}
	}
}
