package content

import (
	"regexp"
	"slices"
	"strings"

	"nodeperch.dev/perch/render"
)

const sshdConfig = "/etc/ssh/sshd_config"

// sshdSetting has its keyword in lower case, and at least one value.
type sshdSetting struct {
	keyword string
	values  []string
	spot    spot
}

// checkSSHD warns of an sshd_config(5) that locks core out. SSH is the only way into a node whose kubelet is down.
func (c *checker) checkSSHD(f *file, t *text) {
	var settings []sshdSetting
	for l := range t.lines("#") {
		if words := strings.Fields(strings.Replace(l.text, "=", " ", 1)); len(words) > 1 {
			settings = append(settings, sshdSetting{strings.ToLower(words[0]), words[1:], l.spot})
		}
	}
	findsKeys := f.Path != sshdConfig || findsKeysOfCore(settings)
	// What follows a Match holds for only some logins.
	if i := slices.IndexFunc(settings, func(s sshdSetting) bool { return s.keyword == "match" }); i >= 0 {
		settings = settings[:i]
	}
	c.checkSSHDLists(settings, "Users", render.CoreUser)
	c.checkSSHDLists(settings, "Groups", render.CoreUser, "adm", "sudo", "systemd-journal", "wheel")
	for _, s := range settings {
		if s.keyword == "pubkeyauthentication" && strings.EqualFold(s.values[0], "no") {
			c.warn(sshdLoginCheck, s.spot, "without PubkeyAuthentication, core cannot log in with its keys", "remove the line")
		}
	}
	if !findsKeys {
		c.warn(sshdLoginCheck, t.spot(0, ""), "without an Include of sshd_config.d, sshd does not find the keys of core",
			"start the file with Include /etc/ssh/sshd_config.d/*.conf, or put only your settings in that folder")
	}
}

// findsKeysOfCore is for the main file. CoreOS keeps the keys of core in ~/.ssh/authorized_keys.d, and one of its drop-ins tells sshd so.
func findsKeysOfCore(settings []sshdSetting) bool {
	forCore := true
	for _, s := range settings {
		switch value := strings.Join(s.values, " "); s.keyword {
		case "match":
			forCore = strings.EqualFold(value, "all") || strings.Contains(value, render.CoreUser)
		case "include":
			// The name of that drop-in starts with 40-.
			if forCore && regexp.MustCompile(`sshd_config\.d/(40-|\S*\*)`).MatchString(value) {
				return true
			}
		case "authorizedkeysfile", "authorizedkeyscommand":
			if forCore && (strings.Contains(value, "authorized_keys.d") || strings.Contains(value, "ssh-key-dir")) {
				return true
			}
		}
	}
	return false
}

// checkSSHDLists reads AllowUsers and DenyUsers, or the same for Groups. The names are those by which core is listed.
func (c *checker) checkSSHDLists(settings []sshdSetting, kind string, names ...string) {
	lists := func(pattern string) bool {
		return slices.ContainsFunc(names, func(name string) bool { return matchesAny(name, strings.Trim(pattern, `"`)) })
	}
	var allowed []string
	var allowedAt spot
	for _, s := range settings {
		switch {
		case strings.EqualFold(s.keyword, "Allow"+kind):
			allowedAt = s.spot
			for _, pattern := range s.values {
				name, _, _ := strings.Cut(pattern, "@") // A login from some hosts is enough.
				allowed = append(allowed, name)
			}
		case strings.EqualFold(s.keyword, "Deny"+kind) && slices.ContainsFunc(s.values, lists):
			c.warn(sshdLoginCheck, s.spot, "Deny"+kind+" locks core out", "remove "+strings.Join(names, ", ")+" from it")
		}
	}
	if len(allowed) > 0 && !slices.ContainsFunc(allowed, lists) {
		c.warn(sshdLoginCheck, allowedAt, "Allow"+kind+" leaves core out, so core cannot log in", "add core to it")
	}
}
