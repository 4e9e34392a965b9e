package content

import (
	_ "embed"
	"slices"
	"strings"

	"nodeperch.dev/perch/render"
)

//go:embed unitkeys.txt
var unitKeyList string

// unitKeys returns the keys that each section takes.
func unitKeys() map[string][]string {
	keys := map[string][]string{}
	var sections []string
	for l := range (&text{data: unitKeyList}).lines("#") {
		if l.text[0] == '[' {
			sections = strings.Fields(strings.Trim(l.text, "[]"))
			continue
		}
		for _, section := range sections {
			keys[section] = append(keys[section], strings.Fields(l.text)...)
		}
	}
	return keys
}

// checkUnitFile finds the lines that systemd skips, with no more than a remark in the journal.
func (c *checker) checkUnitFile(u *unit, f *unitFile, keys map[string][]string) {
	for _, broken := range f.broken {
		c.report(broken.severity, unitSyntaxCheck, f.spot(broken.line, broken.text), broken.cause, broken.fix)
	}
	if f.broken != nil {
		return
	}
	sections := []string{"Unit", "Install", u.section()}
	for _, header := range f.headers {
		if !slices.Contains(sections, header.section) && !strings.HasPrefix(header.section, "X-") {
			c.warn(unitKeyCheck, f.spot(header.line, header.section), "systemd ignores this section in a "+u.kind(), render.Suggest(header.section, sections, "remove it"))
		}
	}
	unknown := 0
	for _, s := range f.settings {
		switch {
		case !slices.Contains(sections, s.section) || strings.HasPrefix(s.key, "X-"):
		case slices.Contains(keys[s.section], s.key):
			c.checkUnitValue(s)
		case unknown < maxRepeats:
			unknown++ // The search for the meant key is slow. This limit hides only warnings.
			c.warn(unitKeyCheck, s.spot(), "systemd ignores this key in ["+s.section+"]", keyFix(s, sections, keys))
		}
	}
}

// keyFix never repeats the unknown key, which may be the stray rest of a command with a password in it.
func keyFix(s setting, sections []string, keys map[string][]string) string {
	for _, section := range sections {
		if slices.Contains(keys[section], s.key) {
			return "move " + s.key + " to [" + section + "]"
		}
	}
	return render.Suggest(s.key, keys[s.section], `remove it, or end the line above with \ if it continues that`)
}

func (c *checker) checkUnitValue(s setting) {
	switch s.section + " " + s.key {
	case "Service Type":
		c.checkChoice(s, serviceTypes())
	case "Service Restart":
		c.checkChoice(s, []string{"no", "always", "on-success", "on-failure", "on-abnormal", "on-abort", "on-watchdog"})
	case "Service RemainAfterExit", "Unit DefaultDependencies", "Timer Persistent":
		if !isTrue(s.value) && !isFalse(s.value) {
			c.checkChoice(s, []string{"yes", "no"})
		}
	case "Unit After", "Unit Before", "Unit Wants", "Unit Requires", "Unit BindsTo", "Unit PartOf", "Unit Conflicts":
		if slices.ContainsFunc(s.unitNames(), func(name string) bool { return !isUnitName(name) }) {
			c.warn(unitKeyCheck, s.spot(), "systemd ignores a word of "+s.key+"= that is not the name of a unit", unitNameFix)
		}
	}
}

const unitNameFix = "give each name its type, as in multi-user.target, and put only spaces between names"

func serviceTypes() []string {
	return []string{"simple", "exec", "forking", "oneshot", "dbus", "notify", "notify-reload", "idle"}
}

func (c *checker) checkChoice(s setting, choices []string) {
	if s.value != "" && !slices.Contains(choices, s.value) {
		c.warn(unitKeyCheck, s.spot(), "systemd ignores this value of "+s.key+"=",
			render.Suggest(s.value, choices, "use one of "+strings.Join(choices, ", ")+", with no comment after it"))
	}
}
