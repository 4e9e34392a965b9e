package simulator

import (
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
)

// The values of a unit's ActiveState.
const (
	unitActive   = "active"
	unitInactive = "inactive"
	unitFailed   = "failed"
)

// systemctl reads a unit's files at each use, so it never needs a daemon-reload.
func (m *simulatedMachine) systemctl(args []string) (output string, err error) {
	words := slices.DeleteFunc(slices.Clone(args), func(arg string) bool { return strings.HasPrefix(arg, "-") })
	if len(words) == 0 {
		return "", notSimulated("systemctl", args)
	}
	verb, units := words[0], words[1:]
	switch verb {
	case "daemon-reload":
		return "", nil
	case "reboot":
		m.down = true
		return "", nil
	case "enable":
		return m.disk.enable(units)
	case "disable":
		return "", m.disk.disable(units)
	case "is-active":
		for _, unit := range units {
			output += m.activeState(unit) + "\n"
		}
		return output, exitUnless(slices.Contains(strings.Fields(output), unitActive))
	case "show":
		return m.show(args)
	case "list-units":
		for _, unit := range slices.Sorted(maps.Keys(m.units)) {
			output += fmt.Sprintln(unit, m.loadState(unit), m.units[unit])
		}
		return output, nil
	}
	for _, unit := range units {
		if path.Ext(unit) == "" {
			unit += ".service"
		}
		text, errUnit := m.unitVerb(verb, unit)
		if m.units[unit] == unitFailed && slices.Contains(args, "--no-block") {
			continue // The caller does not wait to learn how the job ends.
		}
		output, err = output+text, errors.Join(err, errUnit)
	}
	return output, err
}

func (m *simulatedMachine) unitVerb(verb, unit string) (string, error) {
	state := m.activeState(unit)
	switch verb {
	case "is-enabled":
		file := m.disk.unitFileState(unit)
		return file + "\n", exitUnless(file == unitEnabled || file == unitStatic)
	case "preset":
		if slices.Contains(presetUnits(), unit) {
			return m.disk.enable([]string{unit})
		}
		return "", m.disk.disable([]string{unit})
	case "start", "restart":
		if verb == "restart" || state != unitActive {
			return m.start(unit)
		}
	case "reload":
		return m.reload(unit)
	case "stop":
		if state == unitActive {
			delete(m.units, unit)
		}
	case "reset-failed":
		if state == unitFailed {
			delete(m.units, unit)
		}
	default:
		return "", notSimulated("systemctl", []string{verb, unit})
	}
	return "", nil
}

// show prints the properties that --property names, for the unit that the last argument names.
func (m *simulatedMachine) show(args []string) (output string, err error) {
	unit := args[len(args)-1]
	pulledBy := map[string][]string{}
	for _, link := range m.disk.enablementLinks()[unit] {
		folder := path.Base(path.Dir(link))
		pulledBy[path.Ext(folder)] = append(pulledBy[path.Ext(folder)], strings.TrimSuffix(folder, path.Ext(folder)))
	}
	properties := map[string]string{
		"LoadState": m.loadState(unit), "ActiveState": m.activeState(unit), "UnitFileState": strings.TrimPrefix(m.disk.unitFileState(unit), unitNotFound),
		"WantedBy": strings.Join(pulledBy[".wants"], " "), "RequiredBy": strings.Join(pulledBy[".requires"], " "),
	}
	for _, arg := range args {
		if names, ok := strings.CutPrefix(arg, "--property="); ok {
			for name := range strings.SplitSeq(names, ",") {
				value, known := properties[name]
				if !known {
					return "", notSimulated("systemctl", args)
				}
				output += name + "=" + value + "\n"
			}
		}
	}
	return output, nil
}

func exitUnless(succeeds bool) error {
	if succeeds {
		return nil
	}
	return errExit
}

func (m *simulatedMachine) activeState(unit string) string {
	if state, started := m.units[unit]; started {
		return state
	}
	return unitInactive
}

func (m *simulatedMachine) loadState(unit string) string {
	if state := m.disk.unitFileState(unit); state == unitNotFound || state == unitMasked {
		return state
	}
	return "loaded"
}

// start leaves a unit active or failed. A unit that succeeds stays active, as with RemainAfterExit.
func (m *simulatedMachine) start(unit string) (string, error) {
	switch m.loadState(unit) {
	case unitNotFound:
		return fmt.Sprintf("Failed to restart %[1]s: Unit %[1]s not found.\n", unit), errExit
	case unitMasked:
		return fmt.Sprintf("Failed to restart %[1]s: Unit %[1]s is masked.\n", unit), errExit
	}
	settings := m.disk.settings(unit)
	output, err := m.runJob(unit, slices.Concat(settings["ExecStartPre"], settings["ExecStart"]))
	if m.units[unit] = unitActive; err != nil {
		m.units[unit] = unitFailed
	}
	return output, err
}

// reload leaves the unit running, even if it fails.
func (m *simulatedMachine) reload(unit string) (string, error) {
	if m.units[unit] != unitActive {
		return unit + " is not active, cannot reload.\n", errExit
	}
	return m.runJob(unit, m.disk.settings(unit)["ExecReload"])
}

func (m *simulatedMachine) runJob(unit string, commands []string) (string, error) {
	for _, command := range commands {
		if !m.execute(command) {
			return fmt.Sprintf("Job for %[1]s failed because the control process exited with error code.\n"+
				"See \"systemctl status %[1]s\" and \"journalctl -xeu %[1]s\" for details.\n", unit), errExit
		}
	}
	return "", nil
}
