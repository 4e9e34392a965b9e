package controlplane

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"path"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Restore writes a custom resource straight into this control plane's etcd, as the restore of an etcd backup does.
// The object keeps its UID and its status, both of which the API server would replace in a create request.
func (c *ControlPlane) Restore(ctx context.Context, object *unstructured.Unstructured) error {
	kind := object.GroupVersionKind()
	mapping, err := c.Client.RESTMapper().RESTMapping(kind.GroupKind(), kind.Version)
	if err != nil {
		return err
	}
	value, err := object.MarshalJSON()
	if err != nil {
		return err
	}
	key := path.Join("/registry", kind.Group, mapping.Resource.Resource, object.GetNamespace(), object.GetName())
	body, err := json.Marshal(map[string][]byte{"key": []byte(key), "value": value})
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.env.ControlPlane.Etcd.URL.JoinPath("v3/kv/put").String(), bytes.NewReader(body))
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return fmt.Errorf("writing %s to etcd: %w", key, err)
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("writing %s to etcd: %s", key, response.Status)
	}
	return nil
}
