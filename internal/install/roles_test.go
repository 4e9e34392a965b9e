package install_test

import (
	"fmt"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/cluster"
)

// as returns a client for a person who has one role.
func (f fixture) as(role string) client.Client {
	must(f.T, f.Client.Create(f.Context(), &rbacv1.RoleBinding{
		ObjectMeta: named("test-" + role),
		RoleRef:    rbacv1.RoleRef{Kind: "Role", Name: role},
		Subjects:   []rbacv1.Subject{{Kind: "User", Name: role}},
	}))
	config := rest.CopyConfig(f.Admin)
	config.Impersonate.UserName = role
	person, err := client.New(config, client.Options{Scheme: cluster.Scheme()})
	must(f.T, err)
	f.eventually(func() error {
		return person.List(f.Context(), &v1alpha1.RolloutList{}, client.InNamespace(v1alpha1.Namespace))
	})
	return person
}

func forbidden(what string, err error) error {
	if apierrors.IsForbidden(err) {
		return nil
	}
	return fmt.Errorf("%s: got %s, want Forbidden", what, fmt.Sprint(err))
}

func (f fixture) peoplesRoles() {
	ctx, rollout := f.Context(), f.rollout()
	repository := &v1alpha1.GitRepository{ObjectMeta: named("nodes"), Spec: v1alpha1.GitRepositorySpec{URL: "https://git.example.com/nodes.git"}}
	f.eventually(func() error { return f.Client.Create(ctx, repository) })
	viewer, approver := f.as("perch-viewer"), f.as("perch-approver")
	try := func(who client.Client, object client.Object, patch string) error {
		return who.Patch(ctx, object.DeepCopyObject().(client.Object), merge("%s", patch), client.DryRunAll)
	}
	const repoint = `{"spec":{"url":"https://git.example.com/other.git"}}`
	f.eventually(func() error { return forbidden(repoint, try(approver, repository, repoint)) })

	for _, patch := range []string{
		`{"spec":{"path":"other"}}`,
		`{"spec":{"sourceRef":{"name":"other"}}}`,
		`{"spec":{"windows":null}}`,
		`{"spec":{"windows":[{"schedule":"* * * * *","duration":"6h"}]}}`,
		`{"spec":{"suspend":true,"stages":[{"pool":"worker"}]}}`,
		`{"metadata":{"annotations":{"team":null}}}`,
		`{"metadata":{"annotations":{"nodeperch.dev.example.com/promote":"x"}}}`,
		`{"metadata":{"labels":{"a":"b"}}}`,
		`{"metadata":{"finalizers":null}}`,
	} {
		must(f.T, forbidden(patch, try(approver, rollout, patch)))
		must(f.T, try(f.Client, rollout, patch))
	}
	for _, object := range []client.Object{rollout, repository} {
		for _, patch := range []string{
			`{"spec":{"suspend":true}}`,
			`{"metadata":{"annotations":{"nodeperch.dev/promote":"abc","reconcile.fluxcd.io/requestedAt":"now"}}}`,
			`{"spec":{"suspend":null},"metadata":{"annotations":{"nodeperch.dev/promote":null}}}`,
		} {
			must(f.T, forbidden("a viewer's "+patch, try(viewer, object, patch)))
			must(f.T, approver.Patch(ctx, object, merge("%s", patch)))
		}
	}
	must(f.T, forbidden("status", approver.Status().Patch(ctx, rollout, merge(`{"status":{"phase":"Complete"}}`))))
	must(f.T, forbidden("delete", approver.Delete(ctx, rollout)))
	must(f.T, forbidden("Secrets", approver.List(ctx, &corev1.SecretList{}, client.InNamespace(v1alpha1.Namespace))))
	must(f.T, forbidden("MachineConfigs", approver.List(ctx, &mcfgv1.MachineConfigList{})))

	controller, err := client.New(f.Controller, client.Options{Scheme: cluster.Scheme()})
	must(f.T, err)
	must(f.T, try(controller, rollout, `{"metadata":{"finalizers":null}}`))
}
