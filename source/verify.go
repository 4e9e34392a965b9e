package source

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/source/git"
	"nodeperch.dev/perch/source/signature"
)

// verify checks the signatures that the spec asks for, and names the keys that made them.
// It runs at every poll, so that a key that was removed or has expired is no longer accepted.
func (r *Repositories) verify(ctx context.Context, spec v1alpha1.GitVerification, target git.Target, checkout *git.Checkout) (string, error) {
	keyring, err := fromSecret(ctx, r.access, &spec.SecretRef, signature.NewKeyring)
	if err != nil {
		return "", err
	}
	var (
		tagKey, commitKey string
		tagErr, commitErr error
	)
	if spec.Mode == v1alpha1.VerifyTag || spec.Mode == v1alpha1.VerifyTagAndHead {
		tagKey, tagErr = checkout.VerifyTag(keyring, target.Ref)
	}
	if spec.Mode != v1alpha1.VerifyTag {
		commitKey, commitErr = checkout.VerifyCommit(keyring)
	}
	if err := errors.Join(tagErr, commitErr); err != nil {
		return "", failure{reasonVerificationFailed, fmt.Errorf("%w; sign it with a key that Secret %s lists", err, spec.SecretRef.Name)}
	}
	keys := slices.DeleteFunc([]string{tagKey, commitKey}, func(key string) bool { return key == "" })
	return strings.Join(slices.Compact(keys), " and "), nil
}
