package memory

import (
	"context"
	"errors"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"

	"nodeperch.dev/perch/cluster"
)

// Status implements client.StatusClient.
func (c *Client) Status() client.SubResourceWriter { return c.SubResource("status") }

// SubResource implements client.Client. Only a status can be written, by Update or a merge Patch.
func (c *Client) SubResource(name string) client.SubResourceClient {
	if name == "status" {
		return status{client: c}
	}
	return unsupported{}
}

type status struct {
	unsupported
	client *Client
}

func (s status) Update(_ context.Context, object client.Object, opts ...client.SubResourceUpdateOption) error {
	return s.client.updateStatus(clone(object), object, new(client.SubResourceUpdateOptions).ApplyOptions(opts).DryRun)
}

func (s status) Patch(_ context.Context, object client.Object, patch client.Patch, opts ...client.SubResourcePatchOption) error {
	patched, err := s.client.patched(object, patch)
	if err != nil {
		return err
	}
	return s.client.updateStatus(patched, object, new(client.SubResourcePatchOptions).ApplyOptions(opts).DryRun)
}

type unsupported struct{}

func (unsupported) Get(context.Context, client.Object, client.Object, ...client.SubResourceGetOption) error {
	return errors.ErrUnsupported
}

func (unsupported) Create(context.Context, client.Object, client.Object, ...client.SubResourceCreateOption) error {
	return errors.ErrUnsupported
}

func (unsupported) Update(context.Context, client.Object, ...client.SubResourceUpdateOption) error {
	return errors.ErrUnsupported
}

func (unsupported) Patch(context.Context, client.Object, client.Patch, ...client.SubResourcePatchOption) error {
	return errors.ErrUnsupported
}

func (unsupported) Apply(context.Context, runtime.ApplyConfiguration, ...client.SubResourceApplyOption) error {
	return errors.ErrUnsupported
}

// Apply is not supported.
func (*Client) Apply(context.Context, runtime.ApplyConfiguration, ...client.ApplyOption) error {
	return errors.ErrUnsupported
}

// IsObjectNamespaced is not supported.
func (*Client) IsObjectNamespaced(runtime.Object) (bool, error) { return false, errors.ErrUnsupported }

// RESTMapper returns a mapper that knows no kind: there are no URLs here.
func (*Client) RESTMapper() meta.RESTMapper { return meta.NewDefaultRESTMapper(nil) }

// Scheme implements client.Client.
func (*Client) Scheme() *runtime.Scheme { return cluster.Scheme() }

// GroupVersionKindFor implements client.Client.
func (c *Client) GroupVersionKindFor(object runtime.Object) (schema.GroupVersionKind, error) {
	return apiutil.GVKForObject(object, c.Scheme())
}
