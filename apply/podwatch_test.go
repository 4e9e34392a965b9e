package apply

import (
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func TestPodsAreListedOnceForEachWatch(t *testing.T) {
	ctx := t.Context()
	plane := startPlane(t)
	create := func(name, node string) *corev1.Pod {
		pod := &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: name},
			Spec:       corev1.PodSpec{NodeName: node, Containers: []corev1.Container{{Name: "app", Image: "app"}}},
		}
		must(t, plane.Client.Create(ctx, pod))
		return pod
	}

	woken := make(chan string, 100)
	w := &podWatch{ctx: ctx, client: plane.Client, wake: func(rollout string) { woken <- rollout }, watching: map[podsOf]*nodePods{}}
	key, lists := podsOf{"prod", "worker-0"}, 0
	expect := func(want string) {
		t.Helper()
		for {
			loaded := map[string]corev1.PodList{}
			pods, watched := w.get(key)
			if !watched {
				var list corev1.PodList
				must(t, plane.Client.List(ctx, &list, onNode(key.node)))
				pods, loaded[key.node], lists = list.Items, list, lists+1
			}
			w.follow(key.rollout, []string{key.node}, loaded)
			got := fmt.Sprint("list ", lists, ":")
			for _, pod := range pods {
				got += fmt.Sprint(" ", pod.Name, "=", pod.Status.Phase)
			}
			if got == want {
				return
			}
			select {
			case <-woken:
			case <-time.After(time.Minute):
				t.Fatalf("got %q, want %q", got, want)
			}
		}
	}

	b, c := create("b", key.node), create("c", key.node)
	expect("list 1: b=Pending c=Pending")

	create("a", key.node)
	create("elsewhere", "worker-1")
	b.Status.Phase = corev1.PodRunning
	must(t, plane.Client.Status().Update(ctx, b))
	must(t, plane.Client.Delete(ctx, c, client.GracePeriodSeconds(0)))
	expect("list 1: a=Pending b=Running")

	// An API server ends each watch sooner or later.
	node := w.watching[key]
	node.cancel()
	for node.pods.Load() != nil {
		time.Sleep(time.Millisecond)
	}
	create("d", key.node)
	expect("list 2: a=Pending b=Running d=Pending")

	if w.follow("prod", nil, nil); len(w.watching) > 0 {
		t.Errorf("still watching %v", w.watching)
	}
}
