// Package install puts Perch on a cluster, and takes it off.
package install

import (
	"fmt"

	"github.com/fluxcd/pkg/apis/meta"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/config"
)

// imageVariable tells the controller which image the probe runs.
const imageVariable = "PERCH_IMAGE"

// Settings are what differs between installations. One that is empty leaves what config/ has.
type Settings struct {
	Image string
	// RunbookURL is where the people on call read docs/runbook.md.
	RunbookURL string
	// NoClusterMonitoring leaves MonitoringLabel off the namespace.
	NoClusterMonitoring bool
}

// Manifests returns Perch's own objects, in the order to apply them in.
func Manifests(settings Settings) ([]*unstructured.Unstructured, error) {
	objects, err := config.Manifests()
	for i, object := range objects {
		switch kind := object.GetKind(); {
		case kind == "Deployment" && settings.Image != "":
			if objects[i], err = withImage(object, settings.Image); err != nil {
				return nil, fmt.Errorf("setting the image: %w", err)
			}
		case kind == alertsKind && settings.RunbookURL != "":
			linkRunbook(object, settings.RunbookURL)
		case kind == "Namespace" && object.GetName() == v1alpha1.Namespace && settings.NoClusterMonitoring:
			omitMonitoringLabel(object)
		}
	}
	return objects, err
}

func withImage(object *unstructured.Unstructured, image string) (*unstructured.Unstructured, error) {
	var deployment appsv1.Deployment
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &deployment); err != nil {
		return nil, err
	}
	controller := &deployment.Spec.Template.Spec.Containers[0]
	controller.Image = image
	for i, variable := range controller.Env {
		if variable.Name == imageVariable {
			controller.Env[i].Value = image
		}
	}
	return manifestOf(&deployment)
}

func manifestOf(object client.Object) (*unstructured.Unstructured, error) {
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
	delete(fields, "status")
	return &unstructured.Unstructured{Object: fields}, err
}

// Pipeline is a GitRepository and a Rollout of one name, with every other field at its default. Without a URL, it is a
// Rollout that only guards pools, or nothing.
type Pipeline struct {
	Name, URL, Branch, Secret, Path string
	SparseCheckout, Guard           []string
	Include                         []v1alpha1.IncludedKind
}

// Source returns the GitRepository's spec.
func (p Pipeline) Source() v1alpha1.GitRepositorySpec {
	spec := v1alpha1.GitRepositorySpec{URL: v1alpha1.GitURL(p.URL), Ref: v1alpha1.GitRef{Branch: p.Branch}, SparseCheckout: p.SparseCheckout}
	if p.Secret != "" {
		spec.SecretRef = &meta.LocalObjectReference{Name: p.Secret}
	}
	return spec
}

func (p Pipeline) objects() (*v1alpha1.GitRepository, *v1alpha1.Rollout) {
	name := metav1.ObjectMeta{Namespace: v1alpha1.Namespace, Name: p.Name}
	repository := &v1alpha1.GitRepository{ObjectMeta: name, Spec: p.Source()}
	repository.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind("GitRepository"))
	rollout := &v1alpha1.Rollout{ObjectMeta: name}
	if p.URL != "" {
		rollout.Spec = v1alpha1.RolloutSpec{SourceRef: meta.LocalObjectReference{Name: p.Name}, Path: p.Path, Include: p.Include}
	}
	if len(p.Guard) > 0 {
		rollout.Spec.Guard = &v1alpha1.Guard{Pools: p.Guard}
	}
	rollout.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind("Rollout"))
	return repository, rollout
}

// Manifests returns the GitRepository and the Rollout.
func (p Pipeline) Manifests() ([]*unstructured.Unstructured, error) {
	repository, rollout := p.objects()
	var objects []client.Object
	switch {
	case p.URL != "":
		objects = append(objects, repository, rollout)
	case len(p.Guard) > 0:
		objects = append(objects, rollout)
	}
	manifests := make([]*unstructured.Unstructured, len(objects))
	for i, object := range objects {
		var err error
		if manifests[i], err = manifestOf(object); err != nil {
			return nil, err
		}
	}
	return manifests, nil
}
