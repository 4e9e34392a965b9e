package content

import (
	"cmp"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

func sysctlPaths() []string {
	return []string{"/etc/sysctl.conf", "/etc/sysctl.d/*.conf", "/usr/local/lib/sysctl.d/*.conf"}
}

// kubeletSysctlFile is the name of the file in which the kubelet's package sets the sysctls that the kubelet pins.
const kubeletSysctlFile = "50-kubelet.conf"

// pinnedSysctls returns the values without which the kubelet exits, as long as protectKernelDefaults is on.
func pinnedSysctls() map[string]int64 {
	return map[string]int64{
		"vm.overcommit_memory": 1, "vm.panic_on_oom": 0, "kernel.panic": 10, "kernel.panic_on_oops": 1,
		"kernel.keys.root_maxkeys": 1_000_000, "kernel.keys.root_maxbytes": 25_000_000,
	}
}

// assignment is a line of sysctl.d(5). Its key has dots, and may be a pattern.
type assignment struct {
	key, value string
	spot       spot
}

func (a assignment) isAt(at spot) bool { return a.spot.name == at.name && a.spot.line == at.line }

func assignments(t *text) (all []assignment) {
	for l := range t.lines("#;") {
		if key, value, found := strings.Cut(l.text, "="); found {
			// A leading dash only tells systemd to ignore a failure.
			key = strings.TrimPrefix(strings.TrimSpace(key), "-")
			all = append(all, assignment{dotted(key), strings.TrimSpace(value), l.spot})
		}
	}
	return all
}

func dotted(key string) string { return strings.ReplaceAll(strings.TrimLeft(key, "/"), "/", ".") }

// sysctlOrder returns the name by which systemd sorts a file among the others. The last one wins.
func sysctlOrder(f *file) string {
	if f.Path == "/etc/sysctl.conf" {
		return "99-sysctl.conf" // That is a link to it.
	}
	return path.Base(f.Path)
}

func (c *checker) checkSysctls(f *file, t *text) {
	for l := range t.lines("#;") {
		// A dash and a name alone exempt that sysctl from patterns.
		if !strings.Contains(l.text, "=") && l.text[0] != '-' || strings.HasPrefix(l.text, "sysctl ") {
			c.warn(sysctlSyntaxCheck, l.spot, "this is not name = value, so systemd-sysctl skips it", "write it like net.ipv4.ip_forward = 1")
		}
	}
	pinned, tuned := pinnedSysctls(), tunedSysctls(c.Name)
	pinnedNames := slices.Sorted(maps.Keys(pinned))
	for _, a := range assignments(t) {
		if stock, found := tuned[a.key]; found && stock != a.value {
			c.warn(tunedSysctlCheck, a.spot, "TuneD also sets "+a.key+", and the Node Tuning Operator marks a node's Profile Degraded when a file overrides it",
				"set it in a Tuned object instead")
		}
		for _, name := range pinnedNames {
			// A file that sorts before the kubelet's own loses to it, and so does a pattern.
			if matchesAny(name, a.key) && (a.key != name || c.lastAssignment(name).isAt(a.spot)) {
				c.checkPinnedSysctl(refusalIf(a.key == name && sysctlOrder(f) >= kubeletSysctlFile), a.spot, name, a.value)
			}
		}
	}
}

// lastAssignment returns the line that gives a pinned sysctl its value, of those in the pool's files.
func (c *checker) lastAssignment(name string) assignment {
	if c.pinnedBy == nil {
		c.pinnedBy = map[string]assignment{}
		files := c.filesMatching(sysctlPaths()...)
		slices.SortStableFunc(files, func(a, b *file) int { return cmp.Compare(sysctlOrder(a), sysctlOrder(b)) })
		for _, f := range files {
			t, _ := f.text()
			for _, a := range assignments(t) {
				c.pinnedBy[a.key] = a
			}
		}
	}
	return c.pinnedBy[name]
}

// checkSysctlWrites reads a script, or a file of tmpfiles.d(5).
func (c *checker) checkSysctlWrites(_ *file, t *text) {
	for l := range t.joinedLines() {
		c.checkSysctlWrite(l)
	}
}

// checkSysctlWrite finds a command that sets a pinned sysctl, with sysctl or through /proc/sys. It only warns, because the command may
// run after the kubelet has started, and then does no harm until the kubelet next restarts.
func (c *checker) checkSysctlWrite(l line) {
	if !strings.Contains(l.text, "sysctl") && !strings.Contains(l.text, "/proc/sys/") {
		return
	}
	text := strings.NewReplacer(`"`, "", "'", "").Replace(l.text)
	for _, name := range slices.Sorted(maps.Keys(pinnedSysctls())) {
		if !strings.Contains(dotted(text), name) {
			continue
		}
		// The dots of the name also match the slashes of its path.
		forms := regexp.MustCompile(`\s` + name + `=(\w+)|(?:echo|printf)\s+(?:-n\s+)?(\w+)\s*(?:>>?|\|\s*(?:sudo\s+)?tee)\s*/proc/sys/` + name + `\b|^w\S*\s+/proc/sys/` + name + `(?:\s+\S+){4}\s+(\w+)`)
		if found := forms.FindStringSubmatch(text); found != nil {
			c.checkPinnedSysctl(Warn, l.spot, name, cmp.Or(found[1:]...))
		}
	}
}

func (c *checker) checkPinnedSysctl(severity Severity, at spot, name, value string) {
	name = dotted(name)
	want, pinned := pinnedSysctls()[name]
	// The kernel reads the first word, in any base. It refuses what is no number, and so keeps the right value.
	word, _, _ := strings.Cut(strings.ReplaceAll(value, "\t", " "), " ")
	if got, err := strconv.ParseInt(word, 0, 64); !pinned || err != nil || got == want || !c.protectsKernelDefaults() {
		return
	}
	at.evidence = word
	c.report(severity, kubeletSysctlCheck, at, "the platform sets protectKernelDefaults, so the kubelet exits unless "+name+" is "+strconv.FormatInt(want, 10),
		"remove this; with protectKernelDefaults: false the kubelet would start, but set the value back")
}
