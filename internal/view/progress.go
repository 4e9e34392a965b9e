package view

import (
	"fmt"
	"slices"
	"strings"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/policy"
	"nodeperch.dev/perch/printable"
	"nodeperch.dev/perch/render"
)

func (p *statusPage) stages() {
	rows := [][]string{p.heading("POOL", "STRATEGY", "DISRUPTION", "STEP", "UPDATED", "CANARIES")}
	for _, stage := range p.status.Stages {
		step := string(stage.Step)
		switch run := p.status.Run; {
		case stage.Step == v1alpha1.StepPending:
		case run != nil && run.RollingBack:
			step = "Undoing"
		case p.status.Phase == v1alpha1.PhaseRolledBack && p.status.Pin == nil:
			step = "Undone"
		}
		rows = append(rows, []string{
			stage.Pool, string(stage.Strategy), p.disruption(stage.Pool), step,
			fmt.Sprintf("%s%d/%d", p.bar(stage.Updated, stage.Nodes), stage.Updated, stage.Nodes), few(stage.Canaries),
		})
	}
	// A narrow terminal keeps the progress, and drops the columns that do not change.
	if p.Width > 0 && p.Width < 60 {
		for i := range rows {
			rows[i] = slices.Delete(rows[i], 1, 3)
		}
	}
	p.listing(rows)
}

func (p *statusPage) disruption(pool string) string {
	for _, planned := range p.status.Plan.Pools {
		if planned.Name == pool && planned.OneWay {
			return string(planned.Disruption) + ", one-way"
		} else if planned.Name == pool {
			return string(planned.Disruption)
		}
	}
	return ""
}

func (p *statusPage) moves() {
	rows := [][]string{p.heading("NODE", "STATE", "TIMES OUT", "DETAIL")}
	// Trouble comes first, where a short terminal still shows it.
	order := []v1alpha1.MoveState{v1alpha1.MoveLost, v1alpha1.MoveFailed, v1alpha1.MoveRescuing, v1alpha1.MoveMoving, v1alpha1.MoveHealthy}
	for _, move := range slices.SortedStableFunc(slices.Values(p.status.Moves), func(a, b v1alpha1.Move) int {
		return slices.Index(order, a.State) - slices.Index(order, b.State)
	}) {
		var deadline string
		if move.Deadline != nil {
			deadline = relative(move.Deadline.Sub(p.now))
		}
		rows = append(rows, []string{move.Node, p.state(move.State), deadline, printable.Cell(move.Message)})
	}
	p.listing(rows)
}

// hooks lists the checks before and after a node that have not passed yet.
func (p *statusPage) hooks() {
	rows := [][]string{p.heading("NODE", "WAITS FOR", "DETAIL")}
	checks := map[v1alpha1.Action]string{
		v1alpha1.ActionGate: "BeforeNode queries", v1alpha1.ActionBeforeNode: "BeforeNode Jobs", v1alpha1.ActionAfterNode: "AfterNode checks",
	}
	for _, task := range p.status.Tasks {
		if task.Action.RunsChecks() && task.Verdict != v1alpha1.Pass {
			rows = append(rows, []string{task.Node, checks[task.Action], printable.Cell(task.Message)})
		}
	}
	p.listing(rows)
}

func (p *statusPage) deferred() {
	rows := [][]string{p.heading("DEFERRED", "POOL", "REASON", "TO GO ON")}
	for _, node := range p.status.Deferred {
		rows = append(rows, []string{node.Node, node.Pool, p.paint(yellow, string(node.Reason)), howToGoOn(node)})
	}
	p.listing(rows)
}

func howToGoOn(node v1alpha1.DeferredNode) string {
	var remedy string
	switch node.Reason {
	case v1alpha1.DeferredReturned:
		return "nothing: it catches up in a window, or after `perch promote --now`"
	case v1alpha1.DeferredSkipped:
		return "`perch skip --undo " + node.Node + "`"
	case v1alpha1.DeferredCordoned:
		remedy = "uncordon it"
	default:
		remedy = "repair it"
	}
	if policy.RunsEtcd(node.Pool) {
		return remedy + "; no other member of etcd is updated until then"
	}
	return remedy + ", or free its place in maxUnavailable with `perch skip " + node.Node + "`"
}

func (p *statusPage) evidence() {
	checks := [][]string{p.heading("CHECK", "NODE", "VERDICT", "DETAIL")}
	files := [][]string{p.heading("FILE", "NODE", "BEFORE", "AFTER")}
	for _, stage := range p.status.Stages {
		for _, check := range stage.Evidence.Checks {
			checks = append(checks, []string{check.Name, check.Node, p.verdict(check.Verdict), printable.Cell(check.Message)})
		}
		for _, file := range stage.Evidence.Files {
			files = append(files, []string{printable.Cell(file.Path), file.Node, file.Before.String(), file.After.String()})
		}
	}
	p.listing(checks)
	p.listing(files)
}

func (p *statusPage) warnings() {
	var rows [][]string
	for _, note := range p.status.Plan.Notes {
		if warning, isWarning := strings.CutPrefix(note, render.WarningPrefix); isWarning {
			rows = append(rows, []string{p.paint(yellow, "warning:"), printable.Cell(warning)})
		}
	}
	p.table(rows)
}

func (p *statusPage) notes() {
	var rows [][]string
	for _, stage := range p.status.Stages {
		if stage.Note != "" {
			rows = append(rows, []string{p.faint("note:"), "pool " + stage.Pool + ": " + printable.Cell(stage.Note)})
		}
	}
	for _, note := range p.status.Plan.Notes {
		if !strings.HasPrefix(note, render.WarningPrefix) {
			rows = append(rows, []string{p.faint("note:"), printable.Cell(note)})
		}
	}
	p.table(rows)
}

func few(names []string) string {
	const shown = 3
	if len(names) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
	}
	return strings.Join(names, ", ")
}
