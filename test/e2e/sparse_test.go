package e2e

import (
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/test/harness"
)

func TestSparseCheckoutNamesTheFolderToAdd(t *testing.T) {
	r := begin(t, small(), noSoak+"report: {branch: perch/status}")
	for _, setting := range []string{"uploadpack.allowFilter", "uploadpack.allowAnySHA1InWant"} {
		_, err := r.Repo.Git(t.Context(), "config", setting, "true")
		r.Must(err)
	}
	repo := &v1alpha1.GitRepository{ObjectMeta: metav1.ObjectMeta{Namespace: v1alpha1.Namespace, Name: harness.Source}}
	r.PatchObject(repo, "spec: {sparseCheckout: [prod]}")
	first := r.Await(r.Push(site("worker", "one")), v1alpha1.PhaseComplete)

	second := r.Commit("Move to a base", files{
		"prod/kustomization.yaml": "resources: [../base]\n", "base/kustomization.yaml": "resources: [worker.yaml]\n",
		"base/worker.yaml": site("worker", "two")["worker.yaml"],
	})
	got := harness.Ready(r.Await(second, v1alpha1.PhaseRejected)).Message
	if !strings.Contains(got, "prod/kustomization.yaml:1") || !strings.Contains(got, "spec.sparseCheckout; add base to that list") {
		t.Errorf("the message is %q, want the line and the folder", got)
	}

	r.PatchObject(repo, "spec: {sparseCheckout: [prod, base]}")
	r.Await(second, v1alpha1.PhaseComplete)
	expectFile(r, "two", r.Each(1, "worker"))

	r.SteerTo(first.Status.Digest, v1alpha1.RollbackAnnotation)
	r.Await(second, v1alpha1.PhaseRolledBack)
	expectFile(r, "one", r.Each(1, "worker"))
	r.Eventually("the status branch has the rollback", func() bool {
		subjects, err := r.Repo.Log(t.Context(), "perch/status")
		r.Must(err)
		return slices.ContainsFunc(subjects, func(subject string) bool { return strings.Contains(subject, string(v1alpha1.PhaseRolledBack)) })
	})
}
