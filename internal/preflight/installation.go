package preflight

import (
	"context"
	"fmt"
	"slices"
	"strings"

	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/config"
	"nodeperch.dev/perch/render/release"
)

const (
	controllerUser = "system:serviceaccount:" + v1alpha1.Namespace + ":perch"
	reinstall      = "run `perch install`"
)

func (c *checker) release(context.Context) []Finding {
	const name = "release"
	switch r := c.cluster.Release; {
	case !r.Known():
		return []Finding{finding(name, Warning, "the MCO names no OpenShift release, so Perch only warns of rules that differ between releases")}
	case r.Before(release.Oldest()):
		return []Finding{finding(name, Problem, "OpenShift %s is older than %s", r, release.Oldest()).withFix("upgrade the cluster")}
	case release.Newest().Before(r):
		return []Finding{finding(name, Warning, "OpenShift %s is newer than this Perch, which goes by the rules of %s", r, release.Newest()).withFix("upgrade Perch")}
	default:
		return []Finding{finding(name, OK, "OpenShift %s", r)}
	}
}

// installRights asks for every right, because nobody may grant a role with rights that they lack.
func (c *checker) installRights(ctx context.Context) []Finding {
	const name = "rights"
	review := &authorizationv1.SelfSubjectAccessReview{}
	review.Spec.ResourceAttributes = &authorizationv1.ResourceAttributes{Verb: "*", Group: "*", Resource: "*"}
	if err := c.client.Create(ctx, review); err != nil {
		return []Finding{finding(name, Problem, "cannot ask for your rights: %v", err)}
	}
	if !review.Status.Allowed {
		return []Finding{finding(name, Problem, "you are not cluster-admin, which installing needs").withFix("log in as a cluster-admin")}
	}
	return []Finding{finding(name, OK, "you may install Perch")}
}

func (c *checker) crds(ctx context.Context) []Finding {
	const name = "crds"
	manifests, err := config.Manifests()
	if err != nil {
		return []Finding{finding(name, Problem, "%v", err)}
	}
	for _, want := range manifests {
		if want.GetKind() != "CustomResourceDefinition" {
			continue
		}
		have := &unstructured.Unstructured{}
		have.SetGroupVersionKind(want.GroupVersionKind())
		if err := c.client.Get(ctx, client.ObjectKeyFromObject(want), have); err != nil {
			return []Finding{finding(name, Problem, "cannot read the CRD %s: %v", want.GetName(), err).withFix(reinstall)}
		}
		wanted, _, _ := unstructured.NestedSlice(want.Object, "spec", "versions")
		installed, _, _ := unstructured.NestedSlice(have.Object, "spec", "versions")
		if !equality.Semantic.DeepEqual(wanted, installed) {
			return []Finding{finding(name, Problem, "the CRD %s is that of another version of Perch", want.GetName()).
				withFix(reinstall + ", or use the CLI of the installed version")}
		}
	}
	return []Finding{finding(name, OK, "they match this version of Perch")}
}

func (c *checker) controllerRights(ctx context.Context) []Finding {
	const name = "rights"
	rights, err := rightsOfController()
	if err != nil {
		return []Finding{finding(name, Problem, "%v", err)}
	}
	var missing []string
	for _, right := range rights {
		allowed, err := c.controllerMay(ctx, right)
		if err != nil {
			return []Finding{finding(name, Problem, "cannot ask for the controller's rights: %v", err).withFix("run this as cluster-admin")}
		}
		if !allowed {
			missing = append(missing, right.Verb+" "+right.Resource)
		}
	}
	if len(missing) > 3 {
		missing = append(missing[:3], fmt.Sprintf("and %d more", len(missing)-3))
	}
	if len(missing) > 0 {
		return []Finding{finding(name, Problem, "the controller may not %s", strings.Join(missing, ", ")).withFix(reinstall)}
	}
	return []Finding{finding(name, OK, "the controller has all %d that it needs", len(rights))}
}

func (c *checker) controllerMay(ctx context.Context, right authorizationv1.ResourceAttributes) (bool, error) {
	review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{User: controllerUser, ResourceAttributes: &right}}
	err := c.client.Create(ctx, review)
	return review.Status.Allowed, err
}

// rightsOfController lists each right that the manifests' own roles give the controller's ServiceAccount.
func rightsOfController() ([]authorizationv1.ResourceAttributes, error) {
	manifests, err := config.Manifests()
	if err != nil {
		return nil, err
	}
	// A ClusterRole and its binding have the fields of a Role and its binding.
	bindings, err := decodeAll[rbacv1.RoleBinding](manifests, "RoleBinding", "ClusterRoleBinding")
	if err != nil {
		return nil, err
	}
	roles, err := decodeAll[rbacv1.Role](manifests, "Role", "ClusterRole")
	var rights []authorizationv1.ResourceAttributes
	for _, role := range roles {
		if slices.ContainsFunc(bindings, func(binding rbacv1.RoleBinding) bool {
			return binding.Namespace == role.Namespace && binding.RoleRef.Name == role.Name &&
				slices.Contains(binding.Subjects, rbacv1.Subject{Kind: "ServiceAccount", Namespace: v1alpha1.Namespace, Name: "perch"})
		}) {
			rights = append(rights, rightsOf(role)...)
		}
	}
	return rights, err
}

func rightsOf(role rbacv1.Role) (rights []authorizationv1.ResourceAttributes) {
	for _, rule := range role.Rules {
		right := authorizationv1.ResourceAttributes{Namespace: role.Namespace, Group: rule.APIGroups[0]}
		if len(rule.ResourceNames) > 0 {
			right.Name = rule.ResourceNames[0]
		}
		for _, resource := range rule.Resources {
			right.Resource, right.Subresource, _ = strings.Cut(resource, "/")
			for _, right.Verb = range rule.Verbs {
				rights = append(rights, right)
			}
		}
	}
	return rights
}

func decodeAll[T any](manifests []*unstructured.Unstructured, kinds ...string) ([]T, error) {
	var objects []T
	for _, manifest := range manifests {
		if !slices.Contains(kinds, manifest.GetKind()) {
			continue
		}
		var object T
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(manifest.Object, &object); err != nil {
			return nil, err
		}
		objects = append(objects, object)
	}
	return objects, nil
}
