package profile

import (
	"os"
	"strings"
	"testing"
	"testing/fstest"

	butane "github.com/coreos/butane/config"
	butaneoptions "github.com/coreos/butane/config/common"
	"github.com/coreos/go-semver/semver"
	"github.com/google/go-cmp/cmp"
	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"
)

const (
	butaneHead = `variant: openshift
version: 4.16.0
metadata: {name: 99-worker-agent, labels: {machineconfiguration.openshift.io/role: worker}}
`
	butaneConfig = butaneHead + `storage:
  files:
    - {path: /etc/long, contents: {local: long}}
  trees:
    - {local: tree, path: /etc/agent}
systemd:
  units:
    - {name: a.service, contents_local: unit}
passwd:
  users:
    - {name: core, ssh_authorized_keys_local: [keys]}
`
)

func butaneTree(config string) fstest.MapFS {
	return fstest.MapFS{
		"a.bu":           {Data: []byte(config)},
		"files/long":     {Data: []byte(strings.Repeat("long\n", 500))},
		"files/tree/run": {Data: []byte("#!/bin/sh\n"), Mode: 0o755},
		"files/tree/d/b": {Data: []byte("b")},
		"files/unit":     {Data: []byte("[Unit]\n")},
		"files/keys":     {Data: []byte("ssh-ed25519 AAAA\n")},
	}
}

func butaneObject() *Butane {
	return &Butane{ObjectMeta: metav1.ObjectMeta{Name: "a"}, Spec: ButaneSpec{From: "a.bu", FilesDir: "files"}}
}

// byTheTool is what butane --files-dir prints.
func byTheTool(t *testing.T, compress bool) []byte {
	t.Helper()
	folder := t.TempDir()
	if err := os.CopyFS(folder, butaneTree("")); err != nil {
		t.Fatal(err)
	}
	generated, _, err := butane.TranslateBytes([]byte(butaneConfig), butaneoptions.TranslateBytesOptions{
		TranslateOptions: butaneoptions.TranslateOptions{FilesDir: folder + "/files", NoResourceAutoCompression: !compress},
	})
	return must(generated, err)
}

func TestButaneYieldsWhatTheToolDoes(t *testing.T) {
	var want mcfgv1.MachineConfig
	if err := yaml.Unmarshal(byTheTool(t, true), &want); err != nil {
		t.Fatal(err)
	}
	object, scratch := butaneObject(), t.TempDir()
	object.Annotations = map[string]string{"nodeperch.dev/irreversible": "true"}
	want.Annotations = object.Annotations
	t.Setenv("TMPDIR", scratch)
	output, problems := object.Compile(butaneTree(butaneConfig))
	if problems != nil {
		t.Fatal(problems)
	}
	if diff := cmp.Diff(&want, output.Set.MachineConfigs[0]); diff != "" {
		t.Error(diff)
	}
	if left := must(os.ReadDir(scratch)); len(left) > 0 {
		t.Errorf("%v is left behind", left)
	}
}

func TestOnlyAStaleGeneratedCopyIsWarnedOf(t *testing.T) {
	tree := butaneTree(butaneConfig)
	tree["a.yaml"] = &fstest.MapFile{Data: byTheTool(t, false)}
	if output, problems := butaneObject().Compile(tree); problems != nil || output.Warnings != nil {
		t.Fatalf("a generated copy that differs only in compression gives %v, %v", problems, output)
	}
	tree["files/tree/d/b"].Data = []byte("changed")
	output, _ := butaneObject().Compile(tree)
	contains(t, output.Warnings.Error(), "a.yaml: Butane a: this is not what a.bu yields")
}

func TestButaneRefusals(t *testing.T) {
	file := func(fields string) string { return butaneHead + "storage:\n  files:\n    - {" + fields + "}\n" }
	for config, want := range map[string]string{
		file("path: /a, mod: 0644"):                      "a.bu:6: Butane a: storage.files.0.mod: Butane has no such key in this version; did you mean mode?",
		file("path: /a, contents: {inlin: a}"):           "did you mean inline?",
		file("path: /a, colour: red"):                    "check its spelling and its indentation",
		butaneHead + "openshift: {kernelArguments: [a]}": "did you mean kernel_arguments?",
		butaneHead + "sytemd: {}":                        "did you mean systemd?",
		strings.Replace(butaneHead, "4.16", "4.12", 1) + "systemd: {units: [{name: a.service, contents_local: unit}]}": "use a later version of the variant openshift",
		file("path: a"):                              "a.bu:6: Butane a: storage.files.0.path: path not absolute",
		file("path: /a, contents: hunter2"):          "a.bu:6: Butane a: storage.files.0.contents: must be a mapping",
		file("path: /a, contents: {local: missing}"): "a.bu:6: Butane a: the repository has no files/missing",
		file("path: /a, contents: {local: ../a.bu}"): "leads out of the files folder",
		"variant: fcos\nversion: 1.5.0\n":            "use openshift",
		"variant: openshift\nversion: 9.0.0\n":       "9.0.0",
	} {
		_, problems := butaneObject().Compile(butaneTree(config))
		if got := problems.Error(); !strings.Contains(got, want) || strings.Contains(got, "hunter2") {
			t.Errorf("%s\n got: %s\nwant: %s", config, got, want)
		}
	}
}

func TestABrokenUnitLineIsNamedWithItsFix(t *testing.T) {
	const (
		unit  = butaneHead + "systemd:\n  units:\n  - name: a.service\n"
		block = "contents: |\n        [Service]\n        ExecStart=/bin/a\n        hunter2\n"
		cause = `: this is not Key=value; end the line above with \ to continue it`
	)
	for config, want := range map[string]string{
		unit + "    " + block:                                          "a.bu:10: Butane a: systemd.units.0.contents: line 3 of a.service",
		unit + "    enabled: maybe\n\n    " + block:                    "a.bu:12: Butane a: systemd.units.0.contents: line 3 of a.service",
		unit + "    dropins:\n    - name: b.conf\n      " + block:      "a.bu:12: Butane a: systemd.units.0.dropins.0.contents: line 3 of a.service.d/b.conf",
		unit + "    contents_local: unit\n":                            "files/unit:2: Butane a: systemd.units.0.contents_local: line 2 of a.service",
		unit + "    dropins: [{name: b.conf, contents_local: unit}]\n": "files/unit:2: Butane a: systemd.units.0.dropins.0.contents_local: line 2 of a.service.d/b.conf",
	} {
		tree := butaneTree(config)
		tree["files/unit"].Data = []byte("[Unit]\nhunter2\n")
		_, problems := butaneObject().Compile(tree)
		if got := problems.Error(); !strings.Contains(got, want+cause) || strings.Contains(got, "hunter2") || strings.Contains(got, "unexpected") {
			t.Errorf("%s\n got: %s\nwant: %s", config, got, want+cause)
		}
	}
}

// The message for a version that is too new names one that works.
func TestTheNewestButaneIsTheNewest(t *testing.T) {
	version := semver.New(newestButane)
	for _, works := range []bool{true, false} {
		config := "variant: openshift\nversion: " + version.String() + "\nmetadata: {name: a, labels: {machineconfiguration.openshift.io/role: worker}}"
		object := Butane{Spec: ButaneSpec{From: "a.bu"}}
		if _, problems := object.Compile(fstest.MapFS{"a.bu": {Data: []byte(config)}}); (len(problems) == 0) != works {
			t.Errorf("version %s: got %v", version, problems)
		}
		version.BumpMinor()
	}
}
