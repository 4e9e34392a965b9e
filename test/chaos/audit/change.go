package audit

import (
	"reflect"
	"slices"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/render"
	"nodeperch.dev/perch/render/mco"
)

// change is how the commits that a run has set out for, and those that it has replaced, differ from the last good one.
type change struct {
	// objects holds both versions of each object that differs.
	objects []render.Object
	// changesRules is set when the labels or taints of nodes differ.
	changesRules bool
}

func (c *change) add(from, to render.Set) {
	before, after := from.Index(), to.Index()
	for _, set := range []render.Set{from, to} {
		for object := range set.All() {
			if key := render.KeyOf(object); !reflect.DeepEqual(before[key], after[key]) {
				c.objects = append(c.objects, object)
			}
		}
	}
	c.changesRules = c.changesRules || !reflect.DeepEqual(from.Nodes, to.Nodes)
}

func (c *change) isOneWay() bool {
	return slices.ContainsFunc(c.objects, func(object render.Object) bool {
		return object.GetAnnotations()[v1alpha1.IrreversibleAnnotation] == "true"
	})
}

// reaches reports whether the change may give a pool's nodes other bytes, other labels or another pool.
func (c *change) reaches(pool *mcfgv1.MachineConfigPool, pools []*mcfgv1.MachineConfigPool) bool {
	return c.changesRules || slices.ContainsFunc(c.objects, func(object render.Object) bool {
		_, reshapes := object.(*mcfgv1.MachineConfigPool)
		return reshapes || mco.Touches(object, pool, pools)
	})
}

// CannotGoBack reports whether Git has marked a part of a Rollout's change as irreversible, or its last good set is lost.
func (a *Auditor) CannotGoBack(rollout string) bool { return a.rollout(rollout).cannotGoBack() }

func (r *rollout) cannotGoBack() bool { return r.baseLost || r.change.isOneWay() }
