package mco

import (
	"slices"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
)

// Provider names the source that supplies the contents of a file or unit. The sources must be in merge order.
func (m *Merger) Provider(name string, sources []*mcfgv1.MachineConfig) string {
	for _, source := range slices.Backward(sources) {
		if slices.Contains(m.WrittenNames(source), name) {
			return source.Name
		}
	}
	return ""
}

// WrittenNames names the files, units and drop-ins whose contents a config gives.
func (m *Merger) WrittenNames(config *mcfgv1.MachineConfig) []string {
	ignition, _ := m.Parse(config.Spec.Config.Raw)
	var names []string
	for _, file := range ignition.Storage.Files {
		if file.Contents.Source != nil {
			names = append(names, file.Path)
		}
	}
	for _, unit := range ignition.Systemd.Units {
		if unit.Contents != nil {
			names = append(names, unit.Name)
		}
		for _, dropin := range unit.Dropins {
			if dropin.Contents != nil {
				names = append(names, unit.Name+".d/"+dropin.Name)
			}
		}
	}
	return names
}
