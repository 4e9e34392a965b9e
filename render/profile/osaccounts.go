package profile

import "fmt"

// osUsers returns the users that RHCOS has, with their numbers.
func osUsers() map[string]int32 {
	return map[string]int32{
		"adm": 3, "avahi-autoipd": 170, "bin": 1, "ceph": 167, "chrony": 994, "clevis": 796, "containers": 790, "core": 1000,
		"daemon": 2, "dbus": 81, "dnsmasq": 795, "dockerroot": 997, "etcd": 998, "ftp": 14, "games": 12, "gluster": 797,
		"halt": 7, "kube": 996, "lp": 4, "mail": 8, "nfsnobody": 65534, "nobody": 99, "openvswitch": 800, "operator": 11,
		"polkitd": 999, "root": 0, "rpc": 32, "rpcuser": 29, "shutdown": 6, "sshd": 74, "sssd": 995, "sync": 5,
		"systemd-coredump": 798, "systemd-journal-remote": 794, "tcpdump": 72, "tss": 59, "unbound": 799,
	}
}

// osGroups returns the groups that RHCOS has, with their numbers.
func osGroups() map[string]int32 {
	return map[string]int32{
		"adm": 4, "audio": 63, "avahi-autoipd": 170, "bin": 1, "cdrom": 11, "ceph": 167, "cgred": 996, "chrony": 992,
		"clevis": 793, "containers": 790, "core": 1000, "daemon": 2, "dbus": 81, "dialout": 18, "dip": 40, "disk": 6,
		"dnsmasq": 792, "dockerroot": 986, "etcd": 997, "floppy": 19, "ftp": 50, "games": 20, "gluster": 794,
		"hugetlbfs": 801, "input": 104, "kmem": 9, "kube": 994, "lock": 54, "lp": 7, "mail": 12, "man": 15, "mem": 8,
		"nfsnobody": 65534, "nobody": 99, "openvswitch": 800, "polkitd": 998, "printadmin": 795, "render": 797, "root": 0,
		"rpc": 32, "rpcuser": 29, "ssh_keys": 999, "sshd": 74, "sssd": 993, "sudo": 16, "sys": 3, "systemd-coredump": 796,
		"systemd-journal": 190, "systemd-journal-remote": 791, "tape": 33, "tcpdump": 72, "tss": 59, "tty": 5,
		"unbound": 799, "users": 100, "utempter": 35, "utmp": 22, "video": 39, "wheel": 10,
	}
}

// checkOSAccounts warns of names and numbers that the OS has already. systemd keeps an account that exists, and replaces
// a number that is taken, both in silence. The profile's files, which are owned by number, then belong to someone else.
// It does not refuse, because a custom OS image may have other accounts.
func (c *compiler) checkOSAccounts() {
	users, groups := osUsers(), osGroups()
	for name, group := range sorted(c.Groups) {
		c.warnIfTaken("spec.groups."+name, "group", name, group.GID, groups)
	}
	for name, user := range sorted(c.Users) {
		// An entry with nothing but groups is the way to add a user of the OS to them.
		if len(user.Groups) > 0 && user.UID == nil && user.Description+user.Home == "" {
			continue
		}
		// A user also gets a group of the same name and number.
		if field := "spec.users." + name; !c.warnIfTaken(field, "user", name, user.UID, users) {
			c.warnIfTaken(field, "group", name, user.UID, groups)
		}
	}
}

// warnIfTaken reports whether one of the OS's accounts has the name or the number.
func (c *compiler) warnIfTaken(field, kind, name string, id *int32, accounts map[string]int32) bool {
	if number, found := accounts[name]; found {
		c.warn(field, fmt.Sprintf("RHCOS already has a %s %s, with the number %d, and systemd leaves it as it is", kind, name, number), "choose another name")
		return true
	}
	for other, number := range accounts {
		if id != nil && *id == number {
			c.warn(field, fmt.Sprintf("RHCOS gives the number %d to the %s %s, so systemd takes another", number, kind, other), "use a number that the OS leaves free, such as 700")
			return true
		}
	}
	return false
}
