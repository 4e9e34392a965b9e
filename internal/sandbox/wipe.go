package sandbox

import (
	"context"
	"fmt"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	"golang.org/x/sync/errgroup"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/internal/sandbox/simulator"
)

// wipe deletes every object of the kinds that the simulation, Perch or a test makes.
func wipe(ctx context.Context, c client.Client) error {
	var group errgroup.Group
	for _, list := range append(simulator.Kinds(),
		&v1alpha1.RolloutList{}, &v1alpha1.GitRepositoryList{}, &corev1.EventList{}, &coordinationv1.LeaseList{},
		&mcfgv1.OSImageStreamList{},
	) {
		group.Go(func() error {
			if err := c.List(ctx, list); err != nil {
				return err
			}
			return meta.EachListItem(list, func(object runtime.Object) error { return destroy(ctx, c, object.(client.Object)) })
		})
	}
	return group.Wait()
}

func destroy(ctx context.Context, c client.Client, object client.Object) (err error) {
	if object.GetNamespace() == metav1.NamespaceSystem {
		return nil
	}
	if len(object.GetFinalizers()) > 0 {
		err = c.Patch(ctx, object, client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`)))
	}
	if err == nil {
		err = c.Delete(ctx, object, client.GracePeriodSeconds(0), client.PropagationPolicy(metav1.DeletePropagationBackground))
	}
	if client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("deleting %T %s: %w", object, object.GetName(), err)
	}
	return nil
}
