package render

import "strings"

// Place classifies a part of a CoreOS node's file system by whether a file can be written there, and survives a reboot.
type Place int

const (
	// Lasting is writable and survives a reboot: /etc, /var, and the links into /var.
	Lasting Place = iota
	// InMemory is writable, and gone after a reboot.
	InMemory
	// InImage is part of the OS image, which is mounted read-only.
	InImage
	// Absent is any other folder in /, to which nothing can be added. A custom OS image may bring it.
	Absent
)

// LastingPlaces is the fix for a path in any other Place.
const LastingPlaces = "use /etc, /var, or a link into /var such as /usr/local or /opt"

// PlaceOf returns the folder in / that a path really lies in, and its kind.
func PlaceOf(path string) (top string, place Place) {
	top, _, _ = strings.Cut(strings.TrimPrefix(FollowOSLinks(path), "/"), "/")
	switch top = "/" + top; top {
	case "/etc", "/var":
		return top, Lasting
	case "/run", "/tmp", "/dev", "/sys":
		return top, InMemory
	case "/usr", "/bin", "/sbin", "/lib", "/lib64":
		return top, InImage
	}
	return top, Absent
}

// FollowOSLinks resolves the links with which CoreOS keeps all that is writable under /var, and those from there to /run.
func FollowOSLinks(path string) string {
	for _, link := range [...]struct{ name, target string }{
		{"/home", "/var/home"}, {"/mnt", "/var/mnt"}, {"/opt", "/var/opt"}, {"/srv", "/var/srv"}, {"/root", "/var/roothome"},
		{"/usr/local", "/var/usrlocal"}, {"/usr/tmp", "/var/tmp"}, {"/var/run", "/run"}, {"/var/lock", "/run/lock"},
	} {
		if rest, found := strings.CutPrefix(path, link.name); found && (rest == "" || rest[0] == '/') {
			return link.target + rest
		}
	}
	return path
}
