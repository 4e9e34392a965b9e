package content

import (
	"slices"
	"strings"

	"nodeperch.dev/perch/render"
)

const sshdConfig = "/etc/ssh/sshd_config"

// checkSSHD warns of an sshd_config(5) that locks core out. SSH is the only way into a node whose kubelet is down.
func (c *checker) checkSSHD(f *file, t *text) {
	// CoreOS keeps the keys of core in ~/.ssh/authorized_keys.d, and one of its drop-ins tells sshd so.
	findsKeys := f.Path != sshdConfig
	var allowed []string
	var allowedAt spot
	for l := range t.lines("#") {
		words := strings.Fields(strings.Replace(l.text, "=", " ", 1))
		if len(words) < 2 {
			continue
		}
		switch keyword := strings.ToLower(words[0]); keyword {
		case "include":
			findsKeys = findsKeys || strings.Contains(l.text, "sshd_config.d/")
		case "authorizedkeysfile", "authorizedkeyscommand":
			findsKeys = findsKeys || strings.Contains(l.text, "authorized_keys.d") || strings.Contains(l.text, "ssh-key-dir")
		case "allowusers":
			allowed, allowedAt = append(allowed, words[1:]...), l.spot
		case "denyusers":
			if slices.ContainsFunc(words[1:], func(pattern string) bool { return matchesAny(render.CoreUser, pattern) }) {
				c.warn(sshdLoginCheck, l.spot, "DenyUsers locks core out", "remove core from it")
			}
		}
	}
	if len(allowed) > 0 && !slices.ContainsFunc(allowed, isCore) {
		c.warn(sshdLoginCheck, allowedAt, "AllowUsers leaves core out, so core cannot log in", "add core to it")
	}
	if !findsKeys {
		c.warn(sshdLoginCheck, t.spot(0, ""), "without an Include of sshd_config.d, sshd does not find the keys of core",
			"start the file with Include /etc/ssh/sshd_config.d/*.conf, or put only your settings in that folder")
	}
}

func isCore(pattern string) bool {
	user, _, _ := strings.Cut(strings.Trim(pattern, `"`), "@")
	return matchesAny(render.CoreUser, user)
}
