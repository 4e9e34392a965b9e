package content

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"nodeperch.dev/perch/render"
)

// The MCO's daemon runs systemctl enable after it has written the files, and does not take those back if that fails.
const notEnabled = ", so systemctl cannot enable the unit, and the MCO leaves the change half written"

func (c *checker) checkEnabling(u *unit) {
	enabledAt := spot{place: u.enabledAt, name: u.name}
	switch {
	case u.isEnabled() && u.masked:
		c.refuse(unitInstallCheck, enabledAt, "the unit is masked"+notEnabled, "set enabled: false beside mask: true")
	case u.masked:
	case u.isEnabled() && u.main == nil && !c.exists(u.name):
		c.warn(unitMissingCheck, enabledAt, "neither the pool nor CoreOS is known to have this unit; the MCO then skips it in silence, or degrades the node in older releases",
			c.suggestUnit(u.name, "give its contents"))
	case u.main != nil && u.main.at.isWritten():
		c.checkTriggered(u)
		// Of the platform's units, only the kubelet is enabled by the MCO on every cluster.
		if u.isEnabled() && (u.enabledAt.isWritten() || u.name == "kubelet.service") {
			c.checkInstall(u)
		}
	}
}

// triggered returns the unit that a timer, a path, a socket or an automount starts, or "".
func (u *unit) triggered() string {
	stem := strings.TrimSuffix(u.name, path.Ext(u.name))
	switch u.kind() {
	case "timer", "path":
		return cmp.Or(u.last(u.section(), "Unit").value, stem+".service")
	case "socket":
		if isTrue(u.last("Socket", "Accept").value) {
			return stem + "@.service"
		}
		return cmp.Or(u.last("Socket", "Service").value, stem+".service")
	case "automount":
		return stem + ".mount"
	}
	return ""
}

func (c *checker) checkTriggered(u *unit) {
	if name := u.triggered(); isUnitName(name) && !c.exists(name) {
		c.warn(unitMissingCheck, u.main.spot(0, name), "it starts "+name+", which neither the pool nor CoreOS is known to have", c.suggestUnit(name, "add that unit"))
	}
}

func (c *checker) checkInstall(u *unit) {
	wanting := slices.Concat(u.list("Install", "WantedBy"), u.list("Install", "RequiredBy"), u.list("Install", "UpheldBy"))
	others := slices.Concat(u.list("Install", "Alias"), u.list("Install", "Also"))
	if len(wanting)+len(others) == 0 {
		// A timer's service is often marked as enabled, to no harm.
		if !slices.ContainsFunc(c.units, func(other *unit) bool { return other.triggered() == u.name }) {
			c.warn(unitInstallCheck, spot{place: u.enabledAt, name: u.name}, "enabling does nothing for a unit without WantedBy= in an [Install] section",
				"add one, with WantedBy=multi-user.target for instance", u.main.at)
		}
		return
	}
	needsInstance := isTemplate(u.name) && u.last("Install", "DefaultInstance").value == ""
	for _, s := range slices.Concat(wanting, others) {
		for _, name := range s.unitNames() {
			c.checkInstallName(u, s, name, needsInstance)
		}
	}
}

func (c *checker) checkInstallName(u *unit, s setting, name string, needsInstance bool) {
	switch {
	case s.key == "Alias" && strings.Contains(name, "/"): // That is an old way to write WantedBy=.
	case !isUnitName(name):
		c.refuse(unitInstallCheck, s.wordSpot(name), s.key+"= has a word that is not the name of a unit"+notEnabled, unitNameFix, u.enabledAt)
	case s.key == "Alias" && path.Ext(name) != path.Ext(u.name):
		c.refuse(unitInstallCheck, s.wordSpot(name), "an alias has another type than the unit"+notEnabled, "end it in "+path.Ext(u.name), u.enabledAt)
	case s.key == "Alias" || s.key == "Also":
	case needsInstance && !strings.Contains(name, "@"):
		c.refuse(unitInstallCheck, s.wordSpot(name), "the unit is a template without an instance"+notEnabled,
			"enable an instance, such as "+strings.Replace(u.name, "@", "@name", 1)+", in its place", u.enabledAt)
	case c.lacks(name):
		c.warn(unitMissingCheck, s.wordSpot(name), s.key+"= names a unit that neither the pool nor CoreOS is known to have, so the unit never starts",
			c.suggestUnit(name, "use multi-user.target"))
	}
}

// checkRequired finds a unit that cannot start, because one that it requires is missing.
func (c *checker) checkRequired(u *unit) {
	for _, s := range slices.Concat(u.list("Unit", "Requires"), u.list("Unit", "Requisite"), u.list("Unit", "BindsTo")) {
		for _, name := range s.unitNames() {
			if s.file.at.isWritten() && c.lacks(name) {
				c.warn(unitMissingCheck, s.wordSpot(name), s.key+"= names a unit that neither the pool nor CoreOS is known to have, and without it "+u.name+" does not start",
					c.suggestUnit(name, "add that unit, or use Wants="))
			}
		}
	}
}

// checkDropInOwner finds a drop-in for a unit whose name is a slip for another, such as kublet.service. Any other unknown name
// may be that of a unit which a generator or a package brings. An enabled unit has had its warning.
func (c *checker) checkDropInOwner(u *unit) {
	if u.main != nil || u.masked || u.isEnabled() || len(u.dropIns) == 0 || !c.lacks(u.name) {
		return
	}
	if fix := c.suggestUnit(u.name, ""); fix != "" {
		c.warn(unitMissingCheck, u.files()[0].spot(0, ""), "neither the pool nor CoreOS is known to have "+u.name+", so this drop-in has no effect", fix, u.places()...)
	}
}

// lacks is for a unit that another one names. Units of other types, such as devices and mounts, can exist without a file.
func (c *checker) lacks(name string) bool {
	return isUnitName(name) && slices.Contains([]string{".service", ".target", ".socket", ".timer", ".path"}, path.Ext(name)) && !c.exists(name)
}

// exists reports whether a node may have a unit. With a custom OS image it may have any, unless the name is a near miss.
func (c *checker) exists(name string) bool {
	for _, known := range []string{name, templateOf(name)} {
		if u := c.byName[known]; u != nil && u.main != nil || known != "" && matchesAny(known, osUnits()...) {
			return true
		}
	}
	// Quadlet makes a service of each of its files.
	if len(c.filesMatching("/etc/containers/systemd/")) > 0 && strings.HasSuffix(name, ".service") {
		return true
	}
	return c.CustomImage && c.suggestUnit(name, "") == ""
}

func (c *checker) suggestUnit(name, fallback string) string {
	known := slices.DeleteFunc(osUnits(), func(pattern string) bool { return strings.Contains(pattern, "*") })
	for _, u := range c.units {
		if u.main != nil {
			known = append(known, u.name)
		}
	}
	// The type is left out of the comparison, or all short names would be near each other.
	var stems []string
	for _, other := range known {
		if stem, sameKind := strings.CutSuffix(other, path.Ext(name)); sameKind {
			stems = append(stems, stem)
		}
	}
	if meant := render.Nearest(strings.TrimSuffix(name, path.Ext(name)), stems); meant != "" {
		return "did you mean " + meant + path.Ext(name) + "?"
	}
	return fallback
}
