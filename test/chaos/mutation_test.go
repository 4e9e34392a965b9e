package chaos

import (
	"context"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// mutation puts a fault into Perch without a change to its code, by altering the objects that it reads and writes.
type mutation struct {
	read, write func(client.Object)
}

// on returns a hook that alters the objects of one kind.
func on[T client.Object](alter func(T)) func(client.Object) {
	return func(object client.Object) {
		if typed, ok := object.(T); ok {
			alter(typed)
		}
	}
}

// mutate restarts Perch with a mutation.
func (w *world) mutate(m mutation) {
	w.perch.wrap = func(c client.Client) client.Client { return mutated{c, m} }
	w.perch.kill(0)
}

type mutated struct {
	client.Client
	mutation
}

// afterRead alters a copy, because an object that was read may share its contents with the store.
func (m mutation) afterRead(object client.Object) client.Object {
	if m.read != nil {
		object = object.DeepCopyObject().(client.Object)
		m.read(object)
	}
	return object
}

func (m mutation) beforeWrite(object client.Object) client.Object {
	if m.write != nil {
		m.write(object)
	}
	return object
}

func (c mutated) Get(ctx context.Context, key client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	// Without the options, the store hands out a copy.
	err := c.Client.Get(ctx, key, into)
	if err == nil && c.read != nil {
		c.read(into)
	}
	return err
}

func (c mutated) List(ctx context.Context, list client.ObjectList, opts ...client.ListOption) error {
	if err := c.Client.List(ctx, list, opts...); err != nil {
		return err
	}
	var items []runtime.Object
	if err := meta.EachListItem(list, func(item runtime.Object) error {
		items = append(items, c.afterRead(item.(client.Object)))
		return nil
	}); err != nil {
		return err
	}
	return meta.SetList(list, items)
}

func (c mutated) Create(ctx context.Context, object client.Object, opts ...client.CreateOption) error {
	return c.Client.Create(ctx, c.beforeWrite(object), opts...)
}

func (c mutated) Update(ctx context.Context, object client.Object, opts ...client.UpdateOption) error {
	return c.Client.Update(ctx, c.beforeWrite(object), opts...)
}

func (c mutated) Patch(ctx context.Context, object client.Object, patch client.Patch, opts ...client.PatchOption) error {
	return c.Client.Patch(ctx, c.beforeWrite(object), patch, opts...)
}

func (c mutated) Status() client.SubResourceWriter {
	return mutatedStatus{c.Client.Status(), c.mutation}
}

type mutatedStatus struct {
	client.SubResourceWriter
	mutation
}

func (s mutatedStatus) Update(ctx context.Context, object client.Object, opts ...client.SubResourceUpdateOption) error {
	return s.SubResourceWriter.Update(ctx, s.beforeWrite(object), opts...)
}
