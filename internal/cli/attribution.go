package cli

import (
	"encoding/json"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"
	authenticationv1 "k8s.io/api/authentication/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nodeperch.dev/perch/api/v1alpha1"
)

// attribution is who makes a request, and why.
type attribution struct{ user, reason string }

func attributionFlags(command *cobra.Command) *attribution {
	a := &attribution{}
	command.Flags().Func("reason", "A `text` for the history that says why, such as the number of a ticket", func(reason string) error {
		if a.reason = strings.TrimSpace(reason); utf8.RuneCountInString(a.reason) > v1alpha1.MaxReasonLength {
			return fmt.Errorf("a reason has at most %d characters", v1alpha1.MaxReasonLength)
		}
		return nil
	})
	return a
}

// identify asks the API server for the user's name. A request works without one, so a failure is only a warning.
func (a *attribution) identify(command *cobra.Command, c client.Writer) {
	review := &authenticationv1.SelfSubjectReview{}
	if err := c.Create(command.Context(), review); err != nil {
		printNotes(command, warnings([]string{"the history will not have your name, because the cluster does not tell it: " + err.Error()}))
	}
	a.user = review.Status.UserInfo.Username
}

// attribute adds the name and the reason to a request's patch. It sets or removes both, so that none is left from another person.
func (a *attribution) attribute(patch *requestPatch, request, value string) {
	var by string
	if a.user != "" {
		by = value + " " + a.user
	}
	patch.annotate(v1alpha1.ByAnnotation(request), by)
	patch.annotate(v1alpha1.ReasonAnnotation(request), a.reason)
}

// requestPatch is a merge patch that makes a request and attributes it in one write. A nil value removes its key.
type requestPatch struct {
	Metadata struct {
		Annotations map[string]*string `json:"annotations,omitempty"`
		Labels      map[string]*string `json:"labels,omitempty"`
	} `json:"metadata"`
	Spec map[string]*bool `json:"spec,omitempty"`
}

// annotate sets an annotation, or removes it if the value is empty.
func (p *requestPatch) annotate(key, value string) {
	if p.Metadata.Annotations == nil {
		p.Metadata.Annotations = map[string]*string{}
	}
	p.Metadata.Annotations[key] = nilIfZero(value)
}

func (*requestPatch) Type() types.PatchType { return types.MergePatchType }

func (p *requestPatch) Data(client.Object) ([]byte, error) { return json.Marshal(p) }

func nilIfZero[T comparable](value T) *T {
	if value == *new(T) {
		return nil
	}
	return &value
}
