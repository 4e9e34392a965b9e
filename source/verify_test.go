package source

import (
	"strings"
	"testing"

	"github.com/fluxcd/pkg/apis/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/source/internal/gittest"
)

// withBothKinds gives a test a server whose working copy signs with a listed key, the keys' file, and another key.
func withBothKinds(t *testing.T, test func(t *testing.T, server *gittest.Repo, keys string, stranger gittest.Key)) {
	run := func(t *testing.T, format string, colleague, listed, stranger gittest.Key) {
		server := gittest.NewRepo(t)
		server.Git("config", "gpg.format", format)
		server.Git("config", "user.signingKey", listed.ID)
		test(t, server, strings.ReplaceAll(string(colleague.Public)+string(listed.Public), "\n", "\r\n"), stranger)
	}
	t.Run("pgp", func(t *testing.T) {
		keys := gittest.PGPKeys(t, "colleague", "listed", "stranger")
		run(t, "openpgp", keys[0], keys[1], keys[2])
	})
	t.Run("ssh", func(t *testing.T) {
		run(t, "ssh", gittest.NewKey(t), gittest.Keygen(t, "rsa", ""), gittest.Keygen(t, "ed25519", ""))
	})
}

func wantRefused(t *testing.T, repositories *Repositories, repo *v1alpha1.GitRepository, current, why string) {
	t.Helper()
	reconcileOnce(t, repositories, repo)
	wantCondition(t, repo.Status.Conditions, meta.ReadyCondition, metav1.ConditionFalse, reasonVerificationFailed, why)
	if repo.Status.Revision != current {
		t.Fatalf("got revision %s, want %s to stay in force", repo.Status.Revision, current)
	}
}

func TestVerifyCommits(t *testing.T) {
	withBothKinds(t, func(t *testing.T, server *gittest.Repo, keys string, stranger gittest.Key) {
		secret, seen, repositories := newSecret(t, map[string]string{"team": keys}), &traffic{}, newRepositories()
		repo := newRepository(t, server.ServeHTTP(seen.serve), v1alpha1.GitRepositorySpec{Verify: &v1alpha1.GitVerification{SecretRef: *refTo(secret)}})
		good := write(server, "1", "--gpg-sign")
		reconcileOnce(t, repositories, repo)
		wantCondition(t, repo.Status.Conditions, meta.ReadyCondition, metav1.ConditionTrue, meta.SucceededReason, "signed by")

		write(server, "2")
		wantRefused(t, repositories, repo, good, "is not signed")

		// The good commit's signature, on the other's tree.
		altered := strings.Replace(server.Git("cat-file", "commit", good), server.Git("rev-parse", good+"^{tree}"), server.Git("rev-parse", "HEAD^{tree}"), 1)
		file := t.TempDir() + "/commit"
		gittest.Write(t, file, altered+"\n")
		server.Git("reset", "--quiet", "--hard", server.Git("hash-object", "-t", "commit", "-w", file))
		server.Push()
		wantRefused(t, repositories, repo, good, "does not hold")

		theirs := write(server, "3", "--gpg-sign="+stranger.ID)
		wantRefused(t, repositories, repo, good, "not listed")
		wantSnapshot(t, repositories, repo, good, "1")
		seen.want(t, 4, 4)

		edit(t, secret, func() { secret.Data["newcomer"] = stranger.Public })
		reconcileOnce(t, repositories, repo)
		wantSnapshot(t, repositories, repo, theirs, "3")
		seen.want(t, 1, 0)
	})
}

func TestVerifyTags(t *testing.T) {
	withBothKinds(t, func(t *testing.T, server *gittest.Repo, keys string, _ gittest.Key) {
		repositories := newRepositories()
		repo := newRepository(t, server.ServeHTTP(nil), v1alpha1.GitRepositorySpec{
			Ref:    v1alpha1.GitRef{SemVer: "*"},
			Verify: &v1alpha1.GitVerification{Mode: v1alpha1.VerifyTag, SecretRef: *refTo(newSecret(t, map[string]string{"team": keys}))},
		})
		tag := func(args ...string) { server.Git(append([]string{"tag"}, args...)...); server.Push() }
		good := write(server, "1")
		tag("--sign", "--message=Release", "v1.0.0")
		reconcileOnce(t, repositories, repo)
		wantSnapshot(t, repositories, repo, good, "1")

		write(server, "2")
		tag("v2.0.0")
		wantRefused(t, repositories, repo, good, "lightweight tag")
		tag("--annotate", "--message=Release", "v3.0.0")
		wantRefused(t, repositories, repo, good, "tag v3.0.0 is not signed")
		tag("v4.0.0", "v1.0.0")
		wantRefused(t, repositories, repo, good, `made under the name "v1.0.0"`)

		edit(t, repo, func() { repo.Spec.Verify.Mode = v1alpha1.VerifyTagAndHead })
		tag("--sign", "--message=Release", "v5.0.0")
		wantRefused(t, repositories, repo, good, "is not signed")
		both := write(server, "3", "--gpg-sign")
		tag("--sign", "--message=Release", "v6.0.0")
		reconcileOnce(t, repositories, repo)
		wantSnapshot(t, repositories, repo, both, "3")
	})
}

func TestGitVerifiesStatusCommitsSignedWithPGP(t *testing.T) {
	key := gittest.PGPKeys(t, "perch")[0]
	server, rollout := reporting(t, nil)
	secret := newSecret(t, map[string]string{"git.asc": string(key.Private)})
	edit(t, rollout, func() { rollout.Spec.Report.SigningKeyRef = refTo(secret) })
	addTransition(t, rollout, "aaa", v1alpha1.PhaseComplete)
	reconcileOnce(t, newReporter(), rollout)
	server.OnServer("verify-commit", statusBranchName)
}
