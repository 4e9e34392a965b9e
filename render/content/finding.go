package content

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/render"
)

// Severity says when a finding refuses a change. A mistake that the nodes already have never does.
type Severity int

const (
	// Warn is for what is likely to be a mistake.
	Warn Severity = iota
	// RefuseIfNew is for what is certain to fail. It is only a warning where nothing tells what the nodes have.
	RefuseIfNew
	// RefuseUnlessLive also refuses where nothing tells what the nodes have.
	RefuseUnlessLive
)

// Finding is one mistake. Its Problem has Check set.
type Finding struct {
	render.Problem
	Severity Severity
	// Waived is set if an object that takes part in the mistake skips the check.
	Waived bool
	// ID stays the same while the mistake does, even if it moves to another line or object.
	ID ID
}

// ID identifies a mistake.
type ID [sha256.Size]byte

// SkippedChecks returns the names in an object's waiver annotation.
func SkippedChecks(object render.Object) []string {
	return strings.Fields(strings.ReplaceAll(object.GetAnnotations()[v1alpha1.SkipChecksAnnotation], ",", " "))
}

// spot is where a mistake is.
type spot struct {
	place
	// name is the path of the file or unit, and line counts in its contents. Either may be unset.
	name string
	line int
	// evidence is the text that is wrong. It tells one mistake from another, and is never shown, because it may be secret.
	evidence string
	// findLine stands in for line where the whole file must be searched. It runs only for the few findings that are shown.
	findLine func() int
}

func (s spot) id(check, cause string) ID {
	return sha256.Sum256([]byte(strings.Join([]string{check, s.name, cause, s.evidence}, "\x00")))
}

func (s spot) describe(cause string) string {
	switch {
	case s.line > 0:
		return fmt.Sprintf("line %d of %s: %s", s.line, s.name, cause)
	case s.name != "":
		return s.name + ": " + cause
	}
	return cause
}

// maxRepeats keeps one garbled file from flooding the output.
const maxRepeats = 10

// reporter collects findings.
type reporter struct {
	managed  func(render.Key) bool
	findings []Finding
	repeats  map[repeat]int
	// isLive is as in Pool.
	isLive func(ID) bool
	// If ids is not nil, the reporter notes every mistake there, and makes no findings.
	ids map[ID]bool
	// fields caches entryFields.
	fields map[*mcfgv1.MachineConfig]map[place]string
}

// newReporter takes a function that picks the objects to report on, or nil for all.
func newReporter(managed func(render.Key) bool) *reporter {
	return &reporter{managed: managed, repeats: map[repeat]int{}, fields: map[*mcfgv1.MachineConfig]map[place]string{}}
}

// repeat is what maxRepeats counts by. It has all that decides whether a finding refuses a change, so that findings which
// do not refuse never crowd out one that does.
type repeat struct {
	check, name  string
	object       render.Key
	severity     Severity
	waived, live bool
}

// owns reports whether a place is in an object to report on.
func (r *reporter) owns(p place) bool {
	return p.isWritten() && (r.managed == nil || r.managed(render.KeyOf(p.object)))
}

func (r *reporter) warn(check string, at spot, cause, fix string, others ...place) {
	r.report(Warn, check, at, cause, fix, others...)
}

func (r *reporter) refuse(check string, at spot, cause, fix string, others ...place) {
	r.report(RefuseIfNew, check, at, cause, fix, others...)
}

// report adds a finding. The other places take part in the mistake. If the spot is in somebody else's object, the first of them
// that is managed gets the blame.
func (r *reporter) report(severity Severity, check string, at spot, cause, fix string, others ...place) {
	places := slices.DeleteFunc(append([]place{at.place}, others...), func(p place) bool { return !r.owns(p) })
	if len(places) == 0 {
		return
	}
	id := at.id(check, cause)
	if r.ids != nil {
		r.ids[id] = true
		return
	}
	key := repeat{check: check, name: at.name, object: render.KeyOf(places[0].object), severity: severity}
	key.waived = slices.ContainsFunc(places, func(p place) bool { return slices.Contains(SkippedChecks(p.object), check) })
	key.live = severity != Warn && !key.waived && r.isLive != nil && r.isLive(id)
	if at.name != "" && r.repeats[key] == maxRepeats {
		return
	}
	r.repeats[key]++
	if at.findLine != nil {
		at.line = at.findLine()
	}
	problem := render.Problem{Object: key.object, Field: r.field(places[0]), Cause: at.describe(cause), Fix: fix, Check: check}
	if places[0] == at.place {
		problem.ContentLine = at.line
	}
	r.findings = append(r.findings, Finding{Problem: problem, Severity: severity, Waived: key.waived, ID: id})
}

// refusalIf returns the severity of a finding that is certain only under a condition.
func refusalIf(certain bool) Severity {
	if certain {
		return RefuseIfNew
	}
	return Warn
}
