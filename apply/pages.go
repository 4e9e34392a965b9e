package apply

import (
	"context"
	"time"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/pager"
)

// newInformer lists MachineConfigs and nodes in pages. If the API server cannot stream a list, a plain informer decodes
// every rendered config and node at once, and only then calls stripUnusedFields.
func newInformer(server cache.ListerWatcher, example runtime.Object, resync time.Duration, indexers cache.Indexers) cache.SharedIndexInformer {
	switch example.(type) {
	case *mcfgv1.MachineConfig:
		server = pagedListWatch(cache.ToListerWatcherWithContext(server), 10)
	case *corev1.Node:
		server = pagedListWatch(cache.ToListerWatcherWithContext(server), 200)
	}
	return cache.NewSharedIndexInformer(server, example, resync, indexers)
}

func pagedListWatch(server cache.ListerWatcherWithContext, size int64) *cache.ListWatch {
	pages := &pager.ListPager{PageSize: size, PageFn: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		page, err := server.ListWithContext(ctx, options)
		if err != nil {
			return nil, err
		}
		return stripPage(page)
	}}
	return &cache.ListWatch{
		WatchFuncWithContext: server.WatchWithContext,
		ListWithContextFunc: func(ctx context.Context, _ metav1.ListOptions) (runtime.Object, error) {
			// The informer asks for resourceVersion 0, for which the server ignores the page size. A consistent read is
			// paged, and is never too old.
			list, _, err := pages.List(ctx, metav1.ListOptions{})
			return list, err
		},
	}
}

func stripPage(page runtime.Object) (runtime.Object, error) {
	position, err := meta.ListAccessor(page)
	if err != nil {
		return nil, err
	}
	kept := &internalversion.List{ListMeta: metav1.ListMeta{ResourceVersion: position.GetResourceVersion(), Continue: position.GetContinue()}}
	return kept, meta.EachListItemWithAlloc(page, func(object runtime.Object) error {
		stripped, err := stripUnusedFields(object)
		if err == nil {
			kept.Items = append(kept.Items, stripped.(runtime.Object))
		}
		return err
	})
}
