package probe

import (
	"path"
	"slices"
	"strings"
	"unicode"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/node/host"
)

func (h Host) checkSysctl(check v1alpha1.SysctlCheck) Finding {
	file := path.Join("/proc/sys", SysctlPath(check.Name))
	_, info, err := h.stat(file)
	if host.IsAbsent(err) {
		return Fail("the kernel has no %s", check.Name)
	}
	var value string
	if err == nil {
		value, err = h.ReadFile(file)
	}
	have, want := strings.Fields(value), strings.Fields(check.Value.String())
	switch {
	case err != nil:
		return Inconclusive("%v", err)
	case slices.Equal(have, want):
		return passed()
	case info.Mode()&0o004 == 0: // The kernel keeps keys in parameters that only root may read.
		return Fail("%s has another value", check.Name)
	}
	return Fail("%s is %q, not %q", check.Name, strings.Join(have, " "), strings.Join(want, " "))
}

// SysctlPath returns a parameter's path below /proc/sys. As in sysctl.d(5), dots and
// slashes swap places if a dot comes first, so that net.ipv4.conf.eth0/1.rp_filter names eth0.1.
func SysctlPath(name string) string {
	if first := strings.IndexAny(name, "./"); first >= 0 && name[first] == '/' {
		return name
	}
	return strings.NewReplacer(".", "/", "/", ".").Replace(name)
}

func (h Host) checkKernelArgument(check v1alpha1.KernelArgumentCheck) Finding {
	line, err := h.ReadFile("/proc/cmdline")
	if err != nil {
		return Inconclusive("%v", err)
	}
	name, value, hasValue := splitArgument(check.Name)
	present := slices.ContainsFunc(kernelArguments(line), func(argument string) bool {
		haveName, haveValue, _ := splitArgument(argument)
		return haveName == name && (!hasValue || haveValue == value)
	})
	switch {
	case present && check.Absent:
		return Fail("the kernel runs with %s", check.Name)
	case !present && !check.Absent:
		return Fail("the kernel runs without %s", check.Name)
	}
	return passed()
}

// kernelArguments splits a command line at the spaces outside double quotes.
func kernelArguments(line string) (arguments []string) {
	start, quoted := 0, false
	for i, r := range line + " " {
		if r == '"' {
			quoted = !quoted
		} else if unicode.IsSpace(r) && !quoted {
			arguments, start = append(arguments, line[start:i]), i+1
		}
	}
	return arguments
}

func splitArgument(argument string) (name, value string, hasValue bool) {
	name, value, hasValue = strings.Cut(strings.ReplaceAll(argument, `"`, ""), "=")
	return kernelName(name), value, hasValue
}

// kernelName spells an argument or a module one way, since the kernel takes hyphens for underscores.
func kernelName(name string) string { return strings.ReplaceAll(name, "-", "_") }

func (h Host) checkModule(check v1alpha1.ModuleCheck) Finding {
	loaded, err := h.hasModule(kernelName(check.Name))
	switch {
	case err != nil:
		return Inconclusive("%v", err)
	case loaded && check.Absent:
		return Fail("%s is loaded", check.Name)
	case !loaded && !check.Absent:
		return Fail("%s is not loaded", check.Name)
	}
	return passed()
}

// hasModule counts a module that is built into the kernel as loaded. Sysfs shows only some of those.
func (h Host) hasModule(name string) (bool, error) {
	if _, _, err := h.stat("/sys/module"); err != nil {
		return false, err
	}
	if _, _, err := h.stat(path.Join("/sys/module", name)); !host.IsAbsent(err) {
		return err == nil, err
	}
	release, _ := h.ReadFile("/proc/sys/kernel/osrelease")
	builtIn, _ := h.ReadFile(path.Join("/usr/lib/modules", strings.TrimSpace(release), "modules.builtin")) // Not every kernel comes with the list.
	return strings.Contains(kernelName(builtIn), "/"+name+".ko\n"), nil
}
