package ledger

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nodeperch.dev/perch/api/v1alpha1"
)

const maxOthersShown = 10

// page shows a record to people.
func (r Record) page() []byte {
	summary := cmp.Or(r.Summary, &v1alpha1.Summary{})
	var m markdown
	m.block("#", text(r.Rollout), "on", text(r.Cluster))
	m.block("**"+badge(r.Phase)+":**", text(r.Message))
	if r.Until != nil {
		m.block("The wait ends at " + formatTime(*r.Until) + ".")
	}
	if last := r.last(); last.Kind == v1alpha1.TransitionNotice && last.Request == nil {
		m.block("Notice of "+formatTime(last.Time)+", about "+short(last.Revision)+":", text(last.Message))
	}
	var reboots string // This is unknown for a transition that was reported late.
	if len(summary.Stages) > 0 || r.Phase.IsOutcome() {
		reboots = fmt.Sprint(summary.Reboots)
	}
	m.table("Commit", "Subject", "Reboots", "Reported")
	m.row(text(r.Revision), text(summary.Subject), reboots, formatTime(r.Time))
	if origin := summary.Origin; origin.Revision != "" && origin.Revision != r.Revision {
		m.block("The change came with "+short(origin.Revision)+":", text(origin.Subject))
	}
	m.deferred(r.Deferred)
	m.plan(summary.Plan)
	for _, stage := range summary.Stages {
		m.stage(stage)
	}
	m.timeline(r)
	m.requests(r.Timeline)
	m.others(r)
	return m.Bytes()
}

func (m *markdown) deferred(nodes []v1alpha1.DeferredNode) {
	if len(nodes) == 0 {
		return
	}
	m.block("## Deferred nodes")
	m.block("These nodes do not run their pool's config yet. The pool stays held until they have caught up.")
	m.table("Node", "Pool", "Reason")
	for _, node := range nodes {
		m.row(text(node.Node), text(node.Pool), text(node.Reason))
	}
}

func (m *markdown) plan(plan v1alpha1.PlanSummary) {
	if len(plan.Pools)+len(plan.Notes) > 0 {
		m.block("## Plan")
	}
	if len(plan.Pools) > 0 {
		m.table("Pool", "Nodes", "Disruption", "Because of", "Added", "Changed", "Removed")
	}
	for _, pool := range plan.Pools {
		disruption := text(pool.Disruption)
		if pool.OneWay {
			disruption += ", **one-way**"
		}
		m.row(text(pool.Name), fmt.Sprint(pool.Nodes), disruption, text(pool.Cause), fmt.Sprint(pool.Added), fmt.Sprint(pool.Changed), fmt.Sprint(pool.Removed))
	}
	if slices.ContainsFunc(plan.Pools, func(pool v1alpha1.PoolSummary) bool { return len(pool.Sources) > 0 }) {
		m.block("Others have changed these objects:")
		m.table("Pool", "Object", "Action", "By")
	}
	for _, pool := range plan.Pools {
		for _, source := range pool.Sources {
			m.row(text(pool.Name), text(source.Object), text(source.Action), text(source.Manager))
		}
	}
	for _, note := range plan.Notes {
		m.block("Note:", text(note))
	}
}

func (m *markdown) stage(stage v1alpha1.StageStatus) {
	m.block("## Pool", text(stage.Pool))
	m.table("Step", "Strategy", "Canary nodes", "Nodes updated", "Rendered config")
	m.row(text(stage.Step), text(stage.Strategy), text(strings.Join(stage.Canaries, ", ")), fmt.Sprintf("%d of %d", stage.Updated, stage.Nodes), text(stage.Hash))
	if wave := stage.Wave; wave != nil {
		m.table("Wave", "Nodes when it ends", "Began", "Soak began")
		m.row(fmt.Sprintf("%d of %d", wave.Number, wave.Of), fmt.Sprint(wave.Nodes), formatTime(wave.Since), formatTime(*cmp.Or(wave.SoakingSince, &metav1.Time{})))
	}
	if stage.Note != "" {
		m.block("Note:", text(stage.Note))
	}
	if len(stage.Evidence.Checks) > 0 {
		m.table("Check", "Node", "Verdict", "Detail")
	}
	for _, check := range stage.Evidence.Checks {
		m.row(text(check.Name), text(check.Node), text(check.Verdict), text(check.Message))
	}
	if len(stage.Evidence.Files) > 0 {
		m.table("File", "Node", "SHA-256 before", "SHA-256 after")
	}
	for _, file := range stage.Evidence.Files {
		m.row(text(file.Path), text(file.Node), text(file.Before.String()), text(file.After.String()))
	}
}

// timeline shows how the present change got here, under whichever commits carried it.
func (m *markdown) timeline(r Record) {
	m.block("## Timeline")
	m.table("Time", "Commit", "Phase", "Status")
	for _, event := range r.Timeline {
		if event.Revision == r.Revision && r.Revision != "" || event.Digest == r.Digest && (r.Digest != "" || r.Revision == "") {
			m.row(formatTime(event.Time), short(event.Revision), text(event.Phase), text(event.Message))
		}
	}
}

// requests lists what people have asked for, newest first, under whichever commit.
func (m *markdown) requests(timeline []Event) {
	events := slices.DeleteFunc(slices.Clone(timeline), func(event Event) bool { return event.Request == nil })
	if len(events) == 0 {
		return
	}
	m.block("## Requests")
	m.table("Time", "Commit", "Request", "By", "Reason")
	for _, event := range slices.Backward(events) {
		request := event.Request
		m.row(formatTime(event.Time), short(event.Revision), text(request.Action), text(request.Who()), text(request.Reason))
	}
}

func (m *markdown) others(r Record) {
	revisions := slices.DeleteFunc(slices.Clone(r.Revisions), func(other Revision) bool { return other.Revision == r.Revision })
	if len(revisions) == 0 {
		return
	}
	m.block("## Other commits")
	m.table("Commit", "Subject", "Outcome", "Since")
	for _, revision := range revisions[:min(len(revisions), maxOthersShown)] {
		outcome := "None"
		if revision.Outcome != "" {
			outcome = badge(revision.Outcome)
		}
		m.row(short(revision.Revision), text(revision.Subject), outcome, formatTime(revision.Since))
	}
}
