package profile

import (
	"cmp"
	"fmt"
	"path"
	"strings"
	"unicode/utf8"

	ign "github.com/coreos/ignition/v2/config/v3_4/types"
)

func (c *compiler) addUnits() {
	for name, spec := range sorted(c.Units) {
		field := "spec.units." + name
		c.oneOf(field, path.Ext(name),
			".service", ".socket", ".timer", ".path", ".target", ".mount", ".automount", ".swap", ".slice", ".scope", ".device")
		if !madeOf(name, `:_.-@\`) {
			c.refuse(field, fmt.Sprintf("%q is not a unit's name", name), "escape it as systemd-escape does")
		}
		next := ign.Unit{Name: name, Enabled: spec.Enabled, Mask: spec.Mask}
		if spec.Source != (Source{}) {
			next.Contents = c.unitText(field, spec.Source)
		}
		for dropin, source := range sorted(spec.Dropins) {
			field := field + ".dropins." + dropin
			if c.word(field, dropin, "_.-@+:"); !strings.HasSuffix(dropin, ".conf") {
				c.refuse(field, "systemd reads only drop-ins that end in .conf", "name it "+dropin+".conf")
			}
			next.Dropins = append(next.Dropins, ign.Dropin{Name: dropin, Contents: c.unitText(field, source)})
		}
		c.install(field, next)
	}
}

// unitText refuses what Ignition, which keeps units as JSON strings, would silently change.
func (c *compiler) unitText(field string, source Source) *string {
	data, _ := c.contents(field, source)
	if !utf8.Valid(data) {
		c.refuse(field, "the text is not UTF-8", "save it as UTF-8")
	}
	return new(string(data))
}

// install adds a unit. Under spec.units, a user may add drop-ins to a generated one, and disable or mask it.
func (c *compiler) install(field string, next ign.Unit) {
	if len(next.Name) > maxNameLength {
		c.refuse(field, fmt.Sprintf("a unit's name would have %d bytes, and the most is %d", len(next.Name), maxNameLength), "shorten the name")
	}
	if earlier, found := c.units[next.Name]; found {
		if earlier.Contents != nil && next.Contents != nil {
			c.refuse(field, "the unit "+next.Name+" is also written by "+earlier.field, "keep one of them, or adjust it with a drop-in")
		}
		next.Contents, next.Enabled = cmp.Or(earlier.Contents, next.Contents), cmp.Or(earlier.Enabled, next.Enabled)
		next.Mask, next.Dropins = earlier.Mask, append(earlier.Dropins, next.Dropins...)
	}
	c.units[next.Name] = unit{next, field}
}

// enable installs a generated unit that the target wants at boot.
func (c *compiler) enable(field, name, target string, lines ...string) {
	c.install(field, ign.Unit{Name: name, Enabled: new(true), Contents: new(text(append(lines, "[Install]", "WantedBy="+target)...))})
}

// traceUnit leads from the fields of a compiled unit to the texts that its author wrote, which a generated unit has none of.
func (c *compiler) traceUnit(compiled string, u unit) {
	c.trace(compiled, origin{field: u.field})
	spec := c.Units[u.Name]
	if spec.Source != (Source{}) {
		c.trace(compiled+".contents", originOf(u.field, spec.Source, "."))
	}
	for i, dropin := range u.Dropins {
		c.trace(item(compiled+".dropins", i), originOf(u.field+".dropins."+dropin.Name, spec.Dropins[dropin.Name], "."))
	}
}
