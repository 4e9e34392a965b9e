package source

import (
	"fmt"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/fluxcd/pkg/apis/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/clock"
	clocktesting "k8s.io/utils/clock/testing"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/source/internal/gittest"
)

func TestGitHubAppFetches(t *testing.T) {
	server, now := gittest.NewRepo(t), clocktesting.NewFakeClock(time.Now())
	github, repositories := gittest.NewGitHubApp(t, now), NewRepositories(perch, perch, now)
	url, authority := server.ServeHTTPS(nil, github.Serve)
	data := github.Secret(url)
	data["ca.crt"] = string(authority)
	repo := newRepository(t, url, v1alpha1.GitRepositorySpec{SecretRef: refTo(newSecret(t, data))})
	fetches := func(content string, tokens int) {
		t.Helper()
		revision := write(server, content)
		reconcileOnce(t, repositories, repo)
		wantSnapshot(t, repositories, repo, revision, content)
		if github.Issued() != tokens {
			t.Fatalf("got %d tokens, want %d", github.Issued(), tokens)
		}
	}
	fetches("1", 1)
	fetches("2", 1)
	now.Step(55 * time.Minute)
	fetches("3", 2)

	github.Revoke()
	reconcileOnce(t, repositories, repo)
	wantCondition(t, repo.Status.Conditions, meta.ReadyCondition, metav1.ConditionFalse, reasonAuthenticationFailed, "HTTP 401")
	if status := fmt.Sprint(repo.Status); strings.Contains(status, "ghs_") {
		t.Errorf("the status shows a token: %s", status)
	}
	fetches("4", 3)
}

func TestKeysOfASecret(t *testing.T) {
	server := gittest.NewRepo(t)
	write(server, "1")
	public, private := server.ServeHTTP(nil), server.ServeHTTP(gittest.BasicAuth("perch", "s3cret"))
	_, authority := server.ServeHTTPS(nil, nil)
	// Perch must refuse this App before it connects, because the repositories are on 127.0.0.1.
	elsewhere := gittest.NewGitHubApp(t, nil).Secret(strings.Replace(public, "127.0.0.1", "localhost", 1))
	both := map[string]string{"username": "perch", "password": "s3cret", "token": "for a webhook"}
	maps.Copy(both, elsewhere)

	for _, c := range []struct {
		url          string
		data         map[string]string
		reason, text string
	}{
		{private, both, meta.SucceededReason, "Fetched"},
		{public, nil, meta.SucceededReason, "Fetched"},
		{public, map[string]string{"ca.crt": string(authority), "token": "for a webhook"}, meta.SucceededReason, "Fetched"},
		{private, map[string]string{"ca.crt": string(authority), "token": "s3cret"}, reasonAuthenticationFailed, "Perch does not use token"},
		{public, map[string]string{"user": "perch", "Password": "s3cret"}, reasonSecretInvalid, "Perch does not use Password, user"},
		{public, map[string]string{"githubAppID": "7"}, reasonSecretInvalid, "githubAppInstallationID"},
		{public, elsewhere, reasonSecretInvalid, "are not sent to 127.0.0.1"},
	} {
		repo := newRepository(t, c.url, v1alpha1.GitRepositorySpec{SecretRef: refTo(newSecret(t, c.data))})
		reconcileOnce(t, newRepositories(), repo)
		status := metav1.ConditionFalse
		if c.reason == meta.SucceededReason {
			status = metav1.ConditionTrue
		}
		wantCondition(t, repo.Status.Conditions, meta.ReadyCondition, status, c.reason, c.text)
	}
}

func TestGitHubAppPushesStatusCommits(t *testing.T) {
	server, github := gittest.NewRepo(t), gittest.NewGitHubApp(t, clock.RealClock{})
	revision, url := write(server, "1"), server.ServeHTTP(github.Serve)
	repo := newRepository(t, url, v1alpha1.GitRepositorySpec{SecretRef: refTo(newSecret(t, github.Secret(url)))})
	rollout := newRollout(t, "nodes", repo, v1alpha1.Report{ClusterName: "prod"})
	addTransition(t, rollout, revision, v1alpha1.PhaseComplete)
	reconcileOnce(t, NewReporter(perch, perch, clock.RealClock{}), rollout)
	wantReported(t, rollout, metav1.ConditionTrue, meta.SucceededReason, "up to date", 1)
}
