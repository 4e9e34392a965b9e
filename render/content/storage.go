package content

import (
	"path"
	"slices"
)

const noCRIO = "CRI-O does not start"

// checkStorage reads containers-storage.conf(5). Most of its switches are text, such as skip_mount_home = "true".
func (c *checker) checkStorage(_ *file, t *text) {
	var conf struct {
		Storage struct {
			Driver, RunRoot, GraphRoot string
			Options                    struct {
				Images []string          `toml:"additionalimagestores"`
				Pull   map[string]string `toml:"pull_options"`
			}
		}
	}
	format := tomlFormat{storageConfCheck, noCRIO, tomlKeys(map[string]string{
		"storage String":                 "driver runroot graphroot imagestore rootless_storage_path",
		"storage Array":                  "driver_priority",
		"storage Bool":                   "transient_store",
		"storage.options Array":          "additionalimagestores additionallayerstores",
		"storage.options String":         "size ignore_chown_errors skip_mount_home mount_program mountopt",
		"storage.options.overlay String": "size inodes ignore_chown_errors skip_mount_home mount_program mountopt force_mask",
		// Older releases ship a file with this table. It has no effect on the overlay driver.
		"storage.options.thinpool Any": "size mountopt",
	})}
	if !c.decodeTOML(t, format, &conf) {
		return
	}
	var flaws []flaw
	if !slices.Contains([]string{"", "overlay", "overlay2", "vfs", "btrfs", "zfs", "aufs", "devicemapper"}, conf.Storage.Driver) {
		flaws = append(flaws, flaw{"driver", "there is no such storage driver", "use overlay"})
	}
	for _, store := range conf.Storage.Options.Images {
		if store != "" && !path.IsAbs(store) {
			flaws = append(flaws, flaw{store, "an additional image store is not an absolute path", "start it with /"})
		}
	}
	c.refuseFlaws(storageConfCheck, t, noCRIO, flaws)
}

// checkContainersConf reads containers.conf(5). New machines run podman to update their OS before they join the cluster.
func (c *checker) checkContainersConf(_ *file, t *text) {
	c.decodeTOML(t, tomlFormat{check: containersConfCheck, outcome: "podman fails, and new machines cannot join"}, &struct{}{})
}
