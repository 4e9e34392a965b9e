package state

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"nodeperch.dev/perch/api/v1alpha1"
)

// Result is all that a step asks for, beside its changes to its own part of the status. The zero value continues.
type Result struct {
	Flow   Flow
	Writes []Write
	// Report is what the Rollout's phase and conditions are to say. Without one, they stay as they are.
	Report *Report
	// Failure stops the run.
	Failure *Failure
	Notices []Notice
	// Deadlines are times at which the step may decide otherwise although nothing else has changed.
	Deadlines []time.Time
}

// Flow says which step comes after the one that returned it.
type Flow int

const (
	// FlowContinue goes on to the following step.
	FlowContinue Flow = iota
	// FlowRestart goes back to the first step, because the status has changed what earlier steps would do.
	FlowRestart
	// FlowStop ends the decision. Any write does, since the snapshot is then out of date.
	FlowStop
)

// Write creates, changes or deletes an object. It fails if the object has changed since it was read.
type Write struct {
	// Before is nil to create, and After is nil to delete.
	Before, After client.Object
	// OfStatus is set for an update of the object's status.
	OfStatus bool
}

// Object returns the object as it is to be, or as it was if it is to be deleted.
func (w Write) Object() client.Object { return cmp.Or(w.After, w.Before) }

// String names the write, as in "update Node worker-0".
func (w Write) String() string {
	verb := "update"
	switch {
	case w.OfStatus:
		verb = "update the status of"
	case w.Before == nil:
		verb = "create"
	case w.After == nil:
		verb = "delete"
	}
	return verb + " " + reflect.TypeOf(w.Object()).Elem().Name() + " " + w.Object().GetName()
}

// Create returns the write that creates an object.
func Create(object client.Object) Write { return Write{After: object} }

// Update returns the write that changes an object.
func Update(before, after client.Object) Write { return Write{Before: before, After: after} }

// UpdateStatus is Update for an object's status.
func UpdateStatus(before, after client.Object) Write {
	return Write{Before: before, After: after, OfStatus: true}
}

// Delete returns the write that deletes an object.
func Delete(object client.Object) Write { return Write{Before: object} }

// Report says what the Rollout is doing or waiting for.
type Report struct {
	Kind ReportKind
	// Phase is set for ReportPhase only. For the other kinds, the run's state decides it.
	Phase           v1alpha1.Phase
	Reason, Message string
	// Until is when the wait ends, if that is known.
	Until time.Time
	// Stalled is set when waiting will not help.
	Stalled bool
}

// ReportKind says how a Report gets its phase.
type ReportKind int

const (
	// ReportPhase names its phase.
	ReportPhase ReportKind = iota
	// ReportWorking has the phase of the work under way.
	ReportWorking
	// ReportWaiting has the phase Waiting, unless the run is rolling back.
	ReportWaiting
	// ReportHalted has no text of its own. The status says why the run is halted, and what a person can do.
	ReportHalted
)

// Failure is why a run goes no further.
type Failure struct {
	// Pool names the stage that failed. Without it, the stage under way is meant, or else the whole run.
	Pool    string
	Message string
}

// Notice is news beside the phase. It becomes a warning event, unless it records a request.
type Notice struct {
	Reason, Message string
	Request         *v1alpha1.Request
	// EventOnly keeps it out of the history, and so off the status branch.
	EventOnly bool
}

// Continue goes on to the following step.
func Continue() Result { return Result{} }

// Restart goes back to the first step.
func Restart() Result { return Result{Flow: FlowRestart} }

// Stop ends the decision with nothing to say.
func Stop() Result { return Result{Flow: FlowStop} }

// Writing ends the decision with these writes. Without any, it continues.
func Writing(writes ...Write) Result {
	if len(writes) == 0 {
		return Continue()
	}
	return Result{Flow: FlowStop, Writes: writes}
}

// InPhase ends the decision in a given phase.
func InPhase(phase v1alpha1.Phase, reason, format string, args ...any) Result {
	result := reporting(ReportPhase, reason, format, args...)
	result.Report.Phase, result.Report.Stalled = phase, phase.IsOutcome() && phase != v1alpha1.PhaseComplete
	return result
}

// Waiting ends the decision because of something outside the rollout: a window, a person, the cluster.
func Waiting(reason, format string, args ...any) Result {
	return reporting(ReportWaiting, reason, format, args...)
}

// Working ends the decision in the phase of the work under way.
func Working(reason, format string, args ...any) Result {
	return reporting(ReportWorking, reason, format, args...)
}

// Progressing ends the decision, and says what the rollout is doing.
func Progressing(format string, args ...any) Result {
	return Working(v1alpha1.ReasonProgressing, format, args...)
}

// Inconclusive ends the decision, and says what keeps a verdict open.
func Inconclusive(format string, args ...any) Result {
	return Working(v1alpha1.ReasonInconclusive, format, args...)
}

// StayHalted ends the decision of a run that waits for a person.
func StayHalted() Result { return Result{Flow: FlowStop, Report: &Report{Kind: ReportHalted}} }

func reporting(kind ReportKind, reason, format string, args ...any) Result {
	return Result{Flow: FlowStop, Report: &Report{Kind: kind, Reason: reason, Message: fmt.Sprintf(format, args...)}}
}

// Failed stops the run, and goes back to the first step.
func Failed(format string, args ...any) Result {
	return Result{Flow: FlowRestart, Failure: &Failure{Message: fmt.Sprintf(format, args...)}}
}

// Noticing continues with a notice.
func Noticing(reason, format string, args ...any) Result {
	return Result{Notices: []Notice{{Reason: reason, Message: fmt.Sprintf(format, args...)}}}
}

// Warning continues with a notice that is only an event.
func Warning(reason, format string, args ...any) Result {
	result := Noticing(reason, format, args...)
	result.Notices[0].EventOnly = true
	return result
}

// Continues reports whether the following step is to run.
func (r Result) Continues() bool { return r.Flow == FlowContinue }

// Then joins the results of two parts of a step. The later one decides the flow, and its report replaces the earlier one's.
func (r Result) Then(later Result) Result {
	return Result{
		Flow:      later.Flow,
		Writes:    slices.Concat(r.Writes, later.Writes),
		Report:    cmp.Or(later.Report, r.Report),
		Failure:   cmp.Or(r.Failure, later.Failure),
		Notices:   slices.Concat(r.Notices, later.Notices),
		Deadlines: slices.Concat(r.Deadlines, later.Deadlines),
	}
}

// WakeAt adds deadlines. One that has passed, or is zero, has no effect.
func (r Result) WakeAt(deadlines ...time.Time) Result {
	r.Deadlines = slices.Concat(r.Deadlines, deadlines)
	return r
}

// Until adds to the report when its wait ends, and makes that a deadline.
func (r Result) Until(end time.Time) Result {
	report := *r.Report
	report.Until, r.Report = end, &report
	return r.WakeAt(end)
}

// Stalled adds to the report that waiting will not help.
func (r Result) Stalled() Result {
	report := *r.Report
	report.Stalled, r.Report = true, &report
	return r
}
