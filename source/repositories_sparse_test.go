package source

import (
	"strings"
	"testing"

	"github.com/fluxcd/pkg/apis/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/source/internal/gittest"
)

func TestTooLargeSaysHowToFetchLess(t *testing.T) {
	server, repositories := gittest.NewRepo(t), newRepositories()
	first := write(server, "1")
	repo := newRepository(t, server.ServeHTTP(nil), v1alpha1.GitRepositorySpec{})
	ready := func(paths []string, status metav1.ConditionStatus, reason, text string) {
		t.Helper()
		edit(t, repo, func() { repo.Spec.SparseCheckout = paths })
		reconcileOnce(t, repositories, repo)
		wantCondition(t, repo.Status.Conditions, meta.ReadyCondition, status, reason, text)
	}
	ready([]string{"a"}, metav1.ConditionTrue, meta.SucceededReason, "the server has no object filters")
	wantSnapshot(t, repositories, repo, first, "1")

	server.Commit("Grow", gittest.Files{"apps/video": strings.Repeat("0", 65<<20)})
	second := write(server, "2")
	ready([]string{"a"}, metav1.ConditionFalse, reasonTooLarge, "set uploadpack.allowFilter")
	server.AllowFilters()
	ready([]string{"a"}, metav1.ConditionTrue, meta.SucceededReason, "Fetched")
	wantSnapshot(t, repositories, repo, second, "2")

	ready(nil, metav1.ConditionFalse, reasonTooLarge, "list the folders that Perch needs in spec.sparseCheckout")
	ready([]string{"a", "apps"}, metav1.ConditionFalse, reasonTooLarge, "even within spec.sparseCheckout")
	ready([]string{"a", "nodes/*"}, metav1.ConditionFalse, reasonPathNotFound, `lacks ["nodes/*"]`)

	// After a restart, the status's revision is no longer the tip.
	ready([]string{"./a"}, metav1.ConditionTrue, meta.SucceededReason, "Fetched")
	write(server, "3")
	wantSnapshot(t, newRepositories(), repo, second, "2")
}

func TestSparseCheckoutIsVerified(t *testing.T) {
	server, repositories, key := gittest.NewRepo(t), newRepositories(), gittest.Keygen(t, "ed25519", "")
	server.AllowFilters()
	server.Git("config", "gpg.format", "ssh")
	server.Commit("Start", gittest.Files{"other": "x"})
	signed := write(server, "1", "--gpg-sign="+key.ID)
	repo := newRepository(t, server.ServeHTTP(nil), v1alpha1.GitRepositorySpec{
		SparseCheckout: []string{"a"},
		Verify:         &v1alpha1.GitVerification{SecretRef: *refTo(newSecret(t, map[string]string{"ops.pub": string(key.Public)}))},
	})
	reconcileOnce(t, repositories, repo)
	wantCondition(t, repo.Status.Conditions, meta.ReadyCondition, metav1.ConditionTrue, meta.SucceededReason, "signed by")
	write(server, "2")
	reconcileOnce(t, repositories, repo)
	wantCondition(t, repo.Status.Conditions, meta.ReadyCondition, metav1.ConditionFalse, reasonVerificationFailed, "not signed")
	wantSnapshot(t, repositories, repo, signed, "1")
}
