package simulator

import (
	"context"
	"reflect"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// The MCO's names that only the simulator needs.
const (
	versionAnnotation     = "machineconfiguration.openshift.io/generated-by-version"
	releaseAnnotation     = "machineconfiguration.openshift.io/release-image-version"
	overriddenAnnotation  = "machineconfiguration.openshift.io/os-image-url-overridden"
	firstConfigAnnotation = "machineconfiguration.openshift.io/firstPivotConfig"
	poolLabelsAnnotation  = "machineconfiguration.openshift.io/customPoolLabelsApplied"
	requiredForUpgrade    = "operator.machineconfiguration.openshift.io/required-for-upgrade"
	controllerConfigName  = "machine-config-controller"
	machineConfigOperator = "machine-config"
	clusterVersionName    = "version"
	singleton             = "cluster"
)

// shared reads without a copy. What is read so must not be changed.
const shared = client.UnsafeDisableDeepCopyOption(true)

// pointer is a pointer to an API type.
type pointer[T any] interface {
	*T
	client.Object
}

// get reads a cluster-scoped object.
func get[T any, P pointer[T]](ctx context.Context, c client.Reader, name string, opts ...client.GetOption) (P, error) {
	object := P(new(T))
	return object, c.Get(ctx, client.ObjectKey{Name: name}, object, opts...)
}

func pointers[T any](items []T) []*T {
	all := make([]*T, len(items))
	for i := range items {
		all[i] = &items[i]
	}
	return all
}

// edit changes a copy of the object, and writes it if it then differs. The object becomes what was written.
func edit[T any, P pointer[T]](ctx context.Context, c client.Client, object P, change func(P)) error {
	return write(object, change, func(changed P) error { return c.Update(ctx, changed) })
}

// editStatus is edit for the status.
func editStatus[T any, P pointer[T]](ctx context.Context, c client.Client, object P, change func(P)) error {
	return write(object, change, func(changed P) error { return c.Status().Update(ctx, changed) })
}

func write[T any, P pointer[T]](object P, change func(P), send func(P) error) error {
	changed := object.DeepCopyObject().(P)
	change(changed)
	if reflect.DeepEqual(object, changed) {
		return nil
	}
	if err := send(changed); err != nil {
		return err
	}
	*object = *changed
	return nil
}

// createWithStatus creates an object whose status is already filled in.
func createWithStatus(ctx context.Context, c client.Client, object client.Object) error {
	created := object.DeepCopyObject().(client.Object)
	if err := c.Create(ctx, created); err != nil {
		return err
	}
	object.SetUID(created.GetUID())
	object.SetResourceVersion(created.GetResourceVersion())
	return c.Status().Update(ctx, object)
}

// selects reports whether a selector matches. One that is invalid matches nothing.
func selects(selector *metav1.LabelSelector, set map[string]string) bool {
	compiled, err := metav1.LabelSelectorAsSelector(selector)
	return err == nil && compiled.Matches(labels.Set(set))
}

func isEmpty(selector *metav1.LabelSelector) bool {
	return selector != nil && len(selector.MatchLabels)+len(selector.MatchExpressions) == 0
}

func named(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Name: name} }

// stamp returns a time with the API server's precision, so that what is written equals what is read back.
func stamp(now time.Time) metav1.Time { return metav1.NewTime(now).Rfc3339Copy() }

// noRequeue ends a step that need not run again until the actor is woken.
func noRequeue(err error) (time.Time, error) { return time.Time{}, err }

func ownedBy(owner client.Object, kind schema.GroupVersionKind) []metav1.OwnerReference {
	return []metav1.OwnerReference{*metav1.NewControllerRef(owner, kind)}
}
