package profile

import (
	"maps"
	"slices"
	"strings"
)

func (c *compiler) addSysctls() {
	var lines []string
	for name, value := range sorted(c.Sysctls) {
		field := "spec.sysctls." + name
		if c.word(field, name, "._-/*"); !strings.ContainsAny(name, "./") {
			c.refuse(field, "a sysctl's name has several parts", "write the whole name as one key, such as kernel.panic")
		}
		lines = append(lines, name+" = "+c.value(field, value))
	}
	// The last file by name wins, and OpenShift's own, such as inotify.conf, sort after any number.
	path := "/etc/sysctl.d/zz-" + c.stem() + ".conf"
	c.generate("spec.sysctls", path, lines)
	for i, name := range slices.Sorted(maps.Keys(c.Sysctls)) {
		c.traceLine(path, i, "spec.sysctls."+name)
	}
}

func (c *compiler) addGovernor() {
	if c.CPUGovernor == "" {
		return
	}
	const field = "spec.cpuGovernor"
	c.oneOf(field, c.CPUGovernor, "performance", "powersave", "schedutil", "ondemand", "conservative", "userspace")
	c.warn(field, "TuneD sets the governor later in the boot and wins, and OpenShift's stock profile chooses performance",
		"remove this, and choose any other governor in a Tuned object")
	// One name for all profiles, so that the last one wins here as it does for other files.
	c.generate(field, "/etc/tmpfiles.d/perch.cpu-governor.conf", []string{
		"w /sys/devices/system/cpu/cpufreq/policy*/scaling_governor - - - - " + c.CPUGovernor,
	})
}
