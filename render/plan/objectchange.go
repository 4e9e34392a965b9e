package plan

import (
	"cmp"
	"maps"
	"reflect"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"

	"nodeperch.dev/perch/render"
)

// Action says what becomes of an object, a file or a unit.
type Action string

// The actions.
const (
	Added   Action = "added"
	Changed Action = "changed"
	Removed Action = "removed"
)

func actionOf(existed, exists bool) Action {
	switch {
	case !existed:
		return Added
	case !exists:
		return Removed
	}
	return Changed
}

// ObjectChange names an object that differs between two sets.
type ObjectChange struct {
	render.Key
	Action Action `json:"action"`
}

func (c ObjectChange) compare(other ObjectChange) int {
	return cmp.Or(cmp.Compare(c.Kind, other.Kind), cmp.Compare(c.Name, other.Name))
}

func objectChanges(from, to render.Index) map[render.Key]ObjectChange {
	changes := map[render.Key]ObjectChange{}
	for key, object := range to {
		if from[key] == nil || !sameObject(from[key], object) {
			changes[key] = ObjectChange{key, actionOf(from[key] != nil, true)}
		}
	}
	for key := range from {
		if to[key] == nil {
			changes[key] = ObjectChange{key, Removed}
		}
	}
	return changes
}

func sameObject(before, after render.Object) bool {
	if !maps.Equal(ownLabels(before), ownLabels(after)) {
		return false
	}
	switch old := before.(type) {
	case *mcfgv1.MachineConfig:
		if current, _ := after.(*mcfgv1.MachineConfig); reflect.DeepEqual(old.Spec, current.Spec) {
			return true
		}
	case *mcfgv1.MachineConfigPool:
		// Git can pause a pool, but never lifts a pause.
		current, _ := after.(*mcfgv1.MachineConfigPool)
		current = current.DeepCopy()
		current.Spec.Paused = current.Spec.Paused || old.Spec.Paused
		after = current
	}
	old, errOld := render.SpecDigest(before)
	current, errCurrent := render.SpecDigest(after)
	return cmp.Or(errOld, errCurrent) == nil && old == current
}

func ownLabels(object render.Object) map[string]string {
	labels := maps.Clone(object.GetLabels())
	maps.DeleteFunc(labels, func(key, _ string) bool { return render.IsTrackingLabel(key) })
	return labels
}
