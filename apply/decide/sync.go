package decide

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/render"
)

// edit is one object's way from how it is to how it is due. Either side may be nil.
type edit struct{ live, next render.Object }

func (e edit) key() render.Key { return render.KeyOf(cmp.Or(e.live, e.next)) }

// syncObjects makes the cluster's objects those that are due. Applying a stage,
// going back and undoing a hand edit are all this one step, so each holds before it writes.
func (p *planner) syncObjects() flow {
	if p.status.Run == nil && len(p.status.Good) == 0 {
		return next
	}
	edits, disputed := p.dueEdits()
	if p.advancing() {
		if refusal := p.Refusal; refusal != nil && refusal.Invalid {
			p.Refusal = nil
			return p.fail("%s", refusal.Message)
		}
		if disputed != "" {
			return p.fail("%s", disputed)
		}
	}
	if len(edits) == 0 {
		p.status.Synced = p.syncPoint()
		return p.tidyGenerated()
	}
	p.noticeDrift(edits)
	return p.write(edits)
}

// dueEdits leaves out objects that another manager has taken, since a fight would hold pools without end. It names one.
func (p *planner) dueEdits() (edits []edit, disputed string) {
	want := p.wanted()
	all := maps.Clone(want)
	for key, live := range p.live {
		if p.owns(live) {
			all[key] = live
		}
	}
	for key := range all {
		e := edit{p.live[key], p.due(p.live[key], want[key])}
		if same(e.live, e.next) && (e.live == nil || e.live.GetDeletionTimestamp() == nil) {
			continue
		}
		if e.live != nil {
			if manager := render.Manager(e.live, p.name); manager != "" {
				disputed = max(disputed, fmt.Sprintf("%s is now managed by %s", key, manager))
				continue
			}
		}
		edits = append(edits, e)
	}
	// Pools give up nodes before a new one takes them: a node in two custom pools degrades.
	slices.SortFunc(edits, func(a, b edit) int {
		return cmp.Or(cmp.Compare(a.rank(), b.rank()), cmp.Compare(a.key().String(), b.key().String()))
	})
	return edits, disputed
}

func (e edit) rank() int {
	switch {
	case e.live == nil:
		return 2
	case e.next == nil || retired(e.next):
		return 0
	default:
		return 1
	}
}

func (p *planner) owns(object render.Object) bool { return render.Owns(p.name, object) }

// due returns what is to become of a live object, given the version that is wanted. Any of them may be nil.
func (p *planner) due(live, want render.Object) render.Object {
	pool, isPool := live.(*mcfgv1.MachineConfigPool)
	switch {
	case !p.owns(live) && !p.owns(want):
		return live // The base has it as it was found, and it is not adopted yet.
	case live == nil:
		return p.created(want)
	case want != nil:
		return edited(live, want)
	case !isPool:
		return nil
	case machineconfig.IsBuiltIn(pool.Name):
		return disowned(pool)
	}
	// Deleting a pool deletes its rendered configs, which degrades each node that still names one.
	// So it first gives up its nodes, and goes once they have moved.
	emptied := pool.DeepCopy()
	emptied.Spec.NodeSelector = &metav1.LabelSelector{MatchLabels: map[string]string{retiredLabel: pool.Name}}
	return emptied
}

// retiredLabel is on no node, so a pool that selects it is empty.
const retiredLabel = "nodeperch.dev/retired"

func retired(object render.Object) bool {
	pool, ok := object.(*mcfgv1.MachineConfigPool)
	return ok && pool.Spec.NodeSelector != nil && pool.Spec.NodeSelector.MatchLabels[retiredLabel] != ""
}

// created returns a new object. A pool is born held, or the MCO would move the nodes that it selects.
func (p *planner) created(want render.Object) render.Object {
	pool, ok := want.(*mcfgv1.MachineConfigPool)
	if !ok {
		return want
	}
	pool = pool.DeepCopy()
	pool.Spec.Paused = true
	metav1.SetMetaDataAnnotation(&pool.ObjectMeta, v1alpha1.HoldAnnotation, p.name)
	return pool
}

// disowned returns a live object without the marks of its Rollout.
func disowned(live render.Object) render.Object {
	free := live.DeepCopyObject().(render.Object)
	labels, annotations := unstamped(live)
	free.SetLabels(labels)
	free.SetAnnotations(annotations)
	return free
}

// syncPoint identifies which objects are due.
func (p *planner) syncPoint() string {
	run := p.status.Run
	switch {
	case run == nil:
		return p.status.Good[0].Key
	case run.RollingBack || run.StartedAt == nil:
		return run.Base
	case run.Final:
		return run.Target.Key
	}
	parts := []string{run.Base, run.Target.Key}
	for _, stage := range p.status.Stages {
		if stage.Applied {
			parts = append(parts, stage.Pool)
		}
	}
	return strings.Join(parts, "+")
}

// noticeDrift reports a difference that has appeared although the same objects are due as before.
func (p *planner) noticeDrift(edits []edit) {
	i := slices.IndexFunc(edits, func(e edit) bool { return !harmless(e.live, e.next) })
	if i >= 0 && p.status.Synced == p.syncPoint() {
		what := edits[i].key().String()
		if len(edits) > 1 {
			what += fmt.Sprintf(" and %d more", len(edits)-1)
		}
		p.announce(v1alpha1.ReasonDrifted, "someone changed %s outside Git; Perch undoes that. To work by hand, `perch suspend` first", what)
	}
	p.status.Synced = ""
}
