package content

import (
	"cmp"
	"encoding/json"
	"strconv"
	"strings"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"

	"nodeperch.dev/perch/render"
	"nodeperch.dev/perch/render/mco"
)

// place is a field of an object. The zero place stands for what comes with the OS.
type place struct {
	object render.Object
	// Either file or unit names the Ignition entry that has the field, if one does. A unit may go with one of its drop-ins.
	file, unit, dropIn string
	// key is the field's name in that entry, or else its whole path.
	key string
}

func (p place) with(key string) place {
	p.key = key
	return p
}

// isWritten reports whether a person wrote the place, and not the OS or the MCO.
func (p place) isWritten() bool {
	config, isConfig := p.object.(*mcfgv1.MachineConfig)
	return p.object != nil && (!isConfig || !mco.IsGenerated(config))
}

// entryFields maps the files, units and drop-ins of a config to their fields. It counts entries as they were written, because
// converting Ignition 2 reorders them.
func entryFields(config *mcfgv1.MachineConfig) map[place]string {
	type entry struct {
		Path, Name string
		Dropins    []struct{ Name string }
	}
	var written struct {
		Storage struct{ Files []entry }
		Systemd struct{ Units []entry }
	}
	_ = json.Unmarshal(config.Spec.Config.Raw, &written) // The config has been parsed before.
	fields := map[place]string{}
	for i, file := range written.Storage.Files {
		fields[place{file: file.Path}] = render.FileField(i)
	}
	for i, unit := range written.Systemd.Units {
		fields[place{unit: unit.Name}] = render.UnitField(i)
		for j, dropIn := range unit.Dropins {
			fields[place{unit: unit.Name, dropIn: dropIn.Name}] = render.UnitField(i) + ".dropins." + strconv.Itoa(j)
		}
	}
	return fields
}

// field returns the dotted path of a place in its object.
func (r *reporter) field(p place) string {
	config, isConfig := p.object.(*mcfgv1.MachineConfig)
	if !isConfig || p.file == "" && p.unit == "" {
		return p.key
	}
	if r.fields[config] == nil {
		r.fields[config] = entryFields(config)
	}
	entry := cmp.Or(r.fields[config][place{file: p.file, unit: p.unit, dropIn: p.dropIn}], render.ConfigField)
	return strings.TrimSuffix(entry+"."+p.key, ".")
}
