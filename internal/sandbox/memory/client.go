package memory

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/clock"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nodeperch.dev/perch/internal/sandbox/actor"
)

// Client is a client.Client over a Store, with the API server's rules for resource
// versions, generations, UIDs, finalizers and status. It is not for concurrent use.
type Client struct {
	store   Store
	clock   clock.PassiveClock
	version int
	hooks   []func(actor.Change)
}

var _ client.Client = &Client{}

// New returns a client of an empty cluster.
func New(clock clock.PassiveClock) *Client { return &Client{clock: clock} }

// OnWrite adds a hook that runs after each write that changed something. It may use the client.
func (c *Client) OnWrite(hook func(actor.Change)) { c.hooks = append(c.hooks, hook) }

// Get implements client.Reader.
func (c *Client) Get(ctx context.Context, key client.ObjectKey, into client.Object, opts ...client.GetOption) error {
	return c.store.Get(ctx, key, into, opts...)
}

// List implements client.Reader.
func (c *Client) List(ctx context.Context, list client.ObjectList, opts ...client.ListOption) error {
	return c.store.List(ctx, list, opts...)
}

// Create implements client.Writer.
func (c *Client) Create(_ context.Context, object client.Object, opts ...client.CreateOption) error {
	if err := requireTyped(object); err != nil {
		return err
	}
	created, serial := clone(object), strconv.Itoa(c.version+1)
	if created.GetName() == "" && created.GetGenerateName() != "" {
		created.SetName(created.GetGenerateName() + serial)
	}
	switch {
	case created.GetName() == "" || created.GetResourceVersion() != "":
		return apierrors.NewBadRequest("a new object needs a name, and no resourceVersion")
	case c.store.Stored(created) != nil:
		return apierrors.NewAlreadyExists(resourceOf(created), created.GetName())
	}
	// Only a node may be created with a status.
	if _, isNode := created.(*corev1.Node); !isNode && part(created, "Status").IsValid() {
		part(created, "Status").SetZero()
	}
	created.SetUID(types.UID("uid-" + serial))
	created.SetGeneration(1)
	created.SetCreationTimestamp(c.now())
	created.SetDeletionTimestamp(nil)
	c.commit(nil, created, object, new(client.CreateOptions).ApplyOptions(opts).DryRun)
	return nil
}

// Update implements client.Writer. It leaves the status as it is.
func (c *Client) Update(_ context.Context, object client.Object, opts ...client.UpdateOption) error {
	return c.update(clone(object), object, new(client.UpdateOptions).ApplyOptions(opts).DryRun)
}

func (c *Client) update(updated, result client.Object, dryRun []string) error {
	old, err := c.current(updated)
	if err != nil {
		return err
	}
	if status := part(updated, "Status"); status.IsValid() {
		status.Set(part(old, "Status"))
	}
	updated.SetUID(old.GetUID())
	updated.SetResourceVersion(old.GetResourceVersion())
	updated.SetCreationTimestamp(old.GetCreationTimestamp())
	updated.SetDeletionTimestamp(old.GetDeletionTimestamp())
	updated.SetGeneration(old.GetGeneration())
	if spec := part(updated, "Spec"); spec.IsValid() && !equal(spec.Addr().Interface(), part(old, "Spec").Addr().Interface()) {
		updated.SetGeneration(old.GetGeneration() + 1)
	}
	c.commit(old, updated, result, dryRun)
	return nil
}

func (c *Client) updateStatus(from, result client.Object, dryRun []string) error {
	old, err := c.current(from)
	if err != nil {
		return err
	}
	updated := clone(old)
	if !part(updated, "Status").IsValid() {
		return apierrors.NewNotFound(resourceOf(from), from.GetName()+"/status")
	}
	part(updated, "Status").Set(part(from, "Status"))
	c.commit(old, updated, result, dryRun)
	return nil
}

// Delete implements client.Writer. An object with finalizers stays until they are gone.
func (c *Client) Delete(_ context.Context, object client.Object, opts ...client.DeleteOption) error {
	options := new(client.DeleteOptions).ApplyOptions(opts)
	want := ptr.Deref(options.Preconditions, metav1.Preconditions{})
	old, err := c.require(object, ptr.Deref(want.UID, ""), ptr.Deref(want.ResourceVersion, ""))
	if err != nil || old.GetDeletionTimestamp() != nil {
		return err
	}
	deleted := clone(old)
	deleted.SetDeletionTimestamp(ptr.To(c.now()))
	deleted.SetGeneration(old.GetGeneration() + 1)
	c.commit(old, deleted, nil, options.DryRun)
	return nil
}

// DeleteAllOf implements client.Writer.
func (c *Client) DeleteAllOf(ctx context.Context, kind client.Object, opts ...client.DeleteAllOfOption) error {
	options := new(client.DeleteAllOfOptions).ApplyOptions(opts)
	objects, err := c.store.matching(reflect.TypeOf(kind), &options.ListOptions)
	for _, object := range objects {
		err = errors.Join(err, c.Delete(ctx, object, &options.DeleteOptions))
	}
	return err
}

// current returns the stored object that a write of this one would replace.
func (c *Client) current(object client.Object) (client.Object, error) {
	return c.require(object, object.GetUID(), object.GetResourceVersion())
}

func (c *Client) require(object client.Object, uid types.UID, version string) (client.Object, error) {
	if err := requireTyped(object); err != nil {
		return nil, err
	}
	old := c.store.Stored(object)
	if old == nil {
		return nil, apierrors.NewNotFound(resourceOf(object), object.GetName())
	}
	if (uid != "" && uid != old.GetUID()) || (version != "" && version != old.GetResourceVersion()) {
		return nil, apierrors.NewConflict(resourceOf(object), object.GetName(), fmt.Errorf("it is now at version %s", old.GetResourceVersion()))
	}
	return old, nil
}

// commit stores the updated object, and copies it into the caller's.
func (c *Client) commit(old, updated, result client.Object, dryRun []string) {
	updated.GetObjectKind().SetGroupVersionKind(schema.GroupVersionKind{})
	changed := len(dryRun) == 0 && (old == nil || !equal(old, updated))
	if changed {
		c.version++
		updated.SetResourceVersion(strconv.Itoa(c.version))
	}
	if result != nil {
		assign(result, clone(updated))
	}
	if !changed {
		return
	}
	change := actor.Change{Before: old, After: updated}
	if updated.GetDeletionTimestamp() != nil && len(updated.GetFinalizers()) == 0 {
		c.store.Remove(old)
		change.After = nil
	} else {
		c.store.Put(updated)
	}
	for _, hook := range c.hooks {
		hook(change)
	}
}

// now has the API server's precision.
func (c *Client) now() metav1.Time { return metav1.NewTime(c.clock.Now()).Rfc3339Copy() }

func part(object client.Object, field string) reflect.Value {
	return reflect.ValueOf(object).Elem().FieldByName(field)
}

func equal[T any](a, b T) bool { return equality.Semantic.DeepEqual(a, b) }
