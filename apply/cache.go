package apply

import (
	"strings"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/apply/check"
)

// CacheOptions limits the cache to Perch's own namespace, and to the fields that a decision reads.
func CacheOptions() cache.Options {
	isCheckPod, _ := labels.NewRequirement(check.RolloutLabel, selection.Exists, nil) // The key is valid.
	return cache.Options{
		DefaultNamespaces: map[string]cache.Config{v1alpha1.Namespace: {}},
		DefaultTransform:  stripUnusedFields,
		NewInformer:       newInformer,
		ByObject: map[client.Object]cache.ByObject{
			&corev1.Pod{}: {Namespaces: map[string]cache.Config{cache.AllNamespaces: {}}, Label: labels.NewSelector().Add(*isCheckPod)},
		},
	}
}

func stripUnusedFields(object any) (any, error) {
	switch o := object.(type) {
	case *corev1.Node:
		return stripNode(o), nil
	case *mcfgv1.MachineConfig:
		// The MCO never prunes rendered configs, and each may be over a megabyte. A step reads the few that it needs from
		// the API server.
		if machineconfig.IsRendered(o.Name) {
			o.Spec, o.Annotations = mcfgv1.MachineConfigSpec{}, nil
		}
	case *v1alpha1.Rollout, *v1alpha1.GitRepository:
		o.(metav1.Object).SetManagedFields(nil) // An update sends these objects back whole, and stripped entries would be invalid.
	case *mcfgv1.MachineConfigPool:
		o.Status.Configuration.Source = nil
	}
	// The names of the field managers show whether Argo CD manages an object. The lists of fields are large and never read.
	if o, ok := object.(metav1.Object); ok {
		managers := o.GetManagedFields()
		for i, entry := range managers {
			managers[i] = metav1.ManagedFieldsEntry{Manager: entry.Manager}
		}
	}
	return object, nil
}

func stripNode(node *corev1.Node) *corev1.Node {
	stripped := &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{
			Name: node.Name, UID: node.UID, ResourceVersion: node.ResourceVersion, DeletionTimestamp: node.DeletionTimestamp,
			Labels: node.Labels, Annotations: map[string]string{},
		},
		Spec:   corev1.NodeSpec{Unschedulable: node.Spec.Unschedulable, Taints: node.Spec.Taints},
		Status: corev1.NodeStatus{NodeInfo: corev1.NodeSystemInfo{BootID: node.Status.NodeInfo.BootID}},
	}
	for key, value := range node.Annotations {
		if strings.HasPrefix(key, mcfgv1.GroupName+"/") || strings.Contains(key, v1alpha1.GroupVersion.Group+"/") ||
			key == v1alpha1.ScaleDownDisabledAnnotation {
			stripped.Annotations[key] = value
		}
	}
	// The plan checks firewall rules against the addresses of the nodes, and a Job before or after a node is told its address.
	for _, address := range node.Status.Addresses {
		if address.Type == corev1.NodeInternalIP {
			stripped.Status.Addresses = append(stripped.Status.Addresses, address)
		}
	}
	for _, condition := range node.Status.Conditions {
		stripped.Status.Conditions = append(stripped.Status.Conditions, corev1.NodeCondition{Type: condition.Type, Status: condition.Status})
	}
	return stripped
}
