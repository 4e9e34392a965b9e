package plan

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/render"
	"nodeperch.dev/perch/render/mco"
)

// noteOverrides names each file or unit that a later config replaces, where one of the two changes.
func (p *builder) noteOverrides(pool string) {
	winners := map[string]render.Key{}
	for _, source := range slices.Backward(p.after.render(pool).sources) {
		key := mco.Origin(source)
		for _, name := range p.after.merger.WrittenNames(source) {
			winner, overridden := winners[name]
			if !overridden {
				winners[name] = key
				continue
			}
			platforms := mco.IsGenerated(source) && key == render.KeyOf(source)
			if !platforms && (p.changes[key].Action != "" || p.changes[winner].Action != "") {
				p.note("in pool %s, %s of %s is overridden by %s", pool, name, key, winner)
			}
		}
	}
}

// noteUnwritable warns of files that the MCO merges, and that no running node takes.
func (p *builder) noteUnwritable(r *poolRender) {
	for _, obstacle := range mco.Unwritable(r.Ignition.Storage.Files) {
		problem := p.after.blameFile(r, obstacle.File)
		problem.Cause, problem.Fix = obstacle.Cause, obstacle.Fix
		p.warn(problem)
	}
}

func (p *builder) noteImage(pool string) {
	if r := p.after.render(pool); r.OSImageURL != r.defaults.OSImage && p.to[r.imageSource()] != nil {
		p.warn(render.Problem{
			Object: r.imageSource(), Field: "spec.osImageURL", Cause: "it overrides the OS image of pool " + pool + ", which then gets no new OS with cluster upgrades",
		})
	}
}

// noteUnmatched warns of the objects that reach no node.
func (p *builder) noteUnmatched() {
	var warnings render.Problems
	for key, object := range p.to {
		if key.Kind == render.PolicyKey().Kind {
			continue // It is for all pools, and is a source of none.
		}
		hasPool, hasNode := false, len(p.cluster.Nodes) == 0
		for _, pool := range p.after.Pools {
			if mco.Touches(object, pool, p.after.Pools) {
				hasPool, hasNode = true, hasNode || len(p.members[pool.Name]) > 0
			}
		}
		if !hasPool {
			warnings = append(warnings, p.withoutPool(object))
		} else if !hasNode {
			warnings = append(warnings, render.Problem{Object: key, Cause: key.String() + " matches no node"})
		}
	}
	slices.SortFunc(warnings, func(a, b render.Problem) int { return cmp.Compare(a.Object.String(), b.Object.String()) })
	p.warn(warnings...)
}

// withoutPool says why an object reaches no pool. The MCO gives a generated config the name of its pool as its role, so a
// pool that selects other roles never gets it.
func (p *builder) withoutPool(object render.Object) render.Problem {
	key, selected := render.KeyOf(object), mco.SelectedPools(object, p.after.Pools)
	if len(selected) == 0 {
		return render.Problem{Object: key, Cause: key.String() + " matches no pool"}
	}
	return render.Problem{
		Object: key, Field: "spec.machineConfigPoolSelector",
		Cause: fmt.Sprintf("the selector matches pool %[1]s, but that pool does not select the role %[1]s of the generated config, so no node gets it", selected[0]),
		Fix:   "add " + selected[0] + " to the roles in the pool's spec.machineConfigSelector",
	}
}

// Limits that keep a summary small enough for status.
const (
	maxNotes      = 20
	maxNoteLength = 400
)

// Summary returns the plan without file contents, and of bounded size.
func (p *Plan) Summary() v1alpha1.PlanSummary {
	var summary v1alpha1.PlanSummary
	for _, pool := range p.Pools {
		count := map[Action]int32{}
		for _, object := range pool.Objects {
			count[object.Action]++
		}
		summary.Pools = append(summary.Pools, v1alpha1.PoolSummary{
			Name: pool.Name, Nodes: int32(min(pool.Nodes, math.MaxInt32)), Disruption: pool.Disruption, Cause: shorten(pool.Cause),
			Added: count[Added], Changed: count[Changed], Removed: count[Removed], OneWay: pool.OneWay,
		})
	}
	notes := render.NoteLines(p.Warnings, p.Notes)
	for _, note := range notes[:min(len(notes), maxNotes)] {
		summary.Notes = append(summary.Notes, shorten(note))
	}
	if more := len(notes) - maxNotes; more > 0 {
		summary.Notes = append(summary.Notes, fmt.Sprintf("and %d more, which perch plan lists", more))
	}
	return summary
}

func shorten(text string) string {
	if len(text) <= maxNoteLength {
		return text
	}
	return strings.ToValidUTF8(text[:maxNoteLength], "") + "..."
}
