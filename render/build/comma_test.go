package build_test

import (
	"fmt"
	"strings"
	"testing"
	"testing/fstest"

	"nodeperch.dev/perch/render/build"
)

// patchedProfile returns a repository with a profile in a.yaml, and a kustomization that applies a patch to it.
func patchedProfile(spec, patch string) fstest.MapFS {
	return fstest.MapFS{
		"a.yaml":             {Data: []byte(profileHead + "  role: worker\n  " + spec + "\n")},
		"patch.yaml":         {Data: []byte(patch)},
		"kustomization.yaml": {Data: []byte("resources: [a.yaml]\npatches: [{path: patch.yaml, target: {kind: NodeProfile}}]\n")},
	}
}

const profileHead = "apiVersion: nodeperch.dev/v1alpha1\nkind: NodeProfile\nmetadata: {name: a}\nspec:\n"

func TestACommaThatCutsAValueIsRefused(t *testing.T) {
	const whole, cut = `files: {/etc/motd: {inline: "Managed in Git, hush"}}`, `files: {/etc/motd: {inline: Managed in Git, hush}}`
	for name, test := range map[string]struct{ spec, patch, path, place string }{
		"in a file":          {spec: cut, path: "a.yaml", place: "a.yaml:6"},
		"in a resource":      {spec: cut, patch: profileHead + "  fips: false", path: ".", place: "a.yaml:6"},
		"in a merge patch":   {spec: whole, patch: profileHead + "  " + cut, path: ".", place: "patch.yaml:5"},
		"in a JSON patch":    {spec: whole, patch: "- {op: add, path: /spec/files/~1etc~1motd/inline, value: Hello, hush}", path: ".", place: "patch.yaml:1"},
		"in quotes":          {spec: whole, path: "a.yaml"},
		"a key with a colon": {spec: `files: {/etc/motd: {inline: Grüße, mode: }}`, path: "a.yaml"},
	} {
		_, err := build.Run(t.Context(), patchedProfile(test.spec, test.patch), test.path)
		got := fmt.Sprint(err)
		refused := strings.HasPrefix(got, test.place+": ") && strings.Contains(got, "put the whole value in quotes")
		if test.place == "" && err != nil || test.place != "" && !refused || strings.Contains(got, "hush") {
			t.Errorf("%s: got %v, want the place %q", name, err, test.place)
		}
	}
}
