package controlplane

import (
	"context"
	"fmt"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/cluster"
	"nodeperch.dev/perch/config"
)

func (c *ControlPlane) install(ctx context.Context, settings Options) error {
	crds, err := openShiftCRDs(ctx, settings.Release)
	if err != nil {
		return err
	}
	manifests, err := config.Manifests()
	if err != nil {
		return err
	}
	if settings.WithoutPerch {
		manifests = nil
	}
	options := envtest.CRDInstallOptions{CRDs: crds, MaxTime: waitTimeout, PollInterval: 50 * time.Millisecond}
	objects := []client.Object{namespace("openshift-machine-api"), namespace("openshift-machine-config-operator")}
	for _, manifest := range manifests {
		if manifest.GetKind() != "CustomResourceDefinition" {
			objects = append(objects, manifest)
			continue
		}
		crd := &apiextensionsv1.CustomResourceDefinition{}
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(manifest.Object, crd); err != nil {
			return err
		}
		options.CRDs = append(options.CRDs, crd)
	}
	if _, err := envtest.InstallCRDs(c.Admin, options); err != nil {
		return fmt.Errorf("installing CRDs: %w", err)
	}
	for _, object := range objects {
		// Kinds of operators that do not run here, such as Prometheus's, are left out.
		if err := c.Client.Create(ctx, object); err != nil && !meta.IsNoMatchError(err) {
			return fmt.Errorf("creating %s: %w", object.GetName(), err)
		}
	}
	if settings.WithoutPerch {
		return nil
	}
	return c.AwaitPerch(ctx)
}

func namespace(name string) *corev1.Namespace {
	return &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}
}

// AwaitPerch waits until Perch's kinds are served, and the authorizer, which works from a cache, has seen the controller's roles.
func (c *ControlPlane) AwaitPerch(ctx context.Context) error {
	err := wait.PollUntilContextTimeout(ctx, 20*time.Millisecond, waitTimeout, true, func(ctx context.Context) (bool, error) {
		return c.Client.List(ctx, &v1alpha1.RolloutList{}) == nil && c.Client.List(ctx, &v1alpha1.GitRepositoryList{}) == nil, nil
	})
	if err != nil {
		return fmt.Errorf("waiting for Perch's kinds: %w", err)
	}
	controller, err := client.New(c.Controller, client.Options{Scheme: cluster.Scheme()})
	if err != nil {
		return err
	}
	for _, right := range []authorizationv1.ResourceAttributes{
		{Verb: "list", Resource: "nodes"},
		{Verb: "list", Resource: "secrets", Namespace: Namespace},
	} {
		err := wait.PollUntilContextTimeout(ctx, 20*time.Millisecond, waitTimeout, true, func(ctx context.Context) (bool, error) {
			review := &authorizationv1.SelfSubjectAccessReview{Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: &right}}
			err := controller.Create(ctx, review)
			return review.Status.Allowed, err
		})
		if err != nil {
			return fmt.Errorf("waiting for the controller's right to list %s: %w", right.Resource, err)
		}
	}
	return nil
}
