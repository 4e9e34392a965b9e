package lint

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/render"
	"nodeperch.dev/perch/render/content"
)

// clean removes what a cluster, kubectl or Perch had added to an object that was exported.
func clean(manifest map[string]any) {
	delete(manifest, "status")
	if manifest["kind"] == "MachineConfigPool" {
		unstructured.RemoveNestedField(manifest, "spec", "configuration")
		if _, held, _ := unstructured.NestedFieldNoCopy(manifest, "metadata", "annotations", v1alpha1.HoldAnnotation); held {
			unstructured.RemoveNestedField(manifest, "spec", "paused")
		}
	}
	metadata, _ := manifest["metadata"].(map[string]any)
	for _, key := range []string{
		"namespace", "uid", "resourceVersion", "generation", "selfLink", "creationTimestamp", "deletionTimestamp",
		"deletionGracePeriodSeconds", "managedFields", "ownerReferences", "finalizers", "generateName",
	} {
		delete(metadata, key)
	}
	for group, marks := range map[string][]string{
		"labels":      {v1alpha1.OwnerLabel, v1alpha1.PlaygroundLabel},
		"annotations": {v1alpha1.HoldAnnotation, v1alpha1.RenderPendingAnnotation, v1alpha1.OriginalPolicyAnnotation, corev1.LastAppliedConfigAnnotation},
	} {
		if pairs, ok := metadata[group].(map[string]any); ok {
			maps.DeleteFunc(pairs, func(key string, _ any) bool { return slices.Contains(marks, key) })
			if len(pairs) == 0 {
				delete(metadata, group)
			}
		}
	}
}

func checkMetadata(r *Report) {
	checkName(r, "metadata.name", r.Object.GetName())
	checkLabels(r, "metadata.labels", r.Object.GetLabels())
	annotations := r.Object.GetAnnotations()
	for _, key := range slices.Sorted(maps.Keys(annotations)) {
		checkKey(r, "metadata.annotations."+key, strings.ToLower(key))
		checkOwnAnnotation(r, key, annotations[key])
	}
	if err := apivalidation.ValidateAnnotationsSize(annotations); err != nil {
		r.refuse("metadata.annotations", err.Error(), "shorten them")
	}
}

// checkOwnAnnotation refuses a typo in one of Perch's annotations, which would silently turn off a safeguard.
func checkOwnAnnotation(r *Report, key, value string) {
	field := "metadata.annotations." + key
	known := []string{v1alpha1.IrreversibleAnnotation, v1alpha1.FeatureGateAnnotation, v1alpha1.ShowAnnotation, v1alpha1.SkipChecksAnnotation}
	if key == v1alpha1.IrreversibleAnnotation {
		oneOf(r, field, value, "true", "false")
	}
	if key == v1alpha1.SkipChecksAnnotation {
		checkSkippedChecks(r, field)
	}
	if meant := render.Nearest(key, known); meant != "" && meant != key {
		r.refuse(field, "Perch knows no such annotation", fmt.Sprintf("did you mean %s?", meant))
	}
}

func checkSkippedChecks(r *Report, field string) {
	for _, name := range content.SkippedChecks(r.Object) {
		if !slices.Contains(content.Names(), name) {
			r.add(render.Problem{
				Field: field, Cause: fmt.Sprintf("there is no check %.64q", name),
				Fix: render.Suggest(name, content.Names(), "use the name in brackets at the end of a check's message"),
			})
		}
	}
}

func checkName(r *Report, field, name string) {
	switch {
	case name == "":
		r.refuse(field, "the name is missing", "add one")
	case len(validation.IsDNS1123Subdomain(name)) > 0:
		r.refuse(field, "the API server refuses this name",
			"use at most 253 lower-case letters, digits, dashes and dots, with a letter or digit at each end")
	}
}

func checkLabels(r *Report, field string, pairs map[string]string) {
	for _, key := range slices.Sorted(maps.Keys(pairs)) {
		checkKey(r, join(field, key), key)
		checkLabelValue(r, join(field, key), pairs[key])
	}
}

const labelRule = "at most 63 letters, digits, dashes, underscores and dots, with a letter or digit at each end"

func checkKey(r *Report, field, key string) {
	if len(validation.IsQualifiedName(key)) > 0 {
		r.refuse(field, "this is not a valid key", "after an optional domain and slash, use "+labelRule)
	}
}

func checkLabelValue(r *Report, field, value string) {
	if len(validation.IsValidLabelValue(value)) > 0 {
		r.refuse(field, "this is not a valid label value", "use "+labelRule)
	}
}

// checkSelector returns the selector, or nil where it is empty or invalid.
func checkSelector(r *Report, field string, selector *metav1.LabelSelector) labels.Selector {
	if selector == nil {
		return nil
	}
	checkLabels(r, field+".matchLabels", selector.MatchLabels)
	for i, expression := range selector.MatchExpressions {
		at := index(field+".matchExpressions", i)
		checkKey(r, at+".key", expression.Key)
		for j, value := range expression.Values {
			checkLabelValue(r, index(at+".values", j), value)
		}
		oneOf(r, at+".operator", cmp.Or(expression.Operator, "none"), "In", "NotIn", "Exists", "DoesNotExist")
		if takesValues := strings.HasSuffix(string(expression.Operator), "In"); takesValues == (len(expression.Values) == 0) && !r.refused(at+".operator") {
			r.refuse(at+".values", "the values do not suit the operator", "give values with In and NotIn, and none with Exists and DoesNotExist")
		}
	}
	if compiled, err := metav1.LabelSelectorAsSelector(selector); err == nil && !compiled.Empty() {
		return compiled
	}
	return nil
}

func isEmpty(selector *metav1.LabelSelector) bool {
	return selector == nil || len(selector.MatchLabels)+len(selector.MatchExpressions) == 0
}

func checkPoolSelector(r *Report, selector *metav1.LabelSelector) {
	const field = "spec.machineConfigPoolSelector"
	checkSelector(r, field, selector)
	if isEmpty(selector) {
		r.refuse(field, "the selector is empty, so it matches no pool, and can stall the rendering of all",
			`match a pool's label, such as pools.operator.machineconfiguration.openshift.io/worker: ""`)
	}
}
