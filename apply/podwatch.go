package apply

import (
	"cmp"
	"context"
	"slices"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// podWatch keeps the pods of the nodes that a Rollout is judging, and wakes it when one changes.
// A cluster has far too many pods to cache, and only those of a few nodes ever matter.
type podWatch struct {
	ctx      context.Context
	client   client.WithWatch
	wake     func(rollout string)
	watching map[podsOf]*nodePods
}

type podsOf struct{ rollout, node string }

// nodePods is the watch on one node's pods.
type nodePods struct {
	cancel context.CancelFunc
	// pods are sorted by name, and nil once the watch has ended. A step may be reading them, so a change replaces the slice.
	pods atomic.Pointer[[]corev1.Pod]
}

// get returns a node's pods, if a watch keeps them. Canaries are judged at each step, for days,
// and the API server may take 100 ms to prove that a list is current.
func (w *podWatch) get(key podsOf) ([]corev1.Pod, bool) {
	if w == nil || w.watching[key] == nil {
		return nil, false
	}
	pods := w.watching[key].pods.Load()
	return ptr.Deref(pods, nil), pods != nil
}

func byName(a, b corev1.Pod) int {
	return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
}

// follow watches the pods of these nodes for a Rollout, and of no others. A list with a resource version starts a watch from there.
func (w *podWatch) follow(rollout string, nodes []string, lists map[string]corev1.PodList) {
	if w == nil {
		return
	}
	for key, node := range w.watching {
		if key.rollout == rollout && (!slices.Contains(nodes, key.node) || lists[key.node].ResourceVersion != "") {
			node.cancel()
			delete(w.watching, key)
		}
	}
	for _, name := range nodes {
		if list := lists[name]; list.ResourceVersion != "" {
			ctx, cancel := context.WithCancel(w.ctx)
			key, node := podsOf{rollout, name}, &nodePods{cancel: cancel}
			node.pods.Store(&list.Items)
			w.watching[key] = node
			go w.watch(ctx, key, node, list.ResourceVersion)
		}
	}
}

// watch follows a list until the API server ends that. The next step then lists again, or fails and says why.
func (w *podWatch) watch(ctx context.Context, key podsOf, node *nodePods, version string) {
	since := &client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: version}}
	if watcher, err := w.client.Watch(ctx, &corev1.PodList{}, onNode(key.node), since); err == nil {
		for event := range watcher.ResultChan() {
			pod, ok := event.Object.(*corev1.Pod)
			if !ok {
				break
			}
			node.note(event.Type, pod)
			w.wake(key.rollout)
		}
		watcher.Stop()
	}
	node.pods.Store(nil)
	select {
	case <-ctx.Done():
	case <-time.After(time.Second): // A watch that always fails must not make a busy loop.
		w.wake(key.rollout)
	}
}

func (n *nodePods) note(change watch.EventType, pod *corev1.Pod) {
	pods := slices.Clone(*n.pods.Load())
	i, found := slices.BinarySearchFunc(pods, *pod, byName)
	if found {
		pods = slices.Delete(pods, i, i+1)
	}
	if change != watch.Deleted {
		pods = slices.Insert(pods, i, *pod)
	}
	n.pods.Store(&pods)
}
