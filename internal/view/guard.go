package view

import (
	"cmp"

	"k8s.io/apimachinery/pkg/util/duration"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/policy"
	"nodeperch.dev/perch/printable"
)

// guarded lists each guarded pool, and then what others have changed in them.
func (p *statusPage) guarded() {
	pools := [][]string{p.heading("GUARDED", "PENDING", "FOR", "STARTS")}
	sources := [][]string{p.heading("POOL", "SOURCE", "ACTION", "BY")}
	for _, guard := range p.status.Guarded {
		pending := guard.Pending
		switch {
		case !guard.IsInForce():
			pools = append(pools, []string{guard.Name, p.paint(yellow, "not held"), "", printable.Cell(guard.Message)})
		case pending == nil:
			pools = append(pools, []string{guard.Name, "nothing", "", printable.Cell(guard.Message)})
		default:
			pools = append(pools, []string{guard.Name, string(pending.Disruption), duration.HumanDuration(max(0, p.now.Sub(pending.Since.Time))), p.start(&guard)})
			for _, source := range pending.Sources {
				sources = append(sources, []string{guard.Name, source.Object, source.Action, printable.Cell(source.Manager)})
			}
		}
	}
	p.listing(pools)
	p.listing(sources)
}

// start says when the first node may take a pool's pending change.
func (p *statusPage) start(guard *v1alpha1.GuardedPool) string {
	if failure := p.status.FailureOf(guard); failure != nil {
		return p.paint(red, "after a fix, or `perch retry --digest "+failure.Digest+"`")
	}
	if stage := p.status.ActiveStage(); stage != nil && stage.Pool == guard.Name {
		return "under way"
	}
	if other := p.others.TakingAlong(guard); other != nil && !p.status.Run.IsForeign() {
		return "with the commit of Rollout " + other.Name
	}
	at := p.now
	if settled := policy.SettlesAt(&p.rollout.Spec, guard); settled.After(at) {
		at = settled
	}
	permit := policy.PendingPermit(p.rollout, guard, at)
	if !permit.Open && permit.Next.IsZero() {
		return printable.Cell(permit.Why)
	}
	text := p.when(cmp.Or(permit.Next, at))
	if next := p.nextPool(); p.status.Run != nil && next != "" && next != guard.Name {
		text += ", after pool " + next
	}
	return text
}
