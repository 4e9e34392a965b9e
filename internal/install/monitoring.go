package install

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nodeperch.dev/perch/api/v1alpha1"
)

const (
	// MonitoringLabel makes OpenShift's own Prometheus read a namespace. Red Hat reserves it for components that it certifies.
	MonitoringLabel = "openshift.io/cluster-monitoring"
	// monitoringAnnotation remembers for the next upgrade that the label is not wanted. The missing label
	// does not tell, because people create the namespace by hand before they install.
	monitoringAnnotation = "nodeperch.dev/cluster-monitoring"
)

// ClusterMonitoring reports whether the namespace is to have MonitoringLabel, as it is unless an earlier install left that out.
func (i Installer) ClusterMonitoring(ctx context.Context) (bool, error) {
	var namespace corev1.Namespace
	err := i.Client.Get(ctx, client.ObjectKey{Name: v1alpha1.Namespace}, &namespace)
	return namespace.Annotations[monitoringAnnotation] != "false", client.IgnoreNotFound(err)
}

func omitMonitoringLabel(namespace *unstructured.Unstructured) {
	unstructured.RemoveNestedField(namespace.Object, "metadata", "labels", MonitoringLabel)
	annotations := namespace.GetAnnotations()
	annotations[monitoringAnnotation] = "false"
	namespace.SetAnnotations(annotations)
}

// removeMonitoringMark removes the label, or the annotation that stands against it. Applying the namespace
// leaves either in place if another field manager set it, as oc apply does with an export.
func (i Installer) removeMonitoringMark(ctx context.Context, settings Settings) error {
	patch := `{"metadata":{"annotations":{"` + monitoringAnnotation + `":null}}}`
	if settings.NoClusterMonitoring {
		patch = `{"metadata":{"labels":{"` + MonitoringLabel + `":null}}}`
	}
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: v1alpha1.Namespace}}
	return i.Client.Patch(ctx, namespace, client.RawPatch(types.MergePatchType, []byte(patch)), fieldOwner)
}
