package install

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"time"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/apply/check"
	"nodeperch.dev/perch/cluster"
)

const (
	fieldOwner = client.FieldOwner("perch-install")
	// approver names the role, and the admission policy that confines it.
	approver = "perch-approver"
	// waitTimeout bounds each wait for the API server to catch up with a write.
	waitTimeout = 2 * time.Minute
)

// Installer works on one cluster. Each of its methods can be run again after a failure.
type Installer struct {
	Client client.Client
	// Out gets a line for each object.
	Out io.Writer
}

// Check returns an error for a cluster that Perch cannot be installed on.
func (i Installer) Check(ctx context.Context) error {
	if err := i.Client.List(ctx, &mcfgv1.MachineConfigPoolList{}, client.Limit(1)); isAbsent(err) {
		return cluster.ErrNoMCO
	} else if err != nil {
		return fmt.Errorf("cannot read the cluster: %w", err)
	}
	for _, name := range []string{v1alpha1.Namespace, check.ProbeNamespace} {
		var namespace corev1.Namespace
		if err := i.Client.Get(ctx, client.ObjectKey{Name: name}, &namespace); client.IgnoreNotFound(err) != nil {
			return err
		}
		if namespace.DeletionTimestamp != nil {
			return fmt.Errorf("the namespace %s is still being deleted; try again once it is gone", name)
		}
	}
	return nil
}

// Image returns the image that is installed, or nothing.
func (i Installer) Image(ctx context.Context) (string, error) {
	var deployment appsv1.Deployment
	if err := i.Client.Get(ctx, client.ObjectKey{Namespace: v1alpha1.Namespace, Name: "perch"}, &deployment); err != nil {
		return "", client.IgnoreNotFound(err)
	}
	return deployment.Spec.Template.Spec.Containers[0].Image, nil
}

// Apply installs or upgrades Perch. It leaves out the kinds that the cluster lacks.
func (i Installer) Apply(ctx context.Context, settings Settings) error {
	objects, err := Manifests(settings)
	if err != nil {
		return err
	}
	unconfined := false
	for _, object := range objects {
		if unconfined && object.GetName() == approver {
			i.report(object, "skipped: it needs admission policies, which came with OpenShift 4.17")
			continue
		}
		switch err := i.Client.Apply(ctx, client.ApplyConfigurationFromUnstructured(object), fieldOwner, client.ForceOwnership); {
		case meta.IsNoMatchError(err):
			unconfined = unconfined || object.GetName() == approver
			i.report(object, "skipped: the cluster has no such kind")
		case err != nil:
			return fmt.Errorf("applying %s: %w", describe(object), err)
		default:
			i.report(object, "applied")
		}
	}
	return i.removeMonitoringMark(ctx, settings)
}

// CheckPipeline refuses to point an existing Rollout elsewhere: only a first plan waits for approval.
func (i Installer) CheckPipeline(ctx context.Context, p Pipeline) error {
	var (
		repository v1alpha1.GitRepository
		rollout    v1alpha1.Rollout
	)
	for _, object := range []client.Object{&repository, &rollout} {
		if err := i.Client.Get(ctx, client.ObjectKey{Namespace: v1alpha1.Namespace, Name: p.Name}, object); err != nil && !isAbsent(err) {
			return err
		}
	}
	const fix = "change it with oc -n " + v1alpha1.Namespace + " edit, or pass another --name"
	if difference := p.differenceFrom(repository.Spec); repository.Name != "" && difference != "" {
		return fmt.Errorf("the GitRepository %s %s; %s", p.Name, difference, fix)
	}
	if rollout.Name != "" && (rollout.Spec.SourceRef.Name != p.Name || path.Join("/", rollout.Spec.Path) != path.Join("/", p.Path)) {
		return fmt.Errorf("the Rollout %s exists with another source or path; %s", p.Name, fix)
	}
	return nil
}

// differenceFrom says how an existing GitRepository differs from what was asked for, or returns "".
func (p Pipeline) differenceFrom(existing v1alpha1.GitRepositorySpec) string {
	switch want := p.Source(); {
	case existing.URL != want.URL || existing.Ref != want.Ref:
		return "exists with another URL or ref"
	case p.Secret != "" && (existing.SecretRef == nil || existing.SecretRef.Name != p.Secret):
		return "exists, and its secretRef is not " + p.Secret
	case len(p.SparseCheckout) > 0 && !slices.Equal(existing.SparseCheckout, p.SparseCheckout):
		return "exists with another sparseCheckout"
	}
	return ""
}

// CreatePipeline creates the GitRepository and the Rollout, and leaves existing ones as they are.
func (i Installer) CreatePipeline(ctx context.Context, p Pipeline) error {
	objects, err := p.Manifests()
	if err != nil {
		return err
	}
	for _, object := range objects {
		// A new CRD takes a moment to be served.
		var created error
		waited := poll(ctx, func(ctx context.Context) (bool, error) {
			created = i.Client.Create(ctx, object, fieldOwner)
			return !isAbsent(created), nil
		})
		switch {
		case apierrors.IsAlreadyExists(created):
			i.report(object, "unchanged")
		case created != nil:
			return fmt.Errorf("creating %s: %w", describe(object), errors.Join(created, waited))
		default:
			i.report(object, "created")
		}
	}
	return nil
}

func (i Installer) report(object *unstructured.Unstructured, what string) {
	fmt.Fprintln(i.Out, describe(object), what)
}

func describe(object *unstructured.Unstructured) string {
	return path.Join(object.GetKind(), object.GetNamespace(), object.GetName())
}

// isAbsent reports whether the cluster lacks an object, or its whole kind.
func isAbsent(err error) bool { return apierrors.IsNotFound(err) || meta.IsNoMatchError(err) }

func poll(ctx context.Context, done wait.ConditionWithContextFunc) error {
	return wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, waitTimeout, true, done)
}
