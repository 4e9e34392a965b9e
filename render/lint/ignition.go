package lint

import (
	"reflect"
	"strings"

	ign22 "github.com/coreos/ignition/config/v2_2/types"
	ign30 "github.com/coreos/ignition/v2/config/v3_0/types"
	ign31 "github.com/coreos/ignition/v2/config/v3_1/types"
	ign32 "github.com/coreos/ignition/v2/config/v3_2/types"
	ign33 "github.com/coreos/ignition/v2/config/v3_3/types"
	ign34 "github.com/coreos/ignition/v2/config/v3_4/types"
	ign "github.com/coreos/ignition/v2/config/v3_5/types"
	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"nodeperch.dev/perch/render/fields"
	"nodeperch.dev/perch/render/mco"
)

const (
	ignitionField = "spec.config"
	filesField    = ignitionField + ".storage.files"
	unitsField    = ignitionField + ".systemd.units"
)

func versionOf(config map[string]any) string {
	version, _, _ := unstructured.NestedString(config, "ignition", "version")
	return version
}

func isSpec2(config map[string]any) bool { return strings.HasPrefix(versionOf(config), "2.") }

func ignitionType(version string) reflect.Type {
	switch version {
	case "3.0.0":
		return reflect.TypeFor[ign30.Config]()
	case "3.1.0":
		return reflect.TypeFor[ign31.Config]()
	case "3.2.0":
		return reflect.TypeFor[ign32.Config]()
	case "3.3.0":
		return reflect.TypeFor[ign33.Config]()
	case "3.4.0":
		return reflect.TypeFor[ign34.Config]()
	}
	if strings.HasPrefix(version, "2.") {
		return reflect.TypeFor[ign22.Config]() // It has every key of 2.0 and 2.1.
	}
	return reflect.TypeFor[ign.Config]()
}

func checkIgnitionShape(r *Report, config map[string]any) {
	onUnknownKey := func(field string, value any) (keep bool, fix string) {
		switch inner := strings.TrimPrefix(field, ignitionField+"."); {
		case strings.HasSuffix(field, ".filesystem") && value == "root":
			return true, "" // A leftover from spec 2 that says what spec 3 does anyway.
		case fields.Has(reflect.TypeFor[ign.Config](), inner) && inner != "kernelArguments":
			return false, "Ignition " + versionOf(config) + " does not have it yet: raise ignition.version"
		}
		return false, ""
	}
	shape{report: r, levels: around(r), anyCase: true, onUnknownKey: onUnknownKey}.check(config, ignitionType(versionOf(config)), ignitionField)
}

// payload is what lands on a node, in a form that every spec version fits, and in the order it was written.
type payload struct {
	Storage struct {
		Files []struct {
			Path     string       `json:"path"`
			Contents ign.Resource `json:"contents"`
		} `json:"files"`
	} `json:"storage"`
	Systemd struct {
		Units []ign.Unit `json:"units"`
	} `json:"systemd"`
}

func (c *Checker) checkIgnition(r *Report, object *mcfgv1.MachineConfig, config map[string]any) {
	var written payload
	decode(r, config, &written)
	for i, file := range written.Storage.Files {
		if file.Contents.Source == nil && isSpec2(config) {
			file.Contents.Source = new("") // As the MCO converts it.
		}
		c.checkContents(r, index(filesField, i)+".contents", file.Path, file.Contents)
	}
	_, problems := new(mco.Merger).Validate(object)
	for i, unit := range written.Systemd.Units {
		checkUnit(r, index(unitsField, i), unit, len(problems) > 0)
	}
	if included, _, _ := unstructured.NestedFieldNoCopy(config, "ignition", "config"); !isBlank(included) {
		r.warn(ignitionField+".ignition.config", "only new machines follow it, and running nodes never do", "put its contents in a MachineConfig")
	}
	if len(problems) > 0 {
		problems = pinpoint(problems, config)
	}
	for _, problem := range problems {
		relay(r, problem)
	}
}
