package render

import (
	"reflect"
	"slices"

	ign "github.com/coreos/ignition/v2/config/v3_5/types"
	operatorv1 "github.com/openshift/api/operator/v1"
	"k8s.io/utils/ptr"
)

const forceFile = "/run/machine-config-daemon-force"

// obstacle is a part of a change that the MCO cannot make on a running node.
type obstacle struct {
	section section
	// file is set when one file is the obstacle.
	file       string
	cause, fix string
}

func (o obstacle) String() string {
	if o.file != "" {
		return o.file
	}
	return o.section.name
}

// section is a part of a config that only a node's first boot reads.
type section struct {
	name string
	of   func(nodeConfig) any
	fix  string
	// override is the entry in the cluster's irreconcilableValidationOverrides that allows a change.
	override operatorv1.IrreconcilableValidationOverridesStorage
}

// differs reports whether the section changes between two configs.
func (s section) differs(from, to nodeConfig) bool {
	before, after := reflect.ValueOf(s.of(from)), reflect.ValueOf(s.of(to))
	if before.Kind() == reflect.Slice && before.Len()+after.Len() == 0 {
		return false
	}
	return !reflect.DeepEqual(before.Interface(), after.Interface())
}

func (s section) obstacle() obstacle {
	return obstacle{section: s, cause: "the MCO cannot change " + s.name + " on a running node", fix: s.fix}
}

// keepOrReplace is the fix for a change that only new machines can take.
const keepOrReplace = "keep it as it is, or give it to a new pool of new machines"

func fixedSections() []section {
	return []section{
		{name: "passwd.groups", of: func(c nodeConfig) any { return c.ignition.Passwd.Groups }, fix: "use a file in /etc/sysusers.d"},
		{name: "kernelArguments", of: func(c nodeConfig) any { return c.ignition.KernelArguments }, fix: "use spec.kernelArguments, outside spec.config"},
		{name: "storage.disks", of: func(c nodeConfig) any { return c.ignition.Storage.Disks }, fix: keepOrReplace, override: operatorv1.IrreconcilableValidationOverridesStorageDisks},
		{name: "storage.filesystems", of: func(c nodeConfig) any { return c.ignition.Storage.Filesystems }, fix: keepOrReplace, override: operatorv1.IrreconcilableValidationOverridesStorageFileSystems},
		{name: "storage.raid", of: func(c nodeConfig) any { return c.ignition.Storage.Raid }, fix: keepOrReplace, override: operatorv1.IrreconcilableValidationOverridesStorageRaid},
		{name: "storage.directories", of: func(c nodeConfig) any { return c.ignition.Storage.Directories }, fix: "use a file in /etc/tmpfiles.d"},
		{name: "fips", of: func(c nodeConfig) any { return c.FIPS }, fix: "FIPS is chosen when a cluster is installed"},
	}
}

// irreconcilable returns what makes the MCO refuse a change.
func irreconcilable(from, to nodeConfig, overrides []operatorv1.IrreconcilableValidationOverridesStorage) []obstacle {
	var obstacles []obstacle
	for _, section := range fixedSections() {
		if section.differs(from, to) && !slices.Contains(overrides, section.override) {
			obstacles = append(obstacles, section.obstacle())
		}
	}
	links := section{name: "storage.links", of: func(c nodeConfig) any { return c.ignition.Storage.Links }, fix: "use a file in /etc/tmpfiles.d"}
	if links.differs(from, to) && len(to.ignition.Storage.Links) > 0 {
		obstacles = append(obstacles, links.obstacle())
	}
	users := section{name: "passwd.users", of: func(c nodeConfig) any { return c.ignition.Passwd.Users }}
	if users.differs(from, to) && !onlyCoreLogin(to.ignition.Passwd.Users) {
		obstacles = append(obstacles, obstacle{
			section: users,
			cause:   "the MCO changes only the SSH keys and the password hash of the user core, who needs one of the two",
			fix:     "create other users through /etc/sysusers.d",
		})
	}
	// These files block every new config, whether or not they are what changed.
	if found := unwritable(to.ignition.Storage.Files); len(found) > 0 && !reflect.DeepEqual(from, to) {
		obstacles = append(obstacles, found...)
	}
	return obstacles
}

func onlyCoreLogin(users []ign.PasswdUser) bool {
	return !slices.ContainsFunc(users, func(user ign.PasswdUser) bool {
		hasLogin := user.PasswordHash != nil || len(user.SSHAuthorizedKeys) > 0
		user.PasswordHash, user.SSHAuthorizedKeys = nil, nil
		return !hasLogin || !reflect.DeepEqual(user, ign.PasswdUser{Name: coreUser})
	})
}

// unwritable returns the files that no running node takes.
func unwritable(files []ign.File) []obstacle {
	var obstacles []obstacle
	for _, file := range files {
		switch {
		case len(file.Append) > 0:
			obstacles = append(obstacles, obstacle{file: file.Path, cause: "the MCO cannot append to " + file.Path, fix: "give the whole file as contents"})
		case file.Contents.Source == nil && ptr.Deref(file.Overwrite, false):
			// The merge turns overwrite on where it is unset, and Ignition refuses that without a source.
			obstacles = append(obstacles, obstacle{
				file: file.Path, cause: "no config gives the contents of " + file.Path + ", so the MCO cannot read what it merged",
				fix: "add contents.source; an empty file has data:,",
			})
		case file.Path == forceFile:
			obstacles = append(obstacles, obstacle{file: file.Path, cause: "the MCO refuses to write " + forceFile, fix: "remove it"})
		}
	}
	return obstacles
}
