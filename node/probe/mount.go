package probe

import (
	"path/filepath"
	"slices"
	"strings"

	"nodeperch.dev/perch/api/v1alpha1"
)

// mountTable is the mount table of the node's systemd. The probe's own table would show the container's mounts.
const mountTable = "/proc/1/mountinfo"

type mount struct {
	fsType  string
	options []string
}

func (h Host) checkMount(check v1alpha1.MountCheck) Finding {
	found, err := h.mountAt(string(check.Path))
	switch {
	case err != nil:
		return Inconclusive("%v", err)
	case found == nil:
		return Fail("%s is not a mount point", check.Path)
	case check.Type != "" && found.fsType != check.Type:
		return Fail("%s is of type %s, not %s", check.Path, found.fsType, check.Type)
	}
	lacking := slices.DeleteFunc(slices.Clone(check.Options), func(option string) bool { return slices.Contains(found.options, option) })
	if len(lacking) > 0 {
		return Fail("%s is mounted without %s", check.Path, strings.Join(lacking, ","))
	}
	return passed()
}

// mountAt returns the topmost mount on a path, or nil. See proc_pid_mountinfo(5).
func (h Host) mountAt(path string) (*mount, error) {
	resolved, err := h.Resolve(path)
	if err != nil {
		return nil, err
	}
	table, err := h.ReadFile(mountTable)
	if err != nil {
		return nil, err
	}
	unescape := strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`)
	var top *mount
	for line := range strings.Lines(table) {
		left, right, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " - ")
		own, filesystem := strings.Split(left, " "), strings.SplitN(right, " ", 3)
		if len(own) >= 6 && len(filesystem) == 3 && filepath.Join(h.Root, unescape.Replace(own[4])) == resolved {
			top = &mount{fsType: filesystem[0], options: strings.Split(own[5]+","+filesystem[2], ",")}
		}
	}
	// The mount and its filesystem each say ro or rw, and one ro is enough to stop writes.
	if top != nil && slices.Contains(top.options, "ro") {
		top.options = slices.DeleteFunc(top.options, func(option string) bool { return option == "rw" })
	}
	return top, nil
}
