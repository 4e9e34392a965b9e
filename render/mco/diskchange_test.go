package mco_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	operatorv1 "github.com/openshift/api/operator/v1"
	"sigs.k8s.io/yaml"

	"nodeperch.dev/perch/render/mco"
	"nodeperch.dev/perch/render/release"
)

func TestCompareDisks(t *testing.T) {
	parse := func(text string) (config mco.NodeConfig) {
		data, err := yaml.YAMLToJSON([]byte(text))
		if err == nil {
			err = json.Unmarshal(data, &config.Ignition)
		}
		if err != nil {
			t.Fatal(err)
		}
		return config
	}
	units := func(list string) string { return "systemd: {units: [" + list + "]}" }
	file := func(path, source string) string {
		return fmt.Sprintf("storage: {files: [{path: %s, contents: {source: %q}}]}\n", path, source)
	}
	for name, test := range map[string]struct{ from, to, want string }{
		"a mask on a unit that is no longer listed": {units("{name: a.service, mask: true}"), "{}", "removes a.service; units [a.service]"},
		"a mask on a unit that stays listed":        {units("{name: a.service, mask: true}"), units("{name: a.service}"), "leaves a.service; units [a.service]"},
		"contents of a unit that stays listed":      {units("{name: a.service, contents: x}"), units("{name: a.service, enabled: true}"), "leaves a.service; units [a.service]"},
		"mask: false":                               {units("{name: a.service, mask: true}"), units("{name: a.service, mask: false}"), "removes a.service; units [a.service]"},
		"a drop-in":                                 {units("{name: a.service, dropins: [{name: b.conf, contents: x}]}"), units("{name: a.service}"), "removes a.service.d/b.conf; units [a.service]"},
		"only enabled":                              {"{}", units("{name: a.service, enabled: true}"), "units [a.service]"},
		"a unit as a file":                          {"{}", file(mco.UnitDir+"a.timer", "data:,x"), "writes a.timer; units [a.timer]"},
		"another encoding":                          {file("/etc/a", "data:,x"), file("/etc/a", "data:;base64,eA=="), ""},
		"a reload":                                  {"{}", file("/etc/containers/policy.json", "data:,x"), "writes /etc/containers/policy.json; services [crio.service]; pulls"},
	} {
		change, err := mco.CompareDisks(parse(test.from), parse(test.to), mco.DisruptionPolicy(release.Newest(), operatorv1.NodeDisruptionPolicyConfig{}))
		if got := describeDiskChange(change); err != nil || got != test.want {
			t.Errorf("%s: got %q, %v, want %q", name, got, err, test.want)
		}
	}
}

func describeDiskChange(change mco.DiskChange) string {
	var parts []string
	for _, file := range change.Files {
		verb := "writes "
		if file.Stale {
			verb = "leaves "
		} else if file.After == nil {
			verb = "removes "
		}
		parts = append(parts, verb+strings.TrimPrefix(file.Path, mco.UnitDir))
	}
	if len(change.Units) > 0 {
		parts = append(parts, fmt.Sprint("units ", change.UnitNames()))
	}
	if len(change.Services) > 0 {
		parts = append(parts, fmt.Sprint("services ", change.Services))
	}
	if change.AffectsPulls() {
		parts = append(parts, "pulls")
	}
	return strings.Join(parts, "; ")
}
