package install

import (
	"context"
	"fmt"
	"slices"
	"strings"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nodeperch.dev/perch/api/v1alpha1"
)

// Uninstall takes Perch off a cluster that is at rest. It writes to no node, pool or
// config, and does not need the controller.
func (i Installer) Uninstall(ctx context.Context) error {
	manifests, err := Manifests(Settings{})
	if err != nil {
		return err
	}
	if err := i.deleteRollouts(ctx); err != nil {
		return err
	}
	// In reverse order, the controller is deleted before its rights, and the approver role before its admission policy.
	for _, object := range slices.Backward(manifests) {
		if err := i.delete(ctx, object); err != nil {
			return fmt.Errorf("deleting %s: %w", describe(object), err)
		}
	}
	// A reconcile that was in flight could hold a pool up to the moment when it lost its rights.
	if _, err := i.idleRollouts(ctx); err != nil {
		return fmt.Errorf("the controller began something as it was removed: %w", err)
	}
	return nil
}

// deleteRollouts removes the finalizer itself, because an idle Rollout has nothing to undo and no pool to release.
func (i Installer) deleteRollouts(ctx context.Context) error {
	rollouts, err := i.idleRollouts(ctx)
	if err != nil {
		return err
	}
	for _, rollout := range rollouts {
		// The precondition fails if the Rollout has begun anything since it was seen at rest.
		err := i.Client.Delete(ctx, &rollout, client.Preconditions{ResourceVersion: &rollout.ResourceVersion})
		if apierrors.IsConflict(err) {
			return fmt.Errorf("the Rollout %s has just changed; run perch uninstall again", rollout.Name)
		} else if client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("deleting Rollout %s: %w", rollout.Name, err)
		}
		fmt.Fprintf(i.Out, "Rollout/%s/%s deleted\n", rollout.Namespace, rollout.Name)
	}
	if rollouts, err = i.idleRollouts(ctx); err != nil {
		return err
	}
	for _, rollout := range rollouts {
		patch := client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`))
		if err := i.Client.Patch(ctx, &rollout, patch); client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("removing the finalizer of Rollout %s: %w", rollout.Name, err)
		}
	}
	return nil
}

// idleRollouts lists the Rollouts, or returns an error that names all that is unfinished.
func (i Installer) idleRollouts(ctx context.Context) ([]v1alpha1.Rollout, error) {
	var (
		rollouts v1alpha1.RolloutList
		pools    mcfgv1.MachineConfigPoolList
		busy     []string
	)
	for _, list := range []client.ObjectList{&rollouts, &pools} {
		if err := i.Client.List(ctx, list); err != nil && !isAbsent(err) {
			return nil, fmt.Errorf("cannot read the cluster: %w", err)
		}
	}
	for _, rollout := range rollouts.Items {
		if slices.ContainsFunc(rollout.Status.Guarded, func(guard v1alpha1.GuardedPool) bool { return guard.IsInForce() }) {
			busy = append(busy, fmt.Sprintf("Rollout %s guards pools; remove its spec.guard, or delete it, and it releases them", rollout.Name))
		}
		// A run that has not started, such as a first plan that awaits approval, has touched nothing.
		if run := rollout.Status.Run; run != nil && run.StartedAt != nil {
			busy = append(busy, fmt.Sprintf("Rollout %s is under way (%s)", rollout.Name, rollout.Status.Phase))
		}
	}
	for _, pool := range pools.Items {
		if _, playground := pool.Labels[v1alpha1.PlaygroundLabel]; playground {
			busy = append(busy, fmt.Sprintf("the playground pool %s still exists", pool.Name))
		} else if holder := pool.Annotations[v1alpha1.HoldAnnotation]; holder != "" {
			busy = append(busy, fmt.Sprintf("pool %s is held by Rollout %s", pool.Name, holder))
		}
	}
	if len(busy) > 0 {
		return nil, fmt.Errorf(`uninstalling now would leave nodes half-way or a pool paused:
  %s
Let the rollout finish (perch status --watch) or end it (perch abort), then try again.
Both need the controller, which perch install brings back; docs/install.md has the way without it`, strings.Join(busy, "\n  "))
	}
	return rollouts.Items, nil
}

func (i Installer) delete(ctx context.Context, object *unstructured.Unstructured) error {
	if object.GetKind() == "Namespace" && object.GetName() == v1alpha1.Namespace {
		secrets, err := i.deleteStoredSets(ctx)
		if err != nil {
			return err
		}
		if len(secrets) > 0 {
			i.report(object, fmt.Sprintf("kept, because it holds your Secrets (%s); remove it with: oc delete namespace %s",
				strings.Join(secrets, ", "), object.GetName()))
			return nil
		}
	}
	err := i.Client.Delete(ctx, object, client.PropagationPolicy(metav1.DeletePropagationBackground))
	if isAbsent(err) {
		return nil
	}
	if err == nil {
		i.report(object, "deleted")
	}
	return err
}

// deleteStoredSets deletes the stored sets, and names the Secrets that people made: a deploy key may have no other copy.
func (i Installer) deleteStoredSets(ctx context.Context) (peoples []string, err error) {
	inNamespace := client.InNamespace(v1alpha1.Namespace)
	if err := i.Client.DeleteAllOf(ctx, &corev1.Secret{}, inNamespace, client.HasLabels{v1alpha1.OwnerLabel}); err != nil {
		return nil, err
	}
	secrets := &metav1.PartialObjectMetadataList{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "SecretList"}}
	err = i.Client.List(ctx, secrets, inNamespace)
	for _, secret := range secrets.Items {
		// The platform gives each ServiceAccount a pull secret, and before OpenShift 4.16 a token.
		if secret.Annotations[corev1.ServiceAccountNameKey]+secret.Annotations["openshift.io/internal-registry-auth-token.service-account"] == "" {
			peoples = append(peoples, secret.Name)
		}
	}
	return peoples, err
}
