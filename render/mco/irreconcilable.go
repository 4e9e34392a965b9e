package mco

import (
	"reflect"
	"slices"

	ign "github.com/coreos/ignition/v2/config/v3_5/types"
	operatorv1 "github.com/openshift/api/operator/v1"
	"k8s.io/utils/ptr"

	"nodeperch.dev/perch/render"
)

const forceFile = "/run/machine-config-daemon-force"

// Obstacle is a part of a change that the MCO cannot make on a running node.
type Obstacle struct {
	Section Section
	// File is set when one file is the obstacle.
	File       string
	Cause, Fix string
}

func (o Obstacle) String() string {
	if o.File != "" {
		return o.File
	}
	return o.Section.Name
}

// Section is a part of a config that only a node's first boot reads.
type Section struct {
	Name string
	Of   func(NodeConfig) any
	Fix  string
	// override is the entry in the cluster's irreconcilableValidationOverrides that allows a change.
	override operatorv1.IrreconcilableValidationOverridesStorage
}

// Differs reports whether the section changes between two configs.
func (s Section) Differs(from, to NodeConfig) bool {
	before, after := reflect.ValueOf(s.Of(from)), reflect.ValueOf(s.Of(to))
	if before.Kind() == reflect.Slice && before.Len()+after.Len() == 0 {
		return false
	}
	return !reflect.DeepEqual(before.Interface(), after.Interface())
}

func (s Section) obstacle() Obstacle {
	return Obstacle{Section: s, Cause: "the MCO cannot change " + s.Name + " on a running node", Fix: s.Fix}
}

// KeepOrReplace is the fix for a change that only new machines can take.
const KeepOrReplace = "keep it as it is, or give it to a new pool of new machines"

func fixedSections() []Section {
	return []Section{
		{Name: "passwd.groups", Of: func(c NodeConfig) any { return c.Ignition.Passwd.Groups }, Fix: "use a file in /etc/sysusers.d"},
		{Name: "kernelArguments", Of: func(c NodeConfig) any { return c.Ignition.KernelArguments }, Fix: "use spec.kernelArguments, outside spec.config"},
		{Name: "storage.disks", Of: func(c NodeConfig) any { return c.Ignition.Storage.Disks }, Fix: KeepOrReplace, override: operatorv1.IrreconcilableValidationOverridesStorageDisks},
		{Name: "storage.filesystems", Of: func(c NodeConfig) any { return c.Ignition.Storage.Filesystems }, Fix: KeepOrReplace, override: operatorv1.IrreconcilableValidationOverridesStorageFileSystems},
		{Name: "storage.raid", Of: func(c NodeConfig) any { return c.Ignition.Storage.Raid }, Fix: KeepOrReplace, override: operatorv1.IrreconcilableValidationOverridesStorageRaid},
		{Name: "storage.directories", Of: func(c NodeConfig) any { return c.Ignition.Storage.Directories }, Fix: "use a file in /etc/tmpfiles.d"},
		{Name: "fips", Of: func(c NodeConfig) any { return c.FIPS }, Fix: "FIPS is chosen when a cluster is installed"},
	}
}

// Irreconcilable returns what makes the MCO refuse a change.
func Irreconcilable(from, to NodeConfig, overrides []operatorv1.IrreconcilableValidationOverridesStorage) []Obstacle {
	var obstacles []Obstacle
	for _, section := range fixedSections() {
		if section.Differs(from, to) && !slices.Contains(overrides, section.override) {
			obstacles = append(obstacles, section.obstacle())
		}
	}
	links := Section{Name: "storage.links", Of: func(c NodeConfig) any { return c.Ignition.Storage.Links }, Fix: "use a file in /etc/tmpfiles.d"}
	if links.Differs(from, to) && len(to.Ignition.Storage.Links) > 0 {
		obstacles = append(obstacles, links.obstacle())
	}
	users := Section{Name: "passwd.users", Of: func(c NodeConfig) any { return c.Ignition.Passwd.Users }}
	if users.Differs(from, to) && !onlyCoreLogin(to.Ignition.Passwd.Users) {
		obstacles = append(obstacles, Obstacle{
			Section: users,
			Cause:   "the MCO changes only the SSH keys and the password hash of the user core, who needs one of the two",
			Fix:     "create other users through /etc/sysusers.d",
		})
	}
	// These files block every new config, whether or not they are what changed.
	if found := Unwritable(to.Ignition.Storage.Files); len(found) > 0 && !reflect.DeepEqual(from, to) {
		obstacles = append(obstacles, found...)
	}
	return obstacles
}

func onlyCoreLogin(users []ign.PasswdUser) bool {
	return !slices.ContainsFunc(users, func(user ign.PasswdUser) bool {
		hasLogin := user.PasswordHash != nil || len(user.SSHAuthorizedKeys) > 0
		user.PasswordHash, user.SSHAuthorizedKeys = nil, nil
		return !hasLogin || !reflect.DeepEqual(user, ign.PasswdUser{Name: render.CoreUser})
	})
}

// Unwritable returns the files that no running node takes.
func Unwritable(files []ign.File) []Obstacle {
	var obstacles []Obstacle
	for _, file := range files {
		switch {
		case len(file.Append) > 0:
			obstacles = append(obstacles, Obstacle{File: file.Path, Cause: "the MCO cannot append to " + file.Path, Fix: "give the whole file as contents"})
		case file.Contents.Source == nil && ptr.Deref(file.Overwrite, false):
			// The merge turns overwrite on where it is unset, and Ignition refuses that without a source.
			obstacles = append(obstacles, Obstacle{
				File: file.Path, Cause: "no config gives the contents of " + file.Path + ", so the MCO cannot read what it merged",
				Fix: "add contents.source; an empty file has data:,",
			})
		case file.Path == forceFile:
			obstacles = append(obstacles, Obstacle{File: file.Path, Cause: "the MCO refuses to write " + forceFile, Fix: "remove it"})
		}
	}
	return obstacles
}
