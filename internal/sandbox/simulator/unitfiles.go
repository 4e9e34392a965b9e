package simulator

import (
	"errors"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"
)

// The folders in which systemd looks for a unit's file, in this order.
const (
	unitDir        = "/etc/systemd/system/"
	shippedUnitDir = "/usr/lib/systemd/system/"
)

// The states of a unit's file, as `systemctl is-enabled` prints them.
const (
	unitEnabled  = "enabled"
	unitDisabled = "disabled"
	unitStatic   = "static"
	unitMasked   = "masked"
	unitNotFound = "not-found"
)

// errExit is the error of a simulated program that has failed. The program's output says why.
var errExit = errors.New("exit status 1")

// unitFile returns the path of a unit's own file or of its template, or "" if it has neither.
func (d disk) unitFile(unit string) string {
	names := []string{unit}
	if stem, _, isInstance := strings.Cut(unit, "@"); isInstance {
		names = append(names, stem+"@"+path.Ext(unit))
	}
	for _, name := range names {
		for _, dir := range []string{unitDir, shippedUnitDir} {
			if d.has(dir + name) {
				return dir + name
			}
		}
	}
	return ""
}

// settings returns the values that a unit's file and drop-ins give each key, in whichever section.
func (d disk) settings(unit string) map[string][]string {
	names := []string{d.unitFile(unit)}
	for _, dropIn := range d.list(unitDir + unit + ".d") {
		names = append(names, unitDir+unit+".d/"+dropIn)
	}
	settings := map[string][]string{}
	for _, name := range names {
		text, _ := d.read(name) // systemd too passes over what it cannot read.
		for line := range strings.Lines(string(text)) {
			key, value, _ := strings.Cut(line, "=")
			if key, value = strings.TrimSpace(key), strings.TrimSpace(value); value == "" {
				delete(settings, key)
			} else {
				settings[key] = append(settings[key], value)
			}
		}
	}
	return settings
}

// installFolders returns the folders in which a unit asks for a link, such as multi-user.target.wants.
func (d disk) installFolders(unit string) (folders []string) {
	settings := d.settings(unit)
	for _, kind := range [][2]string{{"WantedBy", ".wants"}, {"RequiredBy", ".requires"}} {
		for target := range strings.FieldsSeq(strings.Join(settings[kind[0]], " ")) {
			folders = append(folders, target+kind[1])
		}
	}
	return folders
}

// enablementLinks returns the paths of the links that enable units, by unit.
func (d disk) enablementLinks() map[string][]string {
	links := map[string][]string{}
	for _, folder := range d.list(unitDir) {
		if ext := path.Ext(folder); ext == ".wants" || ext == ".requires" {
			for _, unit := range d.list(unitDir + folder) {
				links[unit] = append(links[unit], unitDir+folder+"/"+unit)
			}
		}
	}
	return links
}

func (d disk) unitFileState(unit string) string {
	switch file := d.unitFile(unit); {
	case file == "":
		return unitNotFound
	case d.linkAt(file) == os.DevNull:
		return unitMasked
	case len(d.enablementLinks()[unit]) > 0:
		return unitEnabled
	case len(d.installFolders(unit)) == 0:
		return unitStatic
	}
	return unitDisabled
}

// enable does what `systemctl enable` does, and returns what it prints. A unit that is missing or masked stops it before
// the first link. A target with an invalid name fails it too, and so does an alias that is taken, but all the other
// links are made. An alias that is free gets no link here.
func (d disk) enable(units []string) (output string, err error) {
	for _, unit := range units {
		switch d.unitFileState(unit) {
		case unitNotFound:
			return fmt.Sprintf("Failed to enable unit, unit %s does not exist.\n", unit), errExit
		case unitMasked:
			return fmt.Sprintf("Failed to enable unit, unit %s is masked.\n", unitDir+unit), errExit
		}
	}
	for _, unit := range units {
		for _, alias := range d.settings(unit)["Alias"] {
			if owner := d.linkAt(unitDir + alias); owner != "" && owner != d.unitFile(unit) {
				output, err = output+fmt.Sprintf("Failed to enable unit, file %q already exists and is a symlink to %q.\n", unitDir+alias, owner), errExit
			}
		}
		for _, folder := range d.installFolders(unit) {
			link, file := unitDir+folder+"/"+unit, d.unitFile(unit)
			if target := strings.TrimSuffix(folder, path.Ext(folder)); !isUnitName(target) {
				output, err = output+fmt.Sprintf("Failed to enable unit, %q is not a valid unit name.\n", target), errExit
			} else if d.linkAt(link) != file {
				if err := d.link(link, file); err != nil {
					return output, err
				}
				output += fmt.Sprintf("Created symlink %s → %s.\n", link, file)
			}
		}
	}
	return output, err
}

// disable removes the links that enable units. As systemctl does, it passes over a masked unit.
func (d disk) disable(units []string) (err error) {
	links := d.enablementLinks()
	for _, unit := range units {
		if d.linkAt(unitDir+unit) != os.DevNull {
			for _, link := range links[unit] {
				err = errors.Join(err, d.remove(link))
			}
		}
	}
	return err
}

func isUnitName(name string) bool {
	return slices.Contains(strings.Fields(".service .socket .device .mount .automount .swap .target .path .timer .slice .scope"), path.Ext(name))
}
