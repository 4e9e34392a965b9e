package profile

import (
	"path"

	"nodeperch.dev/perch/render"
)

// checkDirectoryPlace catches a directory that systemd would fail to make, without failing any unit.
func (c *compiler) checkDirectoryPlace(field, name string) {
	if top, place := render.PlaceOf(name); place != render.Lasting && place != render.InMemory && c.mountAbove(name+"/") == "" { // A mount point itself counts.
		c.refuse(field, top+" is read-only on a node, or cannot be made", render.LastingPlaces)
	}
}

// mountAbove returns the nearest of the profile's mount points that a path lies below, if any.
func (c *compiler) mountAbove(name string) string {
	for parent := path.Dir(render.FollowOSLinks(name)); len(parent) > 1; parent = path.Dir(parent) {
		if _, found := c.Mounts[parent]; found {
			return parent
		}
	}
	return ""
}
