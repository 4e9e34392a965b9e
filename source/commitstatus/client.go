package commitstatus

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"unicode"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/printable"
	"nodeperch.dev/perch/source/git"
	"nodeperch.dev/perch/source/internal/webapi"
)

// GitHub refuses a longer description, and GitLab a longer link.
const maxDescription, maxLink = 140, 255

// ErrNoStatus marks a commit that can take no status, as after a force push. Trying again cannot help.
var ErrNoStatus = errors.New("gets no status, because the Git host no longer has it or allows it no more")

// Client sets one Rollout's statuses in a repository.
type Client struct {
	*Repository
	HTTP *http.Client
	// Token is an access token of the host.
	Token string
	// Context tells this Rollout's status from the others on a commit, and Page is where the status links to.
	Context, Page string
}

// status has the same fields on all three hosts.
type status struct {
	State       string `json:"state"`
	Context     string `json:"context"`
	Description string `json:"description"`
	TargetURL   string `json:"target_url,omitempty"`
}

// Set posts a mark once.
func (c Client) Set(ctx context.Context, mark Mark) error {
	body, err := json.Marshal(c.statusOf(mark))
	if err != nil {
		return err
	}
	answer, err := webapi.Post(ctx, c.HTTP, c.statusURL(mark.Revision), c.header(), body)
	switch {
	case err == nil && answer.Says(`"id"`) == "":
		return fmt.Errorf("%w, but not as the API of %s does; check commitStatus.type and commitStatus.address", answer, c.host)
	case err == nil || answer.IsRateLimit():
		return err
	case mark.State == Pending && answer.Says("Cannot transition status") != "":
		return nil // GitLab refuses to make a status pending that already is.
	case c.takesNoStatus(ctx, answer, mark.Revision):
		return fmt.Errorf("commit %.7s %w", mark.Revision, ErrNoStatus)
	case answer.Status == http.StatusUnauthorized || answer.Status == http.StatusForbidden:
		return fmt.Errorf("%w: %w; the token must be valid, and have %s", git.ErrDenied, err, c.right)
	case answer.Status == http.StatusNotFound:
		return fmt.Errorf("%w; check commitStatus.type and commitStatus.address, and that the token may see %s", err, c.nameOf(&c.source))
	}
	return err
}

func (c Client) header() http.Header { return http.Header{"Authorization": {"Bearer " + c.Token}} }

// takesNoStatus reports whether a refusal is about the commit itself. Gitea answers an unknown commit with a bare HTTP 500, so
// only a second request tells that from an outage.
func (c Client) takesNoStatus(ctx context.Context, refusal webapi.Answer, revision string) bool {
	if c.host != v1alpha1.Gitea || refusal.Status != http.StatusInternalServerError {
		return refusal.Says(c.gone...) != ""
	}
	answer, _ := webapi.Get(ctx, c.HTTP, c.root.JoinPath("repos", c.nameOf(&c.source), "git/commits", revision).String(), c.header())
	return answer.Status == http.StatusNotFound
}

func (c Client) statusOf(mark Mark) status {
	// GitHub refuses characters that take four bytes, such as most emoji.
	description := strings.Map(func(r rune) rune {
		if r > 0xffff {
			return unicode.ReplacementChar
		}
		return r
	}, printable.Line(mark.Description))
	if c.host == v1alpha1.GitLab && mark.State == Pending {
		description = "Waiting or rolling out" // GitLab keeps the first description for as long as a status is pending.
	}
	states := map[State]string{Pending: "pending", Success: "success", Failure: c.failure, Superseded: c.superseded}
	s := status{State: states[mark.State], Context: c.Context, Description: printable.Clip(description, maxDescription)}
	if len(c.Page) <= maxLink {
		s.TargetURL = c.Page
	}
	return s
}
