package content

import (
	"regexp"
	"slices"
	"strings"

	"nodeperch.dev/perch/render"
)

const notLoaded = ", so systemd refuses to load "

func (c *checker) checkUnits() {
	keys := unitKeys()
	for _, u := range c.units {
		for _, f := range u.files() {
			if c.owns(f.at) && !u.masked {
				c.checkUnitFile(u, f, keys)
			}
		}
		if !isUnitName(u.name) || strings.HasSuffix(u.name, "-."+u.kind()) {
			continue // These are drop-ins for many units, and count in each of those.
		}
		c.checkEnabling(u)
		c.checkDropInOwner(u)
		if !u.masked && !slices.ContainsFunc(u.files(), func(f *unitFile) bool { return f.broken != nil }) {
			c.checkLoads(u)
			c.checkRequired(u)
			c.checkCommands(u)
		}
	}
}

// checkLoads finds what makes systemd refuse a whole unit.
func (c *checker) checkLoads(u *unit) {
	if u.main == nil {
		c.checkAddedStart(u)
		return
	}
	// The drop-in of an instance may complete its template, and each instance is checked by itself.
	if isTemplate(u.name) && slices.ContainsFunc(c.units, func(other *unit) bool { return other != u && templateOf(other.name) == u.name }) {
		return
	}
	switch u.kind() {
	case "service":
		c.checkService(u)
	case "mount":
		c.checkPathInName(u, "Where")
		c.require(u, "What")
	case "automount":
		c.checkPathInName(u, "Where")
	case "swap":
		c.checkPathInName(u, "What")
	case "timer":
		c.checkCalendar(u)
		c.require(u, "OnCalendar", "OnBootSec", "OnActiveSec", "OnStartupSec", "OnUnitActiveSec", "OnUnitInactiveSec", "OnClockChange", "OnTimezoneChange")
	case "path":
		c.require(u, "PathExists", "PathExistsGlob", "PathChanged", "PathModified", "DirectoryNotEmpty")
	case "socket":
		c.require(u, "ListenStream", "ListenDatagram", "ListenSequentialPacket", "ListenFIFO", "ListenNetlink", "ListenSpecial", "ListenMessageQueue", "ListenUSBFunction")
	}
}

// require reports a unit that has none of the keys. A unit that is neither enabled nor has its type's section may be a
// stand-in that is meant never to run, and gets only a warning.
func (c *checker) require(u *unit, keys ...string) {
	if slices.ContainsFunc(keys, func(key string) bool { return len(u.list(u.section(), key)) > 0 }) {
		return
	}
	at, fix := u.main.spot(0, ""), "add "+keys[0]+"= to ["+u.section()+"]"
	meant := u.isEnabled() || slices.ContainsFunc(u.main.headers, func(header setting) bool { return header.section == u.section() })
	for _, s := range u.settings {
		if key := render.Nearest(s.key, keys); key != "" {
			at, meant = s.spot(), true
			if key != s.key {
				fix = "did you mean " + key + "?"
			}
		}
	}
	c.report(refusalIf(meant), unitLoadCheck, at, "the "+u.kind()+" has no "+keys[0]+"="+notLoaded+u.name, fix, u.places()...)
}

// checkCalendar finds a schedule that is written for cron, or in words. It does not parse the whole grammar of systemd.time(7).
func (c *checker) checkCalendar(u *unit) {
	const fix = "write it like hourly, *:0/15 or Mon..Fri 03:30"
	// An event starts with a shorthand, a weekday, seconds since 1970, a date or a time. A specifier may stand for any of them.
	starts := regexp.MustCompile(`^(?i:(minute|hour|dai|week|month|quarter|year|(semi-?|bi-?)?ann?ual)ly\b|mon|tue|wed|thu|fri|sat|sun|@\d|\S*[-~:%])`)
	for _, s := range u.list("Timer", "OnCalendar") {
		switch {
		case len(strings.Fields(s.value)) == 5 && strings.Contains(s.value, "* *"):
			c.refuse(unitLoadCheck, s.spot(), "this is a schedule for cron, which systemd does not read", fix)
		case !starts.MatchString(s.value):
			c.refuse(unitLoadCheck, s.spot(), "systemd cannot read this schedule", fix)
		}
	}
}

func (c *checker) checkService(u *unit) {
	starts, kind, restart := u.commands("ExecStart"), u.serviceType(), u.last("Service", "Restart")
	switch {
	case len(starts) == 0 && u.worksWithoutStart():
	case len(starts) == 0:
		c.require(u, "ExecStart")
	case len(starts) > 1 && kind != "oneshot":
		c.refuse(unitLoadCheck, starts[1].spot(), "only a service of Type=oneshot may have a second ExecStart="+notLoaded+u.name, secondStartFix, u.places()...)
	case kind == "oneshot" && (restart.value == "always" || restart.value == "on-success"):
		c.refuse(unitLoadCheck, restart.spot(), "a service of Type=oneshot cannot have Restart="+restart.value+notLoaded+u.name, "use Restart=on-failure, or a timer", u.places()...)
	case kind == "dbus" && u.last("Service", "BusName").value == "":
		c.refuse(unitLoadCheck, u.last("Service", "Type").spot(), "a service of Type=dbus needs a BusName="+notLoaded+u.name, "add one, or use another type")
	}
}

const secondStartFix = "to replace the command, write an empty ExecStart= first; to add one, use ExecStartPre= or ExecStartPost="

// serviceType returns the last value of Type= that systemd does not ignore, or "".
func (u *unit) serviceType() string {
	for _, s := range slices.Backward(u.settings) {
		if s.section == "Service" && s.key == "Type" && slices.Contains(serviceTypes(), s.value) {
			return s.value
		}
	}
	return ""
}

// worksWithoutStart reports whether a service acts only when it stops, or only through SuccessAction=.
func (u *unit) worksWithoutStart() bool {
	stops := len(u.list("Service", "ExecStop")) > 0 && isTrue(u.last("Service", "RemainAfterExit").value)
	return (u.serviceType() == "" || u.serviceType() == "oneshot") && (stops || u.last("Unit", "SuccessAction").value != "")
}

// checkAddedStart is for drop-ins of a service that is not known here. Most services are not of Type=oneshot.
func (c *checker) checkAddedStart(u *unit) {
	starts := u.list("Service", "ExecStart")
	resets := slices.ContainsFunc(u.settings, func(s setting) bool { return s.key == "ExecStart" && s.value == "" })
	if len(starts) > 0 && !resets && u.serviceType() != "oneshot" {
		c.warn(unitLoadCheck, starts[0].spot(), "this adds a second ExecStart=, with which systemd refuses "+u.name+" unless it is of Type=oneshot", secondStartFix)
	}
}
