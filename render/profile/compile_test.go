package profile

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"testing"
	"testing/fstest"

	ign "github.com/coreos/ignition/v2/config/v3_5/types"
	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	"nodeperch.dev/perch/render"
	"nodeperch.dev/perch/render/mco"
)

var update = flag.Bool("update", false, "rewrite the golden files")

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func decode(t testing.TB, document string) *NodeProfile {
	t.Helper()
	var profile NodeProfile
	if err := yaml.UnmarshalStrict([]byte(document), &profile); err != nil {
		t.Fatal(err)
	}
	return &profile
}

// worker is a profile with these fields in its spec, in YAML's flow style.
func worker(t testing.TB, fields string) *NodeProfile {
	t.Helper()
	return decode(t, "{metadata: {name: test}, spec: {role: worker, "+fields+"}}")
}

func everything(t testing.TB) *NodeProfile {
	t.Helper()
	return decode(t, string(must(os.ReadFile("testdata/everything.yaml"))))
}

// compiled returns a profile's output, and its Ignition config as the MCO reads it.
func compiled(t testing.TB, profile *NodeProfile, tree fs.FS) (*Output, ign.Config) {
	t.Helper()
	output, problems := profile.Compile(tree)
	if problems != nil {
		t.Fatal(problems)
	}
	config, problems := new(mco.Merger).Validate(output.Set.MachineConfigs[0])
	if problems != nil {
		t.Fatal(problems)
	}
	return output, config
}

// texts maps each path that a config writes to its contents.
func texts(config ign.Config) map[string]string {
	files := map[string]string{}
	for _, file := range config.Storage.Files {
		files[file.Path] = string(must(render.Contents(file.Contents)))
	}
	for _, unit := range config.Systemd.Units {
		if unit.Contents != nil {
			files["/etc/systemd/system/"+unit.Name] = *unit.Contents
		}
		for _, dropin := range unit.Dropins {
			files["/etc/systemd/system/"+unit.Name+".d/"+dropin.Name] = *dropin.Contents
		}
	}
	return files
}

// If this fails, upgrading Perch would reboot the nodes of whoever uses the setting that changed.
func TestOutputIsPinned(t *testing.T) {
	output, config := compiled(t, everything(t), os.DirFS("testdata"))
	var got bytes.Buffer
	for path, contents := range sorted(texts(config)) {
		fmt.Fprintf(&got, "-- %s --\n%s", path, contents)
	}
	fmt.Fprintf(&got, "-- objects --\n%s", must(yaml.Marshal(output.Set)))
	fmt.Fprintf(&got, "-- sha256 of the JSON --\n%x\n", sha256.Sum256(must(json.Marshal(output.Set.MachineConfigs[0].Spec.Config))))
	const golden = "testdata/everything.golden"
	if *update {
		if err := os.WriteFile(golden, got.Bytes(), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if diff := cmp.Diff(string(must(os.ReadFile(golden))), got.String()); diff != "" {
		t.Error(diff)
	}
}

func TestModes(t *testing.T) {
	for written, want := range map[string]int{`0644`: 0o644, `"644"`: 0o644, `"0400"`: 0o400, `420`: 0o644, `0o755`: 0o755, `0`: 0, `"0620"`: 0o620} {
		_, config := compiled(t, worker(t, "files: {/etc/a: {inline: a, mode: "+written+"}}"), nil)
		if got := *config.Storage.Files[0].Mode; got != want {
			t.Errorf("mode: %s gives %#o, want %#o", written, got, want)
		}
	}
}

func TestOnlyLargeProfilesAreCompressed(t *testing.T) {
	for size, want := range map[int]string{compressAbove: "", compressAbove + 1: "gzip"} {
		data := bytes.Repeat([]byte("a"), size)
		_, config := compiled(t, worker(t, "files: {/etc/a: {from: a}}"), fstest.MapFS{"a": {Data: data}})
		if got := *config.Storage.Files[0].Contents.Compression; got != want || texts(config)["/etc/a"] != string(data) {
			t.Errorf("%d bytes have compression %q, want %q and the same contents", size, got, want)
		}
	}
}

func TestCertificatesAsEditorsSaveThem(t *testing.T) {
	clean := string(must(os.ReadFile("testdata/ca.pem")))
	anchors := func(pem string) map[string]string {
		_, config := compiled(t, worker(t, "trustedCAs: {a: {from: a}}"), fstest.MapFS{"a": {Data: []byte(pem)}})
		return texts(config)
	}
	for _, saved := range []string{byteOrderMark + strings.ReplaceAll(clean, "\n", "\r\n"), "subject=Test CA\n" + strings.TrimSpace(clean)} {
		if diff := cmp.Diff(anchors(clean), anchors(saved)); diff != "" {
			t.Error(diff)
		}
	}
}

func TestRoleMayBeALabel(t *testing.T) {
	output, _ := compiled(t, decode(t, `
metadata: {name: a, labels: {machineconfiguration.openshift.io/role: infra}}
spec: {kubelet: {systemReserved: auto}}`), nil)
	spec := output.Set.KubeletConfigs[0].Spec
	if _, found := spec.MachineConfigPoolSelector.MatchLabels[poolLabelPrefix+"infra"]; !found || !*spec.AutoSizingReserved || spec.KubeletConfig != nil {
		t.Errorf("got %+v", spec)
	}
}

func TestTraceLeadsToTheProfilesField(t *testing.T) {
	output, _ := compiled(t, worker(t, `files: {/etc/z: {inline: z}}, ntp: {servers: [a]}, kubelet: {config: {maxPods: 1}}`), nil)
	for field, want := range map[string]string{
		"spec.config.storage.files.0.path": "spec.ntp",
		"spec.config.storage.files.1":      "spec.files./etc/z",
		"spec.kubeletConfig.maxPods":       "spec.kubelet.config.maxPods",
		"spec.extensions.1":                "spec.extensions.1",
	} {
		if got := output.Trace(render.Problem{Field: field}); got.Field != want || got.Object.Kind != NodeProfileKind {
			t.Errorf("%s leads to %v, want %s", field, got, want)
		}
	}
}

func TestSelectorOnOwnLabelIsWarnedOf(t *testing.T) {
	output, _ := compiled(t, worker(t, `nodes: {a: {labels: {disk: ssd}}, b: {selector: {matchLabels: {disk: ssd}}, labels: {fast: "1"}}}`), nil)
	if len(output.Warnings) != 1 || output.Warnings[0].Field != "spec.nodes.b.selector" {
		t.Errorf("got warnings %v", output.Warnings)
	}
}

func TestADirectoryMayLieOnAMountOrInMemory(t *testing.T) {
	output, _ := compiled(t, worker(t, `mounts: {/data: {device: a}, /var/b: {device: b}}, directories: {/data: {}, /data/c: {}, /run/d: {}}`), nil)
	if len(output.Warnings) > 0 {
		t.Errorf("got warnings %v", output.Warnings)
	}
}

func BenchmarkCompile(b *testing.B) {
	profile := everything(b)
	for b.Loop() {
		if _, problems := profile.Compile(os.DirFS("testdata")); problems != nil {
			b.Fatal(problems)
		}
	}
}
