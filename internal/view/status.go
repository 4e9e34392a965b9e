// Package view shows a Rollout to a person at a terminal.
package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/fluxcd/pkg/apis/meta"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/duration"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/policy"
	"nodeperch.dev/perch/printable"
)

// Status returns where a Rollout stands at a time. Times are shown in that time's zone. Of the cluster's other Rollouts, it
// needs the guards that bind this one, and the commits that take its pending changes along.
func Status(rollout *v1alpha1.Rollout, now time.Time, style Style, others ...v1alpha1.Rollout) string {
	p := &statusPage{page: page{Style: style}, rollout: rollout, others: others, status: &rollout.Status, now: now}
	p.headline()
	p.warnings()
	p.facts()
	p.guarded()
	p.stages()
	p.moves()
	p.hooks()
	p.deferred()
	p.evidence()
	p.notes()
	return p.String()
}

// Line returns the phase, the progress and the message in one line, for a log.
func Line(rollout *v1alpha1.Rollout) string {
	status := &rollout.Status
	head := strings.TrimSpace(fmt.Sprintf("%s %.7s", cmp.Or(status.Phase, "New"), status.Revision))
	if stage := status.ActiveStage(); stage != nil {
		head += fmt.Sprintf(" (%s %d/%d)", stage.Pool, stage.Updated, stage.Nodes)
	}
	return head + ": " + printable.Cell(strings.ReplaceAll(message(status), "\n", "; "))
}

type statusPage struct {
	page
	rollout *v1alpha1.Rollout
	others  Others
	status  *v1alpha1.RolloutStatus
	now     time.Time
}

func message(status *v1alpha1.RolloutStatus) string {
	unseen := &metav1.Condition{Message: "the controller has not looked at it yet"}
	return cmp.Or(apimeta.FindStatusCondition(status.Conditions, meta.ReadyCondition), unseen).Message
}

func (p *statusPage) headline() {
	status := p.status
	fmt.Fprintf(p, "%s  %s", p.bold(p.rollout.Name), p.phase(cmp.Or(status.Phase, "New")))
	if status.Revision != "" {
		fmt.Fprintf(p, "  %.7s %s", status.Revision, printable.Cell(status.Subject))
	} else if status.IsAboutForeignChange() {
		p.WriteString("  a change by others")
	}
	for line := range strings.Lines(message(status)) {
		fmt.Fprintf(p, "\n%s", printable.Cell(strings.TrimSuffix(line, "\n")))
	}
	p.WriteString("\n")
}

func (p *statusPage) facts() {
	status := p.status
	var rows [][]string
	add := func(name, value string) {
		if value != "" {
			rows = append(rows, []string{p.faint(name), value})
		}
	}
	add("Digest", status.Digest)
	if origin := status.Origin; origin.Revision != "" && origin.Revision != status.Revision {
		add("Changed by", fmt.Sprintf("%.7s %s", origin.Revision, printable.Cell(origin.Subject)))
	}
	add("Takes along", printable.Cell(status.Plan.TakenAlong))
	add("Next in line", p.queued())
	if pin := status.Pin; pin != nil && status.Run != nil {
		add("Rollback", fmt.Sprintf("on request, in place of Git's %.7s", status.Latest.Revision))
	}
	if requests := v1alpha1.Requests(p.rollout); len(requests) > 0 {
		add("Asked for", strings.Join(requests, ", ")+" (not handled yet)")
	}
	add("Held", strings.Join(status.Held, ", "))
	add("Wave", p.wave())
	if status.Phase == v1alpha1.PhaseSoaking && status.Until != nil {
		add("Soak ends", p.when(status.Until.Time))
	}
	for _, window := range p.windows() {
		add("Window", window)
	}
	add("Skips windows", p.urgentPools())
	if finish, known := p.finish(); known {
		add("Finish", "about "+p.when(finish))
	}
	if status.Reboots > 0 {
		add("Reboots", fmt.Sprint(status.Reboots))
	}
	add("Report", p.failure(v1alpha1.ReportedCondition))
	add("Notify", p.failure(v1alpha1.NotifiedCondition))
	p.table(rows)
}

// failure returns the message of a condition that is false, or "".
func (p *statusPage) failure(conditionType string) string {
	if condition := apimeta.FindStatusCondition(p.status.Conditions, conditionType); condition != nil && condition.Status == metav1.ConditionFalse {
		return p.paint(red, printable.Cell(condition.Message))
	}
	return ""
}

// finish gives no estimate that another Rollout's guard may not let the run keep.
func (p *statusPage) finish() (time.Time, bool) {
	finish, known := policy.Finish(p.rollout, p.now)
	from := p.now
	if until := p.status.Until; p.status.Phase == v1alpha1.PhaseWaiting && until != nil && until.After(from) {
		from = until.Time
	}
	return finish, known && !slices.ContainsFunc(p.status.Stages, func(stage v1alpha1.StageStatus) bool {
		span := policy.Update{Pool: stage.Pool, Disruption: policy.PlannedDisruption(p.status, stage.Pool), At: from, Need: finish.Sub(from)}
		return stage.Step != v1alpha1.StepDone && p.others.interrupter(p.rollout, span) != nil
	})
}

func (p *statusPage) queued() string {
	latest := p.status.Latest
	switch {
	case p.status.Run == nil || p.status.Pin != nil || latest.Revision == p.status.Revision:
		return ""
	case p.status.Run.Foreign && latest.Problem == "" && (latest.Digest == "" || len(p.status.Good) > 0 && p.status.Good[0].Digest == latest.Digest):
		return ""
	case latest.Problem != "":
		problem, _, _ := strings.Cut(latest.Problem, "\n")
		return fmt.Sprintf("%.7s is rejected: %s", latest.Revision, printable.Cell(problem))
	}
	return fmt.Sprintf("%.7s", latest.Revision)
}

func (p *statusPage) wave() string {
	stage := p.status.ActiveStage()
	if stage == nil || stage.Wave == nil || p.status.Run.RollingBack {
		return ""
	}
	text := fmt.Sprintf("%d of %d in pool %s, to %d of %d nodes", stage.Wave.Number, stage.Wave.Of, stage.Pool, stage.Wave.Nodes, stage.Nodes)
	switch {
	case policy.AwaitsApproval(p.rollout.Spec.Stages, stage):
		return text + "; waits for `perch promote`"
	case stage.Wave.IsSoaking():
		return text + "; soaking"
	}
	return text
}

const dayAndTime = "Mon 2 Jan 15:04 MST"

func (p *statusPage) when(at time.Time) string {
	return at.In(p.now.Location()).Format(dayAndTime) + ", " + relative(at.Sub(p.now))
}

func relative(left time.Duration) string {
	if left <= 0 {
		return "now"
	}
	return "in " + duration.HumanDuration(left.Round(time.Second))
}
