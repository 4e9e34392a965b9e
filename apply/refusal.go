package apply

import (
	"errors"
	"fmt"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"nodeperch.dev/perch/apply/decide/state"
	"nodeperch.dev/perch/render"
)

const (
	// An API server that restarts fails a write or two. That is not worth a word in the status.
	failuresBorne = 3
	// A busy object can win several races in a row. After this many, a stale view is no longer the cause.
	racesBorne = 10
)

// failures counts how often in a row one kind of write has failed.
type failures struct {
	count int
	// what names the write that failed last.
	what string
	// lasting says what the API server keeps refusing, once that is worth telling.
	lasting *state.Refusal
}

// note records a failed write, or with a nil error a success. It returns an error that is safe to log.
// That error counts as a lost race only while the write may still succeed on a newer view.
func (f *failures) note(what string, err error) error {
	if err == nil {
		*f = failures{}
		return nil
	}
	if lostRace(err) && what != f.what {
		f.count = 0
	}
	f.count, f.what = f.count+1, what
	if lostRace(err) && f.count < racesBorne {
		return fmt.Errorf("%s: %w", what, err)
	}
	cause, invalid := explain(err)
	message := fmt.Sprintf("the API server refused to %s: %.300s", what, cause)
	if invalid || f.count >= failuresBorne {
		f.lasting = &state.Refusal{Message: message, Invalid: invalid}
	}
	return errors.New(message)
}

// noteWrite is note for a decision's write. Only a node object that is invalid is the commit's fault.
func (f *failures) noteWrite(write state.Write, err error) error {
	err = f.note(write.String(), err)
	if _, unknown := render.KindOf(write.Object()); f.lasting != nil && unknown != nil {
		f.lasting.Invalid = false
	}
	return err
}

// explain words an error without the values that it quotes, and says whether trying again cannot help.
func explain(err error) (cause string, invalid bool) {
	if _, fields, unknown := strings.Cut(err.Error(), "strict decoding error: "); unknown {
		return "its CRD is too old for the " + strings.ReplaceAll(fields, "unknown ", ""), true
	}
	status, isStatus := errors.AsType[*apierrors.StatusError](err)
	if isStatus && apierrors.IsInvalid(err) && status.ErrStatus.Details != nil {
		var fields []string
		for _, cause := range status.ErrStatus.Details.Causes {
			fields = append(fields, cause.Field)
		}
		return "it is invalid at " + strings.Join(fields, ", "), true
	}
	return err.Error(), apierrors.IsInvalid(err) || apierrors.IsRequestEntityTooLargeError(err) || errors.Is(err, errNotKept)
}

// lostRace reports whether an error may only mean that the step was decided on an old view.
func lostRace(err error) bool {
	return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) || apierrors.IsNotFound(err)
}
