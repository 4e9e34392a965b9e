package decide

import (
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/apply/decide/state"
)

// ensureFinalizer makes sure that Perch can clean up after a Rollout, before it does anything for it.
func (d *decider) ensureFinalizer() state.Result {
	switch {
	case controllerutil.ContainsFinalizer(d.Rollout, v1alpha1.Finalizer):
		return state.Continue()
	case d.Deleting():
		return state.Stop()
	}
	updated := d.Rollout.DeepCopy()
	controllerutil.AddFinalizer(updated, v1alpha1.Finalizer)
	return state.Writing(state.Update(d.Rollout, updated))
}

// reconcileDelete leaves the live objects in place, free for another Rollout to adopt, and lets the deletion go ahead.
func (d *decider) reconcileDelete() state.Result {
	// The status forgets the sets first. With a set in force, an object that has lost its owner label would get it back.
	if len(StoredKeys(d.Status)) > 0 {
		d.run.Discard()
		return state.Stop()
	}
	if len(d.Status.Guarded) > 0 {
		return d.describeGuard() // A pool that is released now would get a change that no canary has passed.
	}
	if writes := d.objects.DisownAll(); len(writes) > 0 {
		return state.Writing(writes...)
	}
	updated := d.Rollout.DeepCopy()
	controllerutil.RemoveFinalizer(updated, v1alpha1.Finalizer)
	return state.Writing(state.Update(d.Rollout, updated))
}
