package plan_test

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"testing"

	configv1 "github.com/openshift/api/config/v1"
	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	operatorv1 "github.com/openshift/api/operator/v1"

	"nodeperch.dev/perch/render"
	"nodeperch.dev/perch/render/mco"
	"nodeperch.dev/perch/render/plan"
)

func TestRefusals(t *testing.T) {
	file := func(name, path, rest string) render.Object {
		return withStorage(name, `files: [{path: `+path+`, contents: {source: "data:,`+name+`"}, `+rest+`}]`)
	}
	stream := func(name string) render.Object {
		return fromYAML[mcfgv1.MachineConfigPool](`{metadata: {name: worker}, spec: {osImageStream: {name: %s}}}`, name)
	}
	runc := fromYAML[mcfgv1.ContainerRuntimeConfig](`{metadata: {name: runc}, spec: {containerRuntimeConfig: {defaultRuntime: runc},
		machineConfigPoolSelector: {matchLabels: {pools.operator.machineconfiguration.openshift.io/worker: ""}}}}`)
	crun := withStorage("99-z", `files: [{path: /etc/crio/crio.conf.d/99-z, contents: {source: "data:,%5Bcrio.runtime%5D%0Adefault_runtime='crun'"}}]`)
	image := workerConfig("50-image", `osImageURL: example.com/os`)
	hashed := func(name string) render.Object {
		return withStorage(name, fmt.Sprintf(`files: [{path: /etc/a, contents: {source: "data:,%s", verification: {hash: sha256-%x}}}]`, name, sha256.Sum256([]byte(name))))
	}
	modeOnly := withStorage("60-b", `files: [{path: /etc/a, mode: 0600}]`)
	unit := workerConfig("60-b", `config: {ignition: {version: 3.4.0}, systemd: {units: [{name: a.service, contents: "[Unit]"}]}}`)

	for name, test := range map[string]struct {
		from, to render.Set
		refusal  string
	}{
		"under /usr":            {to: setOf(file("a", "/usr/bin/a", "")), refusal: "MachineConfig a: spec.config.storage.files.0.path: /usr/bin/a: /usr is read-only"},
		"under /lib":            {to: setOf(file("a", "/lib/udev/a", "")), refusal: "/lib is read-only"},
		"under /usr/local":      {to: setOf(file("a", "/usr/local/bin/a", ""), file("b", "/library/a", ""))},
		"under /usr, and live":  {from: setOf(file("a", "/usr/bin/a", "")), to: setOf(file("b", "/usr/bin/a", ""))},
		"another's hash":        {to: setOf(hashed("a"), file("b", "/etc/a", "")), refusal: "MachineConfig b: spec.config.storage.files.0: /etc/a keeps the verification hash"},
		"a hash each":           {to: setOf(hashed("a"), hashed("b"))},
		"another's hash, live":  {from: setOf(hashed("a"), file("b", "/etc/a", "")), to: setOf(hashed("a"), file("b", "/etc/a", ""), file("c", "/etc/c", ""))},
		"no contents":           {to: setOf(modeOnly), refusal: "MachineConfig 60-b: spec.config.storage.files.0: irreconcilable for pool worker: no config gives"},
		"contents of another":   {to: setOf(file("50-a", "/etc/a", ""), modeOnly)},
		"none, not overwritten": {to: setOf(withStorage("a", `files: [{path: /etc/a, overwrite: false}]`))},
		"runc on RHEL 10":       {to: setOf(stream("rhel-10"), runc), refusal: "ContainerRuntimeConfig runc: spec: pool worker runs rhel-10, which has no runc"},
		"runc on RHEL 9":        {to: setOf(runc)},
		"runc that loses":       {to: setOf(stream("rhel-10"), runc, crun)},
		"unknown stream":        {to: setOf(stream("rhel-11")), refusal: `no OS image stream "rhel-11"`},
		"stream and image":      {to: setOf(stream("rhel-9"), image), refusal: "MachineConfig 50-image: spec.osImageURL: pool worker names an OS image stream"},
		"file and unit":         {to: setOf(file("50-a", "/etc/systemd/system/a.service", ""), unit), refusal: "MachineConfig 50-a: spec.config.storage.files.0: once merged"},
		"owner by ID and name":  {to: setOf(file("a", "/etc/a", "user: {id: 1}"), file("b", "/etc/a", "user: {name: b}")), refusal: "MachineConfig b: spec.config.storage.files.0: once merged"},
		"disks, overridden":     {to: setOf(withStorage("a", `disks: [{device: /dev/sdb}]`))},
		"RAID, not overridden":  {to: setOf(withStorage("a", `raid: [{name: a, level: raid1, devices: [/dev/sdb]}]`)), refusal: "cannot change storage.raid"},
	} {
		t.Run(name, func(t *testing.T) {
			c := smallCluster()
			c.FeatureGate = fromYAML[configv1.FeatureGate](`status: {featureGates: [{enabled: [{name: OSStreams}]}]}`)
			c.ImageStream = fromYAML[mcfgv1.OSImageStream](`status: {defaultStream: rhel-9, availableStreams: [{name: rhel-9, osImage: nine}, {name: rhel-10, osImage: ten}]}`)
			c.MachineConfiguration = fromYAML[operatorv1.MachineConfiguration](`spec: {irreconcilableValidationOverrides: {storage: [Disks]}}`)
			_, err := plan.Between(c, test.from, c.Resolve(test.to))
			if (err != nil) != (test.refusal != "") || !strings.Contains(fmt.Sprint(err), test.refusal) {
				t.Errorf("refusal %v, want %q", err, test.refusal)
			}
		})
	}
}

func TestWithoutAClusterDoubtfulFilesAreWarnedOf(t *testing.T) {
	c := &mco.Cluster{}
	c.AssumePools([]string{"infra"})
	notes, err := plan.Check(c, setOf(withStorage("a", `files: [{path: /usr/bin/a, contents: {source: "data:,"}}, {path: /etc/b}]`)))
	if err != nil || len(notes) != 2 || !strings.Contains(notes[0].Cause, "/usr is read-only") || !strings.Contains(notes[1].Cause, "contents of /etc/b") {
		t.Errorf("got %q, %v", notes, err)
	}
}
