package render

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nodeperch.dev/perch/api/v1alpha1"
)

// The labels and annotations with which Argo CD and Flux track their objects.
const (
	argoTrackingID   = "argocd.argoproj.io/tracking-id"
	argoInstance     = "argocd.argoproj.io/instance"
	fluxKustomizeTag = "kustomize.toolkit.fluxcd.io/"
	fluxHelmTag      = "helm.toolkit.fluxcd.io/"
)

// InstanceLabel is a label that Argo CD may track objects by. Other tools set it too.
const InstanceLabel = "app.kubernetes.io/instance"

// The prefixes of the names that Manager returns.
const (
	ArgoCD            = "Argo CD application"
	FluxKustomization = "Flux Kustomization"
	FluxHelmRelease   = "Flux HelmRelease"
)

// Manager names the tool or the other Rollout that manages a live object. It returns "" if only the given Rollout does, or
// nobody.
func Manager(live Object, rollout string) string {
	if operator := Operator(live); operator != "" {
		return operator
	}
	labels := live.GetLabels()
	if owner := labels[v1alpha1.OwnerLabel]; owner != "" {
		if owner == rollout {
			return ""
		}
		return "Rollout " + owner
	}
	if application := argoApplication(live); application != "" {
		return ArgoCD + " " + application
	}
	if name := labels[fluxKustomizeTag+"name"]; name != "" {
		return FluxKustomization + " " + labels[fluxKustomizeTag+"namespace"] + "/" + name
	}
	if name := labels[fluxHelmTag+"name"]; name != "" {
		return FluxHelmRelease + " " + labels[fluxHelmTag+"namespace"] + "/" + name
	}
	return ""
}

func argoApplication(live Object) string {
	// A tracking ID that names another object was only copied from it, and Argo CD ignores it.
	if id := live.GetAnnotations()[argoTrackingID]; strings.HasSuffix(id, "/"+live.GetName()) {
		application, _, _ := strings.Cut(id, ":")
		return application
	}
	// Helm and kustomize set the instance label too, so it counts only if Argo CD wrote the object.
	written := slices.ContainsFunc(live.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool {
		return strings.HasPrefix(entry.Manager, "argocd")
	})
	if labels := live.GetLabels(); written {
		return cmp.Or(labels[argoInstance], labels[InstanceLabel])
	}
	return live.GetLabels()[argoInstance]
}

// IsTrackingLabel reports whether a label only says which tool wrote an object.
func IsTrackingLabel(key string) bool {
	return key == v1alpha1.OwnerLabel || key == argoInstance || key == InstanceLabel ||
		strings.HasPrefix(key, fluxKustomizeTag) || strings.HasPrefix(key, fluxHelmTag)
}

// TakeOver replaces other tools' tracking labels and annotations on an object with the Rollout's owner label.
func TakeOver(object Object, rollout string) {
	labels := map[string]string{}
	maps.Copy(labels, object.GetLabels())
	maps.DeleteFunc(labels, func(key, _ string) bool { return key != InstanceLabel && IsTrackingLabel(key) })
	labels[v1alpha1.OwnerLabel] = rollout
	object.SetLabels(labels)
	delete(object.GetAnnotations(), argoTrackingID)
}

// InPlayground reports whether an object or a node belongs to a playground.
func InPlayground(object metav1.Object) bool {
	_, ok := object.GetLabels()[v1alpha1.PlaygroundLabel]
	return ok
}
