package source

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"nodeperch.dev/perch/source/git"
)

// The reasons of conditions that are False.
const (
	reasonURLInvalid           = "URLInvalid"
	reasonSecretInvalid        = "SecretInvalid"
	reasonAuthenticationFailed = "AuthenticationFailed"
	reasonRefNotFound          = "RefNotFound"
	reasonPathNotFound         = "PathNotFound"
	reasonTooLarge             = "TooLarge"
	reasonVerificationFailed   = "VerificationFailed"
	reasonSourceNotFound       = "SourceNotFound"
	reasonBranchUnfit          = "BranchUnfit"
	reasonBranchBusy           = "BranchBusy"
	reasonPushRefused          = "PushRefused"
	reasonGitOperationFailed   = "GitOperationFailed"
)

// failure is an error that lasts until a person fixes the spec, a Secret or the repository.
type failure struct {
	reason string
	error
}

func (f failure) Unwrap() error { return f.error }

// classify names an error's reason, and says whether trying again sooner is pointless.
func classify(err error) (reason string, lasting bool) {
	if failed, ok := errors.AsType[failure](err); ok {
		return failed.reason, true
	}
	switch {
	case errors.Is(err, git.ErrDenied):
		return reasonAuthenticationFailed, true
	case errors.Is(err, git.ErrNoRef):
		return reasonRefNotFound, true
	case errors.Is(err, git.ErrRefused):
		return reasonPushRefused, true
	case errors.Is(err, git.ErrTooLarge):
		return reasonTooLarge, true
	}
	return reasonGitOperationFailed, false
}

// messageOf makes an error fit a condition and an event. It drops the local port of a broken connection,
// which differs each time and would cost a status write for each try.
func messageOf(err error) string {
	text := regexp.MustCompile(`\S+:\d+->`).ReplaceAllString(err.Error(), "")
	text = strings.Join(strings.Fields(strings.ReplaceAll(text, "\n", "; ")), " ")
	return strings.ToValidUTF8(text[:min(len(text), 1000)], "")
}

func secretError(name string, err error) error {
	return failure{reasonSecretInvalid, fmt.Errorf("cannot use Secret %s: %w", name, err)}
}
