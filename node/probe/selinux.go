package probe

import (
	"strings"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/node/host"
)

func (h Host) checkLabel(check v1alpha1.SELinuxCheck) Finding {
	resolved, _, err := h.stat(string(check.Path))
	if host.IsAbsent(err) {
		return Fail("%s is missing", check.Path)
	}
	var label string
	if err == nil {
		label, err = h.Label(resolved)
	}
	parts := strings.Split(label, ":") // user:role:type:level
	switch {
	case err != nil:
		return Inconclusive("reading the label of %s: %v", check.Path, err)
	case label == "":
		return Fail("%s has no SELinux label", check.Path)
	case label == check.Label || len(parts) > 2 && parts[2] == check.Label:
		return passed()
	}
	return Fail("%s is labelled %s, not %s", check.Path, label, check.Label)
}
