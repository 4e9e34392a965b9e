package profile

import (
	"strings"

	systemd "github.com/coreos/go-systemd/v22/unit"
)

func (c *compiler) addMounts() {
	for where, mount := range sorted(c.Mounts) {
		field := "spec.mounts." + where
		c.nodePath(field, where)
		if mount.Type != "" {
			c.word(field+".type", mount.Type, "._-")
		}
		for i, option := range mount.Options {
			c.line(item(field+".options", i), option)
		}
		// Wanted by multi-user.target and not required by local-fs.target,
		// because a missing disk would then leave the node in an emergency shell.
		c.enable(field, systemd.UnitNamePathEscape(where)+".mount", "multi-user.target",
			"[Unit]",
			"Before=crio.service kubelet.service",
			"[Mount]",
			setting("What", c.line(field+".device", mount.Device)),
			setting("Where", where),
			setting("Type", mount.Type),
			setting("Options", strings.Join(mount.Options, ",")),
		)
	}
}
