package content

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	ign "github.com/coreos/ignition/v2/config/v3_5/types"
	"k8s.io/utils/ptr"
)

const unitFolder = "/etc/systemd/system"

// unit is all that the pool says of one unit, whether as an Ignition unit or as files in systemd's folder.
type unit struct {
	name string
	// main is nil for a unit that is not known here, although the OS may have it.
	main    *unitFile
	dropIns map[string]*unitFile
	// settings are those of main and of each drop-in that applies, in the order in which systemd reads them.
	settings []setting
	// enabled is nil where no config says, and enabledAt is the field that does.
	enabled   *bool
	enabledAt place
	masked    bool
}

func (c *checker) readUnits() {
	c.byName = map[string]*unit{}
	for _, source := range c.Sources {
		ignition, _ := c.Merger.Parse(source.Spec.Config.Raw)
		for _, written := range ignition.Systemd.Units {
			c.unitNamed(written.Name).overlay(written, place{object: source, unit: written.Name})
		}
	}
	for _, f := range c.files {
		c.readUnitFile(f)
	}
	c.addPlatformUnits()
	c.units = slices.SortedFunc(maps.Values(c.byName), func(a, b *unit) int { return cmp.Compare(a.name, b.name) })
	c.mounts = map[string]*unit{}
	for _, u := range c.units {
		c.gatherSettings(u)
		if where := u.last("Mount", "Where").value; where != "" && u.main != nil && !u.masked {
			c.mounts[path.Clean(where)] = u
		}
	}
}

func (c *checker) unitNamed(name string) *unit {
	if c.byName[name] == nil {
		c.byName[name] = &unit{name: name, dropIns: map[string]*unitFile{}}
	}
	return c.byName[name]
}

// overlay takes the fields that a later config sets, as Ignition's merge does, and keeps where each came from.
func (u *unit) overlay(written ign.Unit, at place) {
	parse := func(name, contents string, at place) *unitFile {
		if contents == "" {
			return nil // The MCO's daemon writes no empty unit or drop-in.
		}
		return parseUnitFile(&text{name, contents, at.with("contents")})
	}
	if written.Contents != nil {
		u.main = parse(u.name, *written.Contents, at)
	}
	if written.Enabled != nil {
		u.enabled, u.enabledAt = written.Enabled, at.with("enabled")
	}
	u.masked = ptr.Deref(written.Mask, u.masked)
	for _, dropIn := range written.Dropins {
		if at.dropIn = dropIn.Name; dropIn.Contents != nil {
			u.dropIns[dropIn.Name] = parse(u.name+".d/"+dropIn.Name, *dropIn.Contents, at)
		}
	}
	maps.DeleteFunc(u.dropIns, func(_ string, f *unitFile) bool { return f == nil })
}

// readUnitFile takes a file that is a unit or a drop-in. Drop-ins for many units, as in service.d, are filed under the folder's name.
func (c *checker) readUnitFile(f *file) {
	if !strings.Contains(f.Path, "/systemd/system/") {
		return
	}
	folder, name := path.Dir(f.Path), path.Base(f.Path)
	isUnitFolder := func(folder string) bool { return folder == unitFolder || folder == "/usr/local/lib/systemd/system" }
	t, whole := f.text()
	switch owner, isDropIn := strings.CutSuffix(path.Base(folder), ".d"); {
	case !whole:
	case isUnitFolder(folder) && isUnitName(name):
		u := c.unitNamed(name)
		// An empty file masks a unit.
		u.main, u.masked = cmp.Or(u.main, parseUnitFile(t)), u.masked || t.data == ""
	case isUnitFolder(path.Dir(folder)) && isDropIn && path.Ext(name) == ".conf":
		c.unitNamed(owner).dropIns[name] = parseUnitFile(t)
	}
}

// gatherSettings lays the drop-ins over a unit. Of two with one name, that in the more specific folder counts.
func (c *checker) gatherSettings(u *unit) {
	owners := []string{u.kind()}
	for i, character := range u.name {
		if character == '-' {
			owners = append(owners, u.name[:i+1]+"."+u.kind())
		}
	}
	if template := c.byName[templateOf(u.name)]; template != nil {
		owners, u.main = append(owners, template.name), cmp.Or(u.main, template.main)
	}
	dropIns := map[string]*unitFile{}
	for _, owner := range append(owners, u.name) {
		if other := c.byName[owner]; other != nil {
			maps.Copy(dropIns, other.dropIns)
		}
	}
	if u.main != nil {
		u.settings = slices.Clip(u.main.settings)
	}
	for _, name := range slices.Sorted(maps.Keys(dropIns)) {
		u.settings = append(u.settings, dropIns[name].settings...)
	}
}

// kind is the unit's type, such as service.
func (u *unit) kind() string { return u.name[strings.LastIndexByte(u.name, '.')+1:] }

// section is the name of the section that has the settings of the unit's type, such as Service.
func (u *unit) section() string {
	if u.kind() == "" {
		return ""
	}
	return strings.ToUpper(u.kind()[:1]) + u.kind()[1:]
}

func (u *unit) isEnabled() bool { return ptr.Deref(u.enabled, false) }

// last returns the setting that counts for a key with one value, or an empty one.
func (u *unit) last(section, key string) setting {
	for _, s := range slices.Backward(u.settings) {
		if s.section == section && s.key == key {
			return s
		}
	}
	return setting{}
}

// list returns the settings of a key that add up, after the last empty one, which resets the list.
func (u *unit) list(section, key string) (list []setting) {
	for _, s := range u.settings {
		// A dependency cannot be reset.
		if s.section == section && s.key == key && s.value == "" && section != "Unit" {
			list = nil
		} else if s.section == section && s.key == key {
			list = append(list, s)
		}
	}
	return list
}

// files returns the unit's own file, if known, and its own drop-ins.
func (u *unit) files() (files []*unitFile) {
	if u.main != nil && (u.main.name == u.name || path.Base(u.main.name) == u.name) {
		files = append(files, u.main)
	}
	for _, name := range slices.Sorted(maps.Keys(u.dropIns)) {
		files = append(files, u.dropIns[name])
	}
	return files
}

// places returns where the unit is written, for a mistake that its files make together.
func (u *unit) places() (places []place) {
	for _, f := range u.files() {
		places = append(places, f.at)
	}
	return append(places, u.enabledAt)
}

// isNamedByUnit reports whether a unit reads or runs a file, which is then not meant for the program that reads its folder.
func (c *checker) isNamedByUnit(name string) bool {
	return slices.ContainsFunc(c.units, func(u *unit) bool { return u.names(name) })
}

func (u *unit) names(name string) bool {
	return slices.ContainsFunc(u.settings, func(s setting) bool { return strings.Contains(s.value, name) })
}
