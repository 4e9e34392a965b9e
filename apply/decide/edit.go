package decide

import (
	"bytes"
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/render"
	"nodeperch.dev/perch/render/mco"
)

// These list the keys that came from Git, so that one that leaves Git is removed, and other people's are not.
const (
	labelKeys      = v1alpha1.LabelsAnnotation
	annotationKeys = v1alpha1.AnnotationsAnnotation
)

// stamp returns an object from Git as this Rollout writes it.
func (p *planner) stamp(object render.Object) render.Object {
	labels, annotations := unstamped(object)
	annotations[annotationKeys] = strings.Join(slices.Sorted(maps.Keys(annotations)), ",")
	annotations[labelKeys] = strings.Join(slices.Sorted(maps.Keys(labels)), ",")
	labels[v1alpha1.OwnerLabel] = p.name
	if pool, ok := object.(*mcfgv1.MachineConfigPool); ok && pool.Spec.Paused {
		annotations[v1alpha1.GitPauseAnnotation] = p.name
	}
	return withMeta(object, metav1.ObjectMeta{Name: object.GetName(), Labels: labels, Annotations: annotations})
}

// unstamped returns an object's labels and annotations without the marks of its Rollout.
func unstamped(object metav1.Object) (labels, annotations map[string]string) {
	return without(object.GetLabels(), v1alpha1.OwnerLabel),
		without(object.GetAnnotations(), labelKeys, annotationKeys, v1alpha1.GitPauseAnnotation)
}

func without(values map[string]string, keys ...string) map[string]string {
	rest := make(map[string]string, len(values))
	maps.Copy(rest, values)
	for _, key := range keys {
		delete(rest, key)
	}
	return rest
}

// snapshot returns what must be stored of a live object to restore it.
func snapshot(live render.Object) render.Object {
	stored := withMeta(live, metav1.ObjectMeta{
		Name:        live.GetName(),
		Labels:      live.GetLabels(),
		Annotations: without(live.GetAnnotations(), v1alpha1.HoldAnnotation),
	})
	if pool, ok := stored.(*mcfgv1.MachineConfigPool); ok {
		pool.Spec.Paused, pool.Spec.Configuration = pausedInGit(pool), mcfgv1.MachineConfigPoolStatusConfiguration{}
	}
	return stored
}

// withMeta returns an object's spec under other metadata. The two share their contents.
func withMeta(object render.Object, meta metav1.ObjectMeta) render.Object {
	switch o := object.(type) {
	case *mcfgv1.MachineConfigPool:
		return &mcfgv1.MachineConfigPool{ObjectMeta: meta, Spec: o.Spec}
	case *mcfgv1.MachineConfig:
		return &mcfgv1.MachineConfig{ObjectMeta: meta, Spec: o.Spec}
	case *mcfgv1.KubeletConfig:
		return &mcfgv1.KubeletConfig{ObjectMeta: meta, Spec: o.Spec}
	default:
		return &mcfgv1.ContainerRuntimeConfig{ObjectMeta: meta, Spec: o.(*mcfgv1.ContainerRuntimeConfig).Spec}
	}
}

func metaOf(object render.Object) metav1.ObjectMeta {
	return *object.(metav1.ObjectMetaAccessor).GetObjectMeta().(*metav1.ObjectMeta)
}

// edited returns a live object as it is wanted, keeping what the MCO and other people added to it.
func edited(live, want render.Object) render.Object {
	meta := metaOf(live)
	meta.Labels, meta.Annotations = unstamped(live)
	for key := range strings.SplitSeq(live.GetAnnotations()[labelKeys], ",") {
		delete(meta.Labels, key)
	}
	for key := range strings.SplitSeq(live.GetAnnotations()[annotationKeys], ",") {
		delete(meta.Annotations, key)
	}
	maps.Copy(meta.Labels, want.GetLabels())
	maps.Copy(meta.Annotations, want.GetAnnotations())

	result := withMeta(want, meta)
	if pool, ok := result.(*mcfgv1.MachineConfigPool); ok {
		was := live.(*mcfgv1.MachineConfigPool)
		if _, fromGit := want.GetLabels()[v1alpha1.OwnerLabel]; fromGit && machineconfig.IsBuiltIn(pool.Name) {
			pool.Spec = mco.CompletePool(pool, was).Spec
		}
		pool.Spec.Configuration, pool.Status = was.Spec.Configuration, was.Status
		// `paused: false` lifts only a pause that came from Git, and never while Perch holds the pool.
		_, held := was.Annotations[v1alpha1.HoldAnnotation]
		pool.Spec.Paused = pool.Spec.Paused || (was.Spec.Paused && (held || !pausedInGit(was)))
	}
	return result
}

// same reports whether two versions of an object are equal. Either may be nil.
func same(a, b render.Object) bool {
	if a == nil || b == nil {
		return a == b
	}
	return maps.Equal(a.GetLabels(), b.GetLabels()) && maps.Equal(a.GetAnnotations(), b.GetAnnotations()) && sameSpec(a, b)
}

// harmless reports whether the MCO would see no difference between two versions of an object. Either may be nil.
func harmless(a, b render.Object) bool {
	return a != nil && b != nil && sameSpec(a, b) &&
		maps.Equal(without(a.GetLabels(), v1alpha1.OwnerLabel), without(b.GetLabels(), v1alpha1.OwnerLabel))
}

// sameSpec compares entries and not what they decode to, because the MCO does.
func sameSpec(a, b render.Object) bool {
	switch a := a.(type) {
	case *mcfgv1.MachineConfigPool:
		return equality.Semantic.DeepEqual(a.Spec, b.(*mcfgv1.MachineConfigPool).Spec)
	case *mcfgv1.MachineConfig:
		x, y := a.Spec, b.(*mcfgv1.MachineConfig).Spec
		equal := sameJSON(&x.Config, &y.Config)
		x.Config, y.Config = runtime.RawExtension{}, runtime.RawExtension{}
		return equal && equality.Semantic.DeepEqual(x, y)
	case *mcfgv1.KubeletConfig:
		x, y := a.Spec, b.(*mcfgv1.KubeletConfig).Spec
		equal := sameJSON(x.KubeletConfig, y.KubeletConfig)
		x.KubeletConfig, y.KubeletConfig = nil, nil
		return equal && equality.Semantic.DeepEqual(x, y)
	default:
		return equality.Semantic.DeepEqual(a.(*mcfgv1.ContainerRuntimeConfig).Spec, b.(*mcfgv1.ContainerRuntimeConfig).Spec)
	}
}

func sameJSON(a, b *runtime.RawExtension) bool {
	if a == nil || b == nil {
		return a == b
	}
	if bytes.Equal(a.Raw, b.Raw) {
		return true
	}
	var x, y any
	return json.Unmarshal(a.Raw, &x) == nil && json.Unmarshal(b.Raw, &y) == nil && reflect.DeepEqual(x, y)
}
