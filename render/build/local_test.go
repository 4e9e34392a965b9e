package build_test

import (
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"

	"nodeperch.dev/perch/render/build"
)

func TestIsAlsoAt(t *testing.T) {
	const config = "{apiVersion: machineconfiguration.openshift.io/v1, kind: MachineConfig, metadata: {name: a, labels: {machineconfiguration.openshift.io/role: worker}}}"
	checkOut := func(name, text string) string {
		files := fstest.MapFS{}
		for name, text := range map[string]string{
			".git": "", "base/a.yaml": config, "base/kustomization.yaml": "resources: [a.yaml]",
			"east/kustomization.yaml": "resources: [../base]", "west/kustomization.yaml": "resources: []",
		} {
			files[name] = &fstest.MapFile{Data: []byte(text)}
		}
		files[name] = &fstest.MapFile{Data: []byte(text)}
		root := t.TempDir()
		if err := os.CopyFS(root, files); err != nil {
			t.Fatal(err)
		}
		return root
	}
	result, err := build.RunLocal(t.Context(), filepath.Join(checkOut("README.md", ""), "east"))
	if err != nil {
		t.Fatal(err)
	}
	for _, test := range []struct {
		file, text, path string
		want             bool
	}{
		{"west/kustomization.yaml", "resources: [../base]", "east", true},
		{"base/a.yaml", config + "\n", "east", false},
		{"east/kustomization.yml", "resources: []", "east", false},
		{"README.md", "", "west", false},
		{"README.md", "", "new", false},
	} {
		if got := result.IsAlsoAt(filepath.Join(checkOut(test.file, test.text), test.path)); got != test.want {
			t.Errorf("%+v: got %t", test, got)
		}
	}
}
