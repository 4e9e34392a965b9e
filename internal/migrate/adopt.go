// Package migrate brings a cluster's existing node configuration under Perch, without a reboot.
package migrate

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/render"
	"nodeperch.dev/perch/render/mco"
)

// Adoption is one object that a Rollout takes over.
type Adoption struct {
	Object render.Object
	// From names the tool that manages it, if any.
	From string
}

// Adoptions returns the live objects that have the names of a set's objects, and that the Rollout does not manage yet. It
// refuses the objects of another Rollout, because that Rollout would take them back.
func Adoptions(c *mco.Cluster, s render.Set, rollout string) ([]Adoption, error) {
	var adoptions []Adoption
	var problems render.Problems
	wanted := s.Index()
	for live := range c.Live.All() {
		switch owner := live.GetLabels()[v1alpha1.OwnerLabel]; {
		case wanted[render.KeyOf(live)] == nil || render.Owns(rollout, live):
		case render.Operator(live) != "":
			problems = append(problems, render.Problem{
				Object: render.KeyOf(live), Cause: render.Operator(live) + " manages it", Fix: "remove it from the repository",
			})
		case owner != "":
			problems = append(problems, render.Problem{
				Object: render.KeyOf(live), Cause: "Rollout " + owner + " manages it",
				Fix: "delete that Rollout, which leaves its objects in place, and remove their label " + v1alpha1.OwnerLabel,
			})
		default:
			adoptions = append(adoptions, Adoption{live, render.Manager(live, rollout)})
		}
	}
	if len(problems) > 0 {
		return nil, problems
	}
	return adoptions, nil
}

// Adopt protects every object from its old tool's pruning, and only then takes any. It changes metadata alone.
func Adopt(ctx context.Context, writer client.Writer, adoptions []Adoption, rollout string) error {
	take := func(adoption Adoption) { render.TakeOver(adoption.Object, rollout) }
	for _, edit := range []func(Adoption){protect, take} {
		for _, adoption := range adoptions {
			original, _ := adoption.Object.DeepCopyObject().(client.Object)
			edit(adoption)
			if err := writer.Patch(ctx, adoption.Object, client.MergeFrom(original)); err != nil {
				return fmt.Errorf("cannot adopt %s: %w; it is safe to run this again", render.KeyOf(adoption.Object), err)
			}
		}
	}
	return nil
}

// protect sets the annotations that each tool reads from a live object before it deletes it.
func protect(adoption Adoption) {
	annotations := map[string]string{}
	maps.Copy(annotations, adoption.Object.GetAnnotations())
	// With label tracking, Argo CD prunes by the instance label, whoever set it.
	if strings.HasPrefix(adoption.From, render.ArgoCD) || adoption.Object.GetLabels()[render.InstanceLabel] != "" {
		setOptions(annotations, "argocd.argoproj.io/sync-options", "Prune=false", "Delete=false")
		setOptions(annotations, "argocd.argoproj.io/compare-options", "IgnoreExtraneous")
	}
	if strings.HasPrefix(adoption.From, render.FluxKustomization) {
		annotations["kustomize.toolkit.fluxcd.io/prune"] = "disabled"
		annotations["kustomize.toolkit.fluxcd.io/reconcile"] = "disabled"
	}
	if strings.HasPrefix(adoption.From, render.FluxHelmRelease) || annotations["meta.helm.sh/release-name"] != "" {
		annotations["helm.sh/resource-policy"] = "keep"
	}
	adoption.Object.SetAnnotations(annotations)
}

// setOptions puts options into a comma-separated list, in place of any others of the same names.
func setOptions(annotations map[string]string, key string, options ...string) {
	name := func(option string) string { return strings.Split(strings.TrimSpace(option), "=")[0] }
	kept := slices.DeleteFunc(strings.Split(annotations[key], ","), func(old string) bool {
		return name(old) == "" || slices.ContainsFunc(options, func(option string) bool { return name(option) == name(old) })
	})
	annotations[key] = strings.Join(append(kept, options...), ",")
}
