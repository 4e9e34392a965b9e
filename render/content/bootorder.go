package content

import (
	"path"
	"slices"
	"strings"
)

// wait says that one unit starts only after another.
type wait struct {
	unit, after string
	// at is the After= or Before= that says so. For a dependency that systemd adds by itself, it is the unit, without a line.
	at spot
}

// bootOrder is what systemd.unit(5) and the pages of each type say of the dependencies between units.
type bootOrder struct {
	*checker
	wants map[string][]string
	waits []wait
}

// waitsAtBoot returns the order among the units that a boot starts. A cycle among others does no harm.
func (c *checker) waitsAtBoot() []wait {
	c.addWantedInstances()
	b := &bootOrder{checker: c, wants: map[string][]string{}}
	for _, u := range c.units {
		if b.loads(u.name) {
			b.addWritten(u)
			b.addEnabled(u)
			b.addImplicit(u)
		}
	}
	b.addTargetDefaults()
	started := map[string]bool{}
	for queue := []string{"default.target"}; len(queue) > 0; queue = queue[1:] {
		if name := queue[0]; !started[name] && b.loads(name) {
			started[name], queue = true, append(queue, b.wants[name]...)
		}
	}
	return slices.DeleteFunc(b.waits, func(w wait) bool { return !started[w.unit] || !started[w.after] || w.unit == w.after })
}

// addWantedInstances adds each instance of the pool's templates that no config lists, but that a unit pulls in by its name.
func (c *checker) addWantedInstances() {
	for _, u := range slices.Clone(c.units) {
		for _, s := range slices.Concat(u.list("Unit", "Wants"), u.list("Unit", "Requires"), u.list("Unit", "BindsTo")) {
			for _, name := range s.unitNames() {
				if template := c.byName[templateOf(name)]; template != nil && c.byName[name] == nil {
					instance := c.unitNamed(name)
					instance.masked = template.masked
					c.gatherSettings(instance)
					c.units = append(c.units, instance)
				}
			}
		}
	}
}

func (b *bootOrder) loads(name string) bool {
	u := b.byName[name]
	return u != nil && u.main != nil && !u.masked && !isTemplate(name)
}

func (b *bootOrder) addWritten(u *unit) {
	for _, s := range u.settings {
		if s.section != "Unit" || s.key == "Description" {
			continue
		}
		for _, name := range s.unitNames() {
			switch s.key {
			case "After":
				b.waits = append(b.waits, wait{u.name, name, s.wordSpot(name)})
			case "Before":
				b.waits = append(b.waits, wait{name, u.name, s.wordSpot(name)})
			case "Wants", "Requires", "BindsTo":
				b.wants[u.name] = append(b.wants[u.name], name)
			case "RequiresMountsFor":
				b.needMounts(u, name, s.wordSpot(name))
			}
		}
	}
}

// addEnabled adds the links that systemctl enable makes.
func (b *bootOrder) addEnabled(u *unit) {
	if !u.isEnabled() {
		return
	}
	for _, s := range slices.Concat(u.list("Install", "WantedBy"), u.list("Install", "RequiredBy")) {
		for _, name := range s.unitNames() {
			b.wants[name] = append(b.wants[name], u.name)
		}
	}
}

// needMounts makes a unit wait for the mounts at and above a path.
func (b *bootOrder) needMounts(u *unit, where string, at spot) {
	for where = path.Clean(where); len(where) > 1; where = path.Dir(where) {
		if mount := b.mounts[where]; mount != nil {
			b.wants[u.name], b.waits = append(b.wants[u.name], mount.name), append(b.waits, wait{u.name, mount.name, at})
		}
	}
}

func (u *unit) hasDefaultDependencies() bool {
	return !isFalse(u.last("Unit", "DefaultDependencies").value)
}

func (b *bootOrder) addImplicit(u *unit) {
	at := u.main.spot(0, "")
	after, before := u.defaultOrder()
	if name := u.triggered(); name != "" {
		before = append(before, name)
	}
	if where := u.last(u.section(), "Where").value; where != "" {
		b.needMounts(u, path.Dir(path.Clean(where)), at)
	}
	for _, name := range after {
		b.waits = append(b.waits, wait{u.name, name, at})
	}
	for _, name := range before {
		b.waits = append(b.waits, wait{name, u.name, at})
	}
}

// defaultOrder returns the units that a unit starts after and before, unless it has DefaultDependencies=no.
func (u *unit) defaultOrder() (after, before []string) {
	if !u.hasDefaultDependencies() {
		return nil, nil
	}
	switch u.kind() {
	case "service":
		return []string{"sysinit.target", "basic.target"}, nil
	case "socket", "path", "timer":
		return []string{"sysinit.target"}, []string{u.kind() + "s.target"}
	case "automount":
		return []string{"local-fs-pre.target"}, []string{"local-fs.target"}
	case "swap":
		return nil, []string{"swap.target"}
	case "mount":
		return u.mountOrder()
	}
	return nil, nil
}

func (u *unit) mountOrder() (after, before []string) {
	if where := u.last("Mount", "Where").value; where == "/" || where == "/usr" || matchesAny(where+"/", "/proc/", "/sys/", "/dev/") {
		return nil, nil // systemd leaves these to the kernel and the initial RAM disk.
	}
	options := strings.Split(u.last("Mount", "Options").value, ",")
	network := []string{"nfs", "nfs4", "cifs", "smb3", "smbfs", "ceph", "glusterfs", "gfs", "gfs2", "ocfs2", "lustre", "sshfs", "davfs", "afs", "orangefs", "pvfs2"}
	after, before = []string{"local-fs-pre.target"}, []string{"local-fs.target"}
	if slices.Contains(options, "_netdev") || slices.Contains(network, strings.TrimPrefix(u.last("Mount", "Type").value, "fuse.")) {
		after, before = []string{"remote-fs-pre.target", "network.target", "network-online.target"}, []string{"remote-fs.target"}
	}
	if slices.Contains(options, "nofail") {
		return after, nil
	}
	return after, before
}

// addTargetDefaults makes each target wait for the units that it wants, unless such a unit waits for the target.
func (b *bootOrder) addTargetDefaults() {
	waits := map[[2]string]bool{}
	for _, w := range b.waits {
		waits[[2]string{w.unit, w.after}] = true
	}
	for _, target := range b.units {
		if target.kind() != "target" || !target.hasDefaultDependencies() {
			continue
		}
		for _, name := range b.wants[target.name] {
			u := b.byName[name]
			if b.loads(name) && u.hasDefaultDependencies() && !waits[[2]string{name, target.name}] {
				b.waits = append(b.waits, wait{target.name, name, u.main.spot(0, "")})
			}
		}
	}
}
