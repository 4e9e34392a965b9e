package selfrescue

import (
	"context"
	"maps"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// KubeletAPI reaches the API server as the kubelet, which may read and annotate only its own Node. The MCO's daemon writes
// its annotations with the same credentials.
type KubeletAPI struct{}

// nodes reads the credentials for each call, because the kubelet renews them.
func (KubeletAPI) nodes() (coreclient.NodeInterface, error) {
	config, err := clientcmd.BuildConfigFromFlags("", "/var/lib/kubelet/kubeconfig")
	if err != nil {
		return nil, err
	}
	config.Timeout = 5 * time.Second
	core, err := coreclient.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	return core.Nodes(), nil
}

// Get implements API.
func (k KubeletAPI) Get(ctx context.Context, name string) (*corev1.Node, error) {
	nodes, err := k.nodes()
	if err != nil {
		return nil, err
	}
	return nodes.Get(ctx, name, metav1.GetOptions{})
}

// Annotate implements API.
func (k KubeletAPI) Annotate(ctx context.Context, node *corev1.Node, annotations map[string]string) error {
	nodes, err := k.nodes()
	if err != nil {
		return err
	}
	updated := node.DeepCopy()
	maps.Copy(updated.Annotations, annotations)
	patch, err := client.MergeFromWithOptions(node, client.MergeFromWithOptimisticLock{}).Data(updated)
	if err == nil {
		_, err = nodes.Patch(ctx, node.Name, types.MergePatchType, patch, metav1.PatchOptions{})
	}
	return err
}
