package profile

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"unicode"

	ign "github.com/coreos/ignition/v2/config/v3_4/types"
	"k8s.io/apimachinery/pkg/util/intstr"

	"nodeperch.dev/perch/render"
)

// addAccounts uses sysusers.d, because the MCO refuses Ignition's users and groups on a running node.
func (c *compiler) addAccounts() {
	var lines []string
	groups, users := map[int32]string{}, map[int32]string{}
	for name, group := range sorted(c.Groups) {
		field := "spec.groups." + name
		lines = append(lines, "g "+c.accountName(field, name)+" "+c.accountID(field+".gid", group.GID, groups))
	}
	for name, user := range sorted(c.Users) {
		field := "spec.users." + name
		lines = append(lines, strings.Join([]string{
			"u", c.accountName(field, name), c.accountID(field+".uid", user.UID, users),
			c.passwdField(field+".description", user.Description, c.line),
			c.passwdField(field+".home", user.Home, c.nodePath),
		}, " "))
		for i, group := range user.Groups {
			lines = append(lines, "m "+name+" "+c.accountName(item(field+".groups", i), group))
		}
	}
	if len(lines) == 0 {
		return
	}
	c.checkOSAccounts()
	c.generate("spec.users", "/etc/sysusers.d/"+c.stem()+".conf", lines)
	// As shipped, the service runs only after an update of the OS.
	c.install("spec.users", ign.Unit{Name: "systemd-sysusers.service", Dropins: []ign.Dropin{
		{Name: "perch.conf", Contents: new(text("[Unit]", "ConditionNeedsUpdate="))},
	}})
}

func (c *compiler) accountName(field, name string) string {
	const longest = 31
	if !madeOf(name, "_-") || name[0] == '-' || unicode.IsDigit(rune(name[0])) || len(name) > longest {
		c.refuse(field, fmt.Sprintf("%q is not a user's or group's name", name),
			fmt.Sprintf("start with a letter, and use at most %d letters, digits, _ and -", longest))
	}
	return name
}

func (c *compiler) accountID(field string, id *int32, taken map[int32]string) string {
	if id == nil {
		return "-"
	}
	if *id <= 0 || *id == 65534 || *id == 65535 {
		c.refuse(field, fmt.Sprintf("%d is reserved", *id), "use a number that the OS leaves free, such as 700")
	} else if other, found := taken[*id]; found {
		c.refuse(field, fmt.Sprintf("%d is also %s", *id, other), "give each its own number")
	}
	taken[*id] = field
	return strconv.Itoa(int(*id))
}

func (c *compiler) passwdField(field, value string, check func(field, value string) string) string {
	if value == "" {
		return "-"
	}
	if strings.Contains(check(field, value), ":") {
		c.refuse(field, "/etc/passwd cannot hold a colon here", "remove it")
	}
	return quote(value)
}

// addDirectories uses tmpfiles.d, because the MCO refuses Ignition's directories on a running node.
func (c *compiler) addDirectories() {
	var lines []string
	for name, directory := range sorted(c.Directories) {
		field := "spec.directories." + name
		c.checkDirectoryPlace(field, c.nodePath(field, name))
		owner := func(key string, account *intstr.IntOrString) string {
			c.account(field+key, account)
			return cmp.Or(account, new(intstr.FromString("root"))).String()
		}
		lines = append(lines, fmt.Sprintf("d %s %04o %s %s -", quote(render.FollowOSLinks(name)),
			*cmp.Or(c.mode(field, directory.Mode, true), new(0o755)), owner(".user", directory.User), owner(".group", directory.Group)))
	}
	c.generate("spec.directories", "/etc/tmpfiles.d/"+c.stem()+".conf", lines)
}
