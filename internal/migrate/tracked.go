package migrate

import (
	"slices"
	"strings"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/render"
	"nodeperch.dev/perch/render/mco"
)

// Tracked is a live object that Argo CD or Flux deletes once it leaves that tool's source.
type Tracked struct {
	render.Key
	// By names the application, Kustomization or release.
	By string
}

// StillTracked returns the live objects that a set lacks, and that Argo CD or Flux tracks. The kinds that are not included stay
// in that tool's source in any case.
func StillTracked(c *mco.Cluster, s render.Set, include ...v1alpha1.IncludedKind) (tracked []Tracked) {
	var tools []string
	for live := range c.Live.All() {
		tools = append(tools, gitOpsTool(live))
	}
	wanted := s.Index()
	for live := range c.Live.Taken(include).All() {
		tool := gitOpsTool(live)
		// With label tracking, an application also prunes what has its name in the instance label, whoever set that.
		if application := render.ArgoCD + " " + live.GetLabels()[render.InstanceLabel]; render.Manager(live, "") == "" && slices.Contains(tools, application) {
			tool = application
		}
		if tool != "" && wanted[render.KeyOf(live)] == nil && !isMachineMade(live) {
			tracked = append(tracked, Tracked{render.KeyOf(live), tool})
		}
	}
	return tracked
}

// gitOpsTool names the part of Argo CD or Flux that manages an object, or is "".
func gitOpsTool(live render.Object) string {
	manager := render.Manager(live, "")
	for _, tool := range []string{render.ArgoCD, render.FluxKustomization, render.FluxHelmRelease} {
		if strings.HasPrefix(manager, tool) {
			return manager
		}
	}
	return ""
}
