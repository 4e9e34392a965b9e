package lint

import (
	"fmt"
	"slices"
	"strings"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/render"
)

const (
	mcoGroup     = "machineconfiguration.openshift.io"
	mcoVersion   = mcoGroup + "/v1"
	perchGroup   = "nodeperch.dev"
	perchVersion = perchGroup + "/v1alpha1"
)

// Groups returns the API groups that have kinds which Perch builds.
func Groups() []string { return []string{mcoGroup, perchGroup} }

// IsNodeObject reports whether objects of this type belong in the render.Set of a Rollout with this spec.include.
func IsNodeObject(apiVersion, kind string, include ...v1alpha1.IncludedKind) bool {
	known, err := render.KindNamed(kind)
	return err == nil && apiVersion == known.APIVersion && known.IsTaken(include)
}

// family is an API group in which a typo would drop an object from the set, and so from the nodes.
type family struct {
	apiVersion     string
	built, skipped []string
}

func families() []family {
	var built []string
	for _, kind := range render.Kinds() {
		if !kind.Optional {
			built = append(built, kind.Name)
		}
	}
	slices.Sort(built)
	return []family{
		{
			mcoVersion,
			built,
			[]string{"ControllerConfig", "InternalReleaseImage", "MachineConfigNode", "MachineOSBuild", "MachineOSConfig", "OSImageStream", "PinnedImageSet"},
		},
		{perchVersion, []string{"NodeProfile", "Butane"}, []string{"GitRepository", "Rollout"}},
	}
}

// Misspelt finds an apiVersion or kind that was meant as one that Perch builds.
func Misspelt(apiVersion, kind string, include ...v1alpha1.IncludedKind) (problem render.Problem, found bool) {
	if problem, found := misspeltIncluded(apiVersion, kind, include); found {
		return problem, true
	}
	group, _, _ := strings.Cut(apiVersion, "/")
	for _, f := range families() {
		home, _, _ := strings.Cut(f.apiVersion, "/")
		atHome := render.Nearest(group, []string{home}) != ""
		switch {
		case slices.Contains(f.skipped, kind):
		case slices.Contains(f.built, kind):
			if apiVersion != f.apiVersion && (atHome || !strings.Contains(group, ".") || strings.Contains(group, "openshift")) {
				return render.Problem{Field: "apiVersion", Cause: fmt.Sprintf("there is no %s in %.64q", kind, apiVersion), Fix: "write " + f.apiVersion}, true
			}
		case atHome:
			fix := render.Suggest(kind, slices.Concat(f.built, f.skipped), "use one of "+strings.Join(f.built, ", "))
			return render.Problem{Field: "kind", Cause: fmt.Sprintf("%s has no kind %.64q", home, kind), Fix: fix}, true
		}
	}
	return render.Problem{}, false
}

// misspeltIncluded is Misspelt for the optional kinds. Their API groups have many other kinds, so only a near miss counts.
func misspeltIncluded(apiVersion, kind string, include []v1alpha1.IncludedKind) (problem render.Problem, found bool) {
	if len(include) == 0 {
		return problem, false
	}
	// These real kinds are near misses of optional ones.
	meant, err := render.KindNamed(render.Nearest(kind, append(render.OptionalKinds(), render.MachineConfigKind, "ImageContentPolicy")))
	group, _, _ := strings.Cut(apiVersion, "/")
	switch {
	case err != nil || !meant.Optional || !meant.IsTaken(include) || strings.Contains(group, ".") && !strings.Contains(group, "openshift"):
		return problem, false
	case kind != meant.Name:
		return render.Problem{Field: "kind", Cause: fmt.Sprintf("there is no kind %.64q", kind), Fix: "did you mean " + meant.Name + "?"}, true
	}
	return render.Problem{Field: "apiVersion", Cause: fmt.Sprintf("there is no %s in %.64q", kind, apiVersion), Fix: "write " + meant.APIVersion}, apiVersion != meant.APIVersion
}
