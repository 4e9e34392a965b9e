package objects

import (
	"cmp"
	"slices"

	"nodeperch.dev/perch/apply/decide/state"
	"nodeperch.dev/perch/render"
)

// Edit is one object's way from how it is to how it is due. Either side may be nil.
type Edit struct{ Live, Next render.Object }

func (e Edit) key() render.Key { return render.KeyOf(cmp.Or(e.Live, e.Next)) }

func (e Edit) isOfPool() bool { return e.key().Kind == render.PoolKind }

func (e Edit) isOfPolicy() bool { return e.key() == render.PolicyKey() }

// ChangesMirrors reports whether the edit adds, removes or changes the entries of a mirror set.
func (e Edit) ChangesMirrors() bool {
	return render.IsMirrorSet(cmp.Or(e.Live, e.Next)) && (e.Live == nil || e.Next == nil || !render.SameSpec(e.Live, e.Next))
}

func (e Edit) isTerminating() bool { return e.Live != nil && e.Live.GetDeletionTimestamp() != nil }

// Done reports whether the live object is as it is due, and stays.
func (e Edit) Done() bool { return Same(e.Live, e.Next) && !e.isTerminating() }

// Regenerates reports whether the edit makes the MCO rewrite a config that it has generated.
func (e Edit) Regenerates() bool {
	return e.Live != nil && e.Next != nil && render.IsGenerator(e.Live) && !render.SameSpec(e.Live, e.Next)
}

// rank puts the pools that give up nodes before a new pool that takes them, because a node in two custom pools degrades.
func (e Edit) rank() int {
	switch {
	case e.Live == nil:
		return 2
	case e.Next == nil || Retired(e.Next):
		return 0
	default:
		return 1
	}
}

// Writes returns the writes for some edits. It creates no generator while another is being deleted,
// because the finalizer of the old one may delete what the new one generates.
func (m *Manager) Writes(edits []Edit) (writes []state.Write) {
	deletesGenerator := slices.ContainsFunc(edits, func(e Edit) bool {
		return render.IsGenerator(e.Live) && (e.Next == nil || e.isTerminating())
	})
	for _, e := range edits {
		switch {
		case e.Live == nil && deletesGenerator && render.IsGenerator(e.Next):
		case e.Live == nil:
			writes = append(writes, state.Create(e.Next))
		case e.isTerminating():
		case e.Next == nil:
			writes = append(writes, state.Delete(e.Live))
		default:
			writes = append(writes, state.Update(e.Live, e.Next))
		}
	}
	return writes
}
