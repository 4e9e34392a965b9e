package apply

import (
	"context"
	"errors"
	"strings"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	operatorv1 "github.com/openshift/api/operator/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/apply/decide"
	"nodeperch.dev/perch/apply/decide/state"
)

// act carries a decision out. The status goes before the writes, so that
// whatever has happened in the cluster is known to whoever takes the next step.
func (r *Reconciler) act(ctx context.Context, world state.World, decision decide.Decision, memory *memory) (bool, error) {
	rollout := world.Rollout
	saved, err := r.saveStatus(ctx, rollout, decision.Status)
	if err = memory.statusFailures.note("save the status", err); err != nil {
		return false, errors.Join(err, r.reportUnsaved(ctx, world, memory.statusFailures.lasting))
	}
	changed := saved.ResourceVersion != rollout.ResourceVersion
	r.publish(ctx, saved, decision.Events)

	// Old sets go before the finalizer does, but after any other write, which may be a rescue.
	needs := decide.StoredKeys(&decision.Status)
	prune := func() error { return memory.store.prune(ctx, r.Direct, needs) }
	if rollout.DeletionTimestamp != nil && len(needs) == 0 {
		if err := prune(); err != nil {
			return changed, memory.writeFailures.note("remove the stored sets", err)
		}
	}
	for _, write := range decision.Writes {
		if write.Before == client.Object(rollout) {
			// The status has moved the Rollout on, and only that.
			write.After.SetResourceVersion(saved.ResourceVersion)
			write.Before.SetResourceVersion(saved.ResourceVersion)
		}
		if err := r.write(ctx, write); err != nil {
			return changed, memory.writeFailures.noteWrite(write, err)
		}
	}
	if memory.store.holdsOtherThan(needs) {
		err = prune()
	}
	return changed || len(decision.Writes) > 0, memory.writeFailures.note("remove the stored sets", err)
}

// strict makes the API server refuse a field that it does not know, which it would otherwise drop.
const strict = client.FieldValidation(metav1.FieldValidationStrict)

func (r *Reconciler) saveStatus(ctx context.Context, rollout *v1alpha1.Rollout, status v1alpha1.RolloutStatus) (*v1alpha1.Rollout, error) {
	saved := rollout.DeepCopy()
	if equality.Semantic.DeepEqual(rollout.Status, status) {
		return saved, nil
	}
	saved.Status = status
	return saved, r.Cached.Status().Update(ctx, saved, strict)
}

// reportUnsaved says in the old status that the new one keeps being refused.
func (r *Reconciler) reportUnsaved(ctx context.Context, world state.World, refusal *state.Refusal) error {
	if refusal == nil {
		return nil
	}
	_, err := r.saveStatus(ctx, world.Rollout, decide.Unsaved(world, refusal.Message+"; run `perch install`, and `perch check` if this stays"))
	if lostRace(err) {
		return nil
	}
	return err
}

var errNotKept = errors.New("it keeps the object as it was, so an admission webhook may be undoing the change")

func (r *Reconciler) write(ctx context.Context, write state.Write) error {
	writer := r.Cached
	if object := write.Object(); object.GetNamespace() == machineNamespace {
		writer = r.Direct
	}
	log.FromContext(ctx).V(1).Info("writing", "write", write.String())
	if write.After == nil {
		version := write.Before.GetResourceVersion()
		return client.IgnoreNotFound(writer.Delete(ctx, write.Before, client.Preconditions{ResourceVersion: &version}))
	}

	// The client decodes the answer into the object, which shares its contents with the cache and the stored sets.
	after := write.After.DeepCopyObject().(client.Object)
	var err error
	switch after.(type) {
	case *corev1.Node, *mcfgv1.MachineConfigPool, *mcfgv1.MachineOSConfig, *operatorv1.MachineConfiguration, *v1alpha1.Rollout:
		if write.Before == nil {
			return writer.Create(ctx, after, strict)
		}
		// A patch keeps the fields that the cache has dropped, or that this build does not know.
		if patch := client.MergeFromWithOptions(write.Before, client.MergeFromWithOptimisticLock{}); write.OfStatus {
			err = writer.Status().Patch(ctx, after, patch, strict)
		} else {
			err = writer.Patch(ctx, after, patch, strict)
		}
	default:
		if write.Before == nil {
			return writer.Create(ctx, after, strict)
		}
		// A merge patch cannot carry the nulls that an Ignition config may hold.
		after.SetManagedFields(nil) // The cache has cut them short. Without any, the server keeps its own.
		err = writer.Update(ctx, after, strict)
	}
	// Removing the last finalizer deletes the object, which then has no new version.
	if err == nil && after.GetDeletionTimestamp() == nil && after.GetResourceVersion() == write.Before.GetResourceVersion() {
		return errNotKept
	}
	return err
}

func (r *Reconciler) publish(ctx context.Context, rollout *v1alpha1.Rollout, events []decide.Event) {
	for _, event := range events {
		kind := corev1.EventTypeNormal
		if event.Warning {
			kind = corev1.EventTypeWarning
		}
		log.FromContext(ctx).Info(event.Message, "reason", event.Reason)
		r.Events.Eventf(rollout, nil, kind, event.Reason, "Reconcile", "%s", clip(event.Message))
	}
}

// clip keeps a note within the 1 KiB that an event may have.
func clip(note string) string { return strings.ToValidUTF8(note[:min(len(note), 1024)], "") }
