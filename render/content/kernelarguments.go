package content

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// argument is one word of the kernel's command line. An item of kernelArguments may hold several.
type argument struct {
	key, value string
	spot       spot
}

func (c *checker) checkKernelArguments() {
	var arguments []argument
	for _, source := range c.Sources {
		for i, item := range source.Spec.KernelArguments {
			at := place{object: source, key: "spec.kernelArguments." + strconv.Itoa(i)}
			if i > 0 && continuesValue(source.Spec.KernelArguments[i-1], item) {
				c.refuse(kernelArgumentCheck, spot{place: at, evidence: item}, "this is the rest of the argument before it, and the kernel ignores it alone",
					"join the two, and put the whole argument in quotes: between [ and ], a comma ends a value")
			}
			for _, word := range splitArguments(item) {
				key, value, _ := strings.Cut(word, "=")
				arguments = append(arguments, argument{key, value, spot{place: at, evidence: word}})
			}
		}
	}
	for _, a := range arguments {
		c.checkArgument(a)
	}
	c.checkHugepages(arguments)
}

// splitArguments splits at spaces outside double quotes, as the kernel and the MCO's daemon do.
func splitArguments(item string) []string {
	if !strings.Contains(item, `"`) {
		return strings.Fields(item)
	}
	return regexp.MustCompile(`(?:"[^"]*"?|[^\s"])+`).FindAllString(item, -1)
}

// continuesValue reports whether an item is a baud rate or a range of CPUs, as in console=ttyS0,115200n8 or isolcpus=1,4-7.
// A lone number is one only after a CPU's number, because it could also be a runlevel.
func continuesValue(previous, item string) bool {
	if item == "" || item[0] < '0' || item[0] > '9' || !strings.Contains(previous, "=") {
		return false
	}
	return regexp.MustCompile(`^(\d{2,}([noe]\d?r?)?|\d+-\d+)$`).MatchString(item) || regexp.MustCompile(`(cpus|nohz_full|nocbs|affinity)=\S*\d,\d$`).MatchString(previous+","+item)
}

func (c *checker) checkArgument(a argument) {
	switch word := a.spot.evidence; {
	case strings.Contains(word, " "):
		c.refuse(kernelArgumentCheck, a.spot, "the argument has a space in quotes, and the MCO splits the command line at every space, "+
			"so it never finds the argument and leaves the node Degraded", "set this another way, such as in /etc/modprobe.d")
	case strings.Count(word, `"`)%2 == 1:
		c.warn(kernelArgumentCheck, a.spot, "a quote is not closed, so the kernel takes the later arguments for part of this one", "remove the quote")
	case strings.HasPrefix(a.value, "'") && strings.Count(word, "'") == 1:
		c.warn(kernelArgumentCheck, a.spot, "the kernel knows no single quotes, so the value ends at its first space", "set this another way, such as in /etc/modprobe.d")
	case a.key == "":
		c.warn(kernelArgumentCheck, a.spot, "a space before = parts the value from its name", "remove the spaces around =")
	case a.key == "selinux" && strings.Trim(a.value, `"`) == "0":
		c.warn(selinuxCheck, a.spot, "selinux=0"+losesLabels, "use enforcing=0 to look into a denial")
	case strings.HasPrefix(a.key, "sysctl."):
		c.checkPinnedSysctl(Warn, a.spot, strings.TrimPrefix(a.key, "sysctl."), a.value)
	}
}

const losesLabels = " turns SELinux off, which OpenShift does not support; new files get no labels, so going back is not clean"

func (c *checker) checkSELinuxConfig(_ *file, t *text) {
	for l := range t.lines("#") {
		if strings.EqualFold(strings.Join(strings.Fields(l.text), ""), "SELINUX=disabled") {
			c.warn(selinuxCheck, l.spot, "this"+losesLabels, "use permissive to look into a denial")
		}
	}
}

// checkHugepages follows the kernel: hugepages= counts pages of the size before it, or of the default size if it comes first.
func (c *checker) checkHugepages(arguments []argument) {
	const fix = "write pairs, such as hugepagesz=1G hugepages=8 hugepagesz=2M hugepages=1024"
	arguments = slices.DeleteFunc(arguments, func(a argument) bool { return !strings.Contains(a.key, "hugepages") })
	var previous argument
	sizes := map[string]bool{}
	for i, a := range arguments {
		switch {
		case a.key == "hugepages" && previous.key == "hugepages":
			c.warn(hugepagesCheck, a.spot, "each hugepages= must follow its own hugepagesz=, and the kernel ignores this one", fix, previous.spot.place)
		case a.key == "hugepagesz" && sizes[strings.ToUpper(a.value)]:
			c.warn(hugepagesCheck, a.spot, "the pool has this hugepagesz= twice, and the kernel ignores the second with its hugepages=", "keep one")
		case a.key == "hugepagesz" && previous.key == "hugepages" && i == 1 && endsWithUncountedSize(arguments):
			c.warn(hugepagesCheck, previous.spot, "hugepages= comes before its hugepagesz=, so it counts pages of the default size", fix, a.spot.place)
		}
		if previous = a; a.key == "hugepagesz" {
			sizes[strings.ToUpper(a.value)] = true
		}
	}
}

// endsWithUncountedSize reports whether the last hugepagesz= has no count after it, and is not the default size, whose count may come first.
func endsWithUncountedSize(arguments []argument) bool {
	var last argument
	defaultSize := ""
	for _, a := range arguments {
		if a.key == "default_hugepagesz" {
			defaultSize = a.value
		} else {
			last = a
		}
	}
	return last.key == "hugepagesz" && !strings.EqualFold(last.value, defaultSize)
}
