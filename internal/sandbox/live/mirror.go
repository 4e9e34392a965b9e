package live

import (
	"context"
	"strconv"

	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nodeperch.dev/perch/internal/sandbox/actor"
	"nodeperch.dev/perch/internal/sandbox/memory"
)

// mirror is a client that writes to the API server, and reads from a copy that watches keep.
// Unlike an informer's cache, it shows what was created or updated through it at once.
type mirror struct {
	client.Client
	store  memory.Store
	notice func(actor.Change)
}

// observe stores the object of a watch event or of a write's response, unless the copy is already newer.
func (m *mirror) observe(event watch.EventType, object client.Object) {
	old := m.store.Stored(object)
	switch {
	case event == watch.Deleted && old != nil && old.GetUID() == object.GetUID():
		m.store.Remove(old)
		m.notice(actor.Change{Before: old})
	case event != watch.Deleted && (old == nil || version(old) < version(object)):
		if old != nil && old.GetUID() != object.GetUID() {
			m.observe(watch.Deleted, old)
			old = nil
		}
		object.SetManagedFields(nil)
		m.store.Put(object)
		m.notice(actor.Change{Before: old, After: object})
	}
}

func version(object client.Object) uint64 {
	n, _ := strconv.ParseUint(object.GetResourceVersion(), 10, 64)
	return n
}

func (m *mirror) wrote(object client.Object, err error) error {
	if err == nil {
		m.observe(watch.Modified, object.DeepCopyObject().(client.Object))
	}
	return err
}

func (m *mirror) Get(ctx context.Context, key client.ObjectKey, into client.Object, opts ...client.GetOption) error {
	return m.store.Get(ctx, key, into, opts...)
}

func (m *mirror) List(ctx context.Context, list client.ObjectList, opts ...client.ListOption) error {
	return m.store.List(ctx, list, opts...)
}

func (m *mirror) Create(ctx context.Context, object client.Object, opts ...client.CreateOption) error {
	return m.wrote(object, m.Client.Create(ctx, object, opts...))
}

func (m *mirror) Update(ctx context.Context, object client.Object, opts ...client.UpdateOption) error {
	return m.wrote(object, m.Client.Update(ctx, object, opts...))
}

func (m *mirror) Patch(ctx context.Context, object client.Object, patch client.Patch, opts ...client.PatchOption) error {
	return m.wrote(object, m.Client.Patch(ctx, object, patch, opts...))
}

func (m *mirror) Status() client.SubResourceWriter { return mirrorStatus{m.Client.Status(), m} }

type mirrorStatus struct {
	client.SubResourceWriter
	mirror *mirror
}

func (s mirrorStatus) Update(ctx context.Context, object client.Object, opts ...client.SubResourceUpdateOption) error {
	return s.mirror.wrote(object, s.SubResourceWriter.Update(ctx, object, opts...))
}

func (s mirrorStatus) Patch(ctx context.Context, object client.Object, patch client.Patch, opts ...client.SubResourcePatchOption) error {
	return s.mirror.wrote(object, s.SubResourceWriter.Patch(ctx, object, patch, opts...))
}
