package source

import (
	"context"
	"errors"

	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nodeperch.dev/perch/api/v1alpha1"
)

// Preview fetches and verifies what a GitRepository would, before it exists. Its spec needs a timeout.
func Preview(ctx context.Context, secrets client.Reader, spec v1alpha1.GitRepositorySpec) (Snapshot, error) {
	r, repo := &Repositories{access: newAccess(secrets, clock.RealClock{})}, &v1alpha1.GitRepository{Spec: spec}
	var err error
	if repo.Status.Revision, _, err = r.fetch(ctx, repo); err != nil {
		return Snapshot{}, errors.New(messageOf(err))
	}
	return r.Snapshot(ctx, repo)
}
