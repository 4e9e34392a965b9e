// Package planview prints a plan for a terminal, a program or a pull request.
package planview

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/printable"
	"nodeperch.dev/perch/render"
	"nodeperch.dev/perch/render/plan"
)

// View is a plan with its diffs made. It is also the JSON format.
type View struct {
	Warnings render.Problems     `json:"warnings,omitempty"`
	Pools    []Pool              `json:"pools"`
	Objects  []plan.ObjectChange `json:"objects,omitempty"`
	Notes    []string            `json:"notes,omitempty"`
	Problems render.Problems     `json:"problems,omitempty"`
	// SkippedChanges counts the changed objects that configure nodes, and that Perch skips. Each has a warning.
	SkippedChanges int `json:"skippedChanges,omitempty"`
	// Rollout names the Rollout whose live objects the change was compared with.
	Rollout string `json:"rollout,omitempty"`
	// Forecast is nil when the cluster's nodes are unknown, and when no node would change.
	Forecast *Forecast `json:"forecast,omitempty"`
	// Deleted is set if the change deletes the path.
	Deleted bool `json:"deleted,omitempty"`
}

// Pool is one affected pool.
type Pool struct {
	Name       string              `json:"name"`
	Disruption v1alpha1.Disruption `json:"disruption"`
	Cause      string              `json:"cause"`
	// Nodes is nil when the cluster's nodes are unknown.
	Nodes   *int                `json:"nodes,omitempty"`
	Joining int                 `json:"joining,omitempty"`
	OneWay  bool                `json:"oneWay"`
	Objects []plan.ObjectChange `json:"objects,omitempty"`
	Changes []plan.Diff         `json:"changes,omitempty"`
}

// New takes a plan and the error that came with it.
func New(plan *plan.Plan, refusal error, nodesKnown, showSecrets bool) View {
	view := View{Pools: []Pool{}, Objects: plan.Objects, Warnings: plan.Warnings, Notes: plan.Notes}
	view.Problems, _ = errors.AsType[render.Problems](refusal)
	for _, p := range plan.Pools {
		pool := Pool{
			Name: p.Name, Disruption: p.Disruption, Cause: p.Cause, Joining: p.Joining,
			OneWay: p.OneWay, Objects: p.Objects, Changes: p.Diffs(showSecrets),
		}
		if nodesKnown {
			pool.Nodes = &p.Nodes
		}
		view.Pools = append(view.Pools, pool)
	}
	return view
}

// Deleted is the view of a cluster whose path the change deletes. The controller rejects a commit that lacks its path, so no
// object is removed. That is no refusal, because the cluster may have been retired.
func Deleted(path string) View {
	return View{Pools: []Pool{}, Deleted: true, Warnings: render.Problems{{
		Cause: path + " is deleted, so a Rollout that follows it rejects every commit from this one on, and its nodes keep their config",
		Fix:   "delete that Rollout or change its spec.path; to take the config off the nodes, keep the folder with a kustomization that has resources: []",
	}}}
}

// JSON prints the view for programs. Its notes start with the warnings as text, so that one list has all there is to read.
func (v View) JSON(out io.Writer) error { return printJSON(out, v.withWarningsInNotes()) }

func (v View) withWarningsInNotes() View {
	var warnings []string
	for _, warning := range v.Warnings {
		warnings = append(warnings, warning.String())
	}
	v.Notes = append(warnings, v.Notes...)
	return v
}

func printJSON[T any](out io.Writer, document T) error {
	encoder := json.NewEncoder(out)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(document)
}

const (
	oneWayWarning = "One-way: this needs approval, and Perch cannot undo it."
	maskedHint    = "masked, as it looks secret"
)

// summary is the plan in one sentence.
func (v View) summary() string {
	skipped := count(v.SkippedChanges, "skipped object") + " may change nodes without Perch."
	switch {
	case v.Deleted:
		return "Deleted: its Rollout stops taking commits."
	case len(v.Problems) > 0:
		return "Refused: " + count(len(v.Problems), "problem") + "."
	case len(v.Pools) > 0 && v.SkippedChanges > 0:
		return count(len(v.Pools), "pool") + " affected, and " + skipped
	case len(v.Pools) > 0:
		return count(len(v.Pools), "pool") + " affected."
	case v.SkippedChanges > 0:
		return "Perch changes no node, but " + skipped
	case len(v.Objects) > 0:
		return "No node changes."
	}
	return "No changes."
}

// otherObjects returns the changed objects that belong to no affected pool.
func (v View) otherObjects() []plan.ObjectChange {
	listed := map[render.Key]bool{}
	for _, pool := range v.Pools {
		for _, object := range pool.Objects {
			listed[object.Key] = true
		}
	}
	var rest []plan.ObjectChange
	for _, object := range v.Objects {
		if !listed[object.Key] {
			rest = append(rest, object)
		}
	}
	return rest
}

// effect says what the pool's nodes go through. The pool's Cause completes the sentence.
func (p Pool) effect() string {
	switch p.Disruption {
	case v1alpha1.DisruptionNone:
		return "nodes need no drain or reboot for the change to"
	case v1alpha1.DisruptionReload:
		return "nodes reload a service for the change to"
	case v1alpha1.DisruptionRestart:
		return "nodes restart a service for the change to"
	case v1alpha1.DisruptionDrain:
		return "nodes are drained, but do not reboot, for the change to"
	case v1alpha1.DisruptionIrreconcilable:
		return "running nodes cannot take the change to"
	}
	return "nodes reboot for the change to"
}

func (p Pool) size() string {
	switch {
	case p.Nodes == nil:
		return ""
	case p.Joining > 0:
		return fmt.Sprintf(" (%s, %d joining)", count(*p.Nodes, "node"), p.Joining)
	}
	return " (" + count(*p.Nodes, "node") + ")"
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}

// remarks is what follows a diff's name.
func remarks(diff plan.Diff) string {
	all := diff.Details
	if diff.Masked {
		all = append([]string{maskedHint}, all...)
	}
	if diff.MaskedValues {
		all = append([]string{"credentials masked"}, all...)
	}
	if len(all) == 0 {
		return ""
	}
	return " (" + strings.Join(all, "; ") + ")"
}

func diffLines(diff plan.Diff) []string {
	var lines []string
	for line := range strings.Lines(diff.Text) {
		lines = append(lines, printable.Escape(strings.TrimSuffix(line, "\n")))
	}
	return lines
}
