package apply

import (
	"context"
	"fmt"
	"reflect"
	"strings"
	"sync/atomic"

	configv1 "github.com/openshift/api/config/v1"
	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/render"
	"nodeperch.dev/perch/trigger"
)

// watches returns a source for each kind that a decision reads, and the kinds that this cluster does not have. Any change
// enqueues every Rollout, because there are few Rollouts, and each may be waiting for any pool, node or other Rollout.
func watches(mgr manager.Manager) (sources []source.Source, absent map[schema.GroupKind]bool, err error) {
	enqueueAll := handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, _ client.Object) []reconcile.Request {
		var rollouts v1alpha1.RolloutList
		if err := mgr.GetCache().List(ctx, &rollouts, client.UnsafeDisableDeepCopy); err != nil && ctx.Err() == nil {
			log.FromContext(ctx).Error(err, "cannot list Rollouts to wake")
		}
		requests := make([]reconcile.Request, len(rollouts.Items))
		for i := range rollouts.Items {
			requests[i] = trigger.Request(rollouts.Items[i].Name)
		}
		return requests
	})
	// A deleted Rollout is not in the list that enqueueAll reads, but needs one more reconcile to free its memory.
	sources = []source.Source{source.Kind[client.Object](mgr.GetCache(), &v1alpha1.Rollout{}, &handler.EnqueueRequestForObject{})}

	absent = map[schema.GroupKind]bool{}
	objects := []client.Object{
		&v1alpha1.Rollout{}, &v1alpha1.GitRepository{}, &corev1.Node{},
		&mcfgv1.ControllerConfig{}, &mcfgv1.OSImageStream{}, &mcfgv1.MachineOSConfig{}, &mcfgv1.MachineOSBuild{},
		&configv1.ClusterVersion{}, &configv1.ClusterOperator{}, &configv1.FeatureGate{}, &configv1.Image{},
	}
	for _, kind := range render.Kinds() {
		objects = append(objects, kind.New())
	}
	for _, object := range objects {
		kind, err := mgr.GetClient().GroupVersionKindFor(object)
		if err == nil {
			_, err = mgr.GetRESTMapper().RESTMapping(kind.GroupKind(), kind.Version)
		}
		switch {
		case meta.IsNoMatchError(err):
			absent[kind.GroupKind()] = true
		case err != nil:
			return nil, nil, fmt.Errorf("asking the cluster for kind %s: %w", kind.Kind, err)
		default:
			sources = append(sources, source.Kind(mgr.GetCache(), object, enqueueAll, predicate.Predicate(predicate.Funcs{UpdateFunc: isRelevantUpdate})))
		}
	}
	return sources, absent, nil
}

// isRelevantUpdate filters out node heartbeats, and updates of rendered configs. A rendered config matters only once a pool
// names it, and that is an update of the pool.
func isRelevantUpdate(update event.UpdateEvent) bool {
	switch now := update.ObjectNew.(type) {
	case *corev1.Node:
		was := *update.ObjectOld.(*corev1.Node)
		was.ResourceVersion = now.ResourceVersion
		return !reflect.DeepEqual(&was, now)
	case *mcfgv1.MachineConfig:
		return !machineconfig.IsRendered(now.Name)
	}
	return true
}

// absentKindsClient fails a List at once for a kind that the cluster does not have. A plain client would repeat API
// discovery for each such call.
type absentKindsClient struct {
	client.Client
	absent map[schema.GroupKind]bool
}

func (c absentKindsClient) List(ctx context.Context, list client.ObjectList, options ...client.ListOption) error {
	kind, err := c.GroupVersionKindFor(list)
	if err != nil {
		return err
	}
	if item := (schema.GroupKind{Group: kind.Group, Kind: strings.TrimSuffix(kind.Kind, "List")}); c.absent[item] {
		return &meta.NoKindMatchError{GroupKind: item}
	}
	return c.Client.List(ctx, list, options...)
}

// storedSetSource enqueues a Rollout when a Secret of one of its sets is created, changed or deleted, and counts those
// events.
func storedSetSource(mgr manager.Manager, events *atomic.Int64) source.Source {
	secrets := &metav1.PartialObjectMetadata{}
	secrets.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("Secret"))
	return source.Kind[client.Object](mgr.GetCache(), secrets, handler.EnqueueRequestsFromMapFunc(func(_ context.Context, secret client.Object) []reconcile.Request {
		if secret.GetLabels()[setLabel] == "" {
			return nil
		}
		events.Add(1)
		return []reconcile.Request{trigger.Request(secret.GetLabels()[v1alpha1.OwnerLabel])}
	}))
}
