package objects

import (
	"maps"
	"slices"
	"strings"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	operatorv1 "github.com/openshift/api/operator/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/apply/decide/pools"
	"nodeperch.dev/perch/apply/decide/state"
	"nodeperch.dev/perch/render"
	"nodeperch.dev/perch/render/mco"
)

// These annotations list the keys that came from Git, so that Perch removes a key that leaves Git, and keeps other people's keys.
const (
	labelKeys      = v1alpha1.LabelsAnnotation
	annotationKeys = v1alpha1.AnnotationsAnnotation
)

// Stamp returns an object from Git as this Rollout writes it.
func (m *Manager) Stamp(object render.Object) render.Object {
	labels, annotations := unstamped(object)
	annotations[annotationKeys] = strings.Join(slices.Sorted(maps.Keys(annotations)), ",")
	annotations[labelKeys] = strings.Join(slices.Sorted(maps.Keys(labels)), ",")
	labels[v1alpha1.OwnerLabel] = m.Name
	if pool, ok := object.(*mcfgv1.MachineConfigPool); ok && pool.Spec.Paused {
		annotations[v1alpha1.GitPauseAnnotation] = m.Name
	}
	return render.WithMetadata(object, metav1.ObjectMeta{Name: object.GetName(), Labels: labels, Annotations: annotations})
}

// hasWritten reports whether an object is this Rollout's by more than the label of `perch adopt`. Only Stamp adds labelKeys,
// and only a run retires a pool.
func (m *Manager) hasWritten(object render.Object) bool {
	if !m.Owns(object) {
		return false
	}
	_, stamped := object.GetAnnotations()[labelKeys]
	return stamped || Retired(object)
}

// unstamped returns an object's labels and annotations without those that Stamp adds.
func unstamped(object metav1.Object) (labels, annotations map[string]string) {
	return state.Without(object.GetLabels(), v1alpha1.OwnerLabel),
		state.Without(object.GetAnnotations(), labelKeys, annotationKeys, v1alpha1.GitPauseAnnotation, v1alpha1.OriginalPolicyAnnotation)
}

func disowned(live render.Object) render.Object {
	free := live.DeepCopyObject().(render.Object)
	labels, annotations := unstamped(live)
	free.SetLabels(labels)
	free.SetAnnotations(annotations)
	return free
}

// DisownAll returns the writes that leave the Rollout's objects in place, free for another Rollout to adopt.
func (m *Manager) DisownAll() (writes []state.Write) {
	for _, key := range m.Live.Keys() {
		if live := m.Live[key]; m.Owns(live) {
			writes = append(writes, state.Update(live, disowned(live)))
		}
	}
	return writes
}

// restorable returns what must be stored of a live object to restore it.
func restorable(live render.Object) render.Object {
	stored := render.WithMetadata(live, metav1.ObjectMeta{
		Name:        live.GetName(),
		Labels:      live.GetLabels(),
		Annotations: state.Without(live.GetAnnotations(), v1alpha1.HoldAnnotation, v1alpha1.RenderPendingAnnotation, v1alpha1.OriginalPolicyAnnotation),
	})
	if pool, ok := stored.(*mcfgv1.MachineConfigPool); ok {
		pool.Spec.Paused, pool.Spec.Configuration = pools.PausedInGit(pool), mcfgv1.MachineConfigPoolStatusConfiguration{}
	}
	return stored
}

// Edited returns a live object as it is wanted, with what the MCO and other people have added to it.
func Edited(live, want render.Object) render.Object {
	meta := render.MetadataOf(live)
	meta.Labels, meta.Annotations = unstamped(live)
	for key := range strings.SplitSeq(live.GetAnnotations()[labelKeys], ",") {
		delete(meta.Labels, key)
	}
	for key := range strings.SplitSeq(live.GetAnnotations()[annotationKeys], ",") {
		delete(meta.Annotations, key)
	}
	maps.Copy(meta.Labels, want.GetLabels())
	maps.Copy(meta.Annotations, want.GetAnnotations())

	if settings, ok := want.(*operatorv1.MachineConfiguration); ok {
		return withPolicy(live.(*operatorv1.MachineConfiguration), settings.Spec.NodeDisruptionPolicy, meta)
	}
	result := render.WithMetadata(want, meta)
	if pool, ok := result.(*mcfgv1.MachineConfigPool); ok {
		was := live.(*mcfgv1.MachineConfigPool)
		if _, fromGit := want.GetLabels()[v1alpha1.OwnerLabel]; fromGit && machineconfig.IsBuiltIn(pool.Name) {
			pool.Spec = mco.CompletePool(pool, was).Spec
		}
		pool.Spec.Configuration, pool.Status = was.Spec.Configuration, was.Status
		// `paused: false` lifts only a pause that came from Git, and never while Perch holds the pool.
		_, held := was.Annotations[v1alpha1.HoldAnnotation]
		pool.Spec.Paused = pool.Spec.Paused || (was.Spec.Paused && (held || !pools.PausedInGit(was)))
	}
	return result
}

// Same reports whether two versions of an object are equal. Either may be nil.
func Same(a, b render.Object) bool {
	if a == nil || b == nil {
		return a == b
	}
	return maps.Equal(a.GetLabels(), b.GetLabels()) && maps.Equal(a.GetAnnotations(), b.GetAnnotations()) && render.SameSpec(a, b)
}

// sameToMCO reports whether both versions of an object exist, and the MCO would see no difference between them.
func sameToMCO(a, b render.Object) bool {
	return a != nil && b != nil && render.SameSpec(a, b) && sameLabelsToMCO(a, b)
}

// sameLabelsToMCO leaves out the owner label, which only Perch reads.
func sameLabelsToMCO(a, b render.Object) bool {
	return maps.Equal(state.Without(a.GetLabels(), v1alpha1.OwnerLabel), state.Without(b.GetLabels(), v1alpha1.OwnerLabel))
}

// SameAnnotations compares the annotations of Git's set with those of a stored set, since a digest leaves them out.
func SameAnnotations(git, stored render.Set) bool {
	index := stored.Index()
	for object := range git.All() {
		twin := index[render.KeyOf(object)]
		if twin == nil {
			return false
		}
		_, annotations := unstamped(twin)
		if !maps.Equal(state.Without(annotations, machineconfig.SuffixAnnotation), state.Without(object.GetAnnotations(), machineconfig.SuffixAnnotation)) {
			return false
		}
	}
	return true
}
