package profile

import (
	"fmt"
	"path"

	ign "github.com/coreos/ignition/v2/config/v3_4/types"
)

func (c *compiler) addFiles() {
	for target, spec := range sorted(c.Files) {
		field := "spec.files." + target
		node := ign.File{Node: ign.Node{Overwrite: spec.Overwrite}}
		node.Mode = c.mode(field, spec.Mode, false)
		node.User, node.Group = c.fileUser(field+".user", spec.User), c.fileGroup(field+".group", spec.Group)
		for _, entry := range c.entries(field, spec.Source) {
			if node.Path = target; entry.below != "." {
				node.Path = path.Join(target, entry.below)
			}
			// A file's own entry wins over its folder's, which is how one file gets another mode.
			if _, own := c.Files[node.Path]; own && entry.below != "." {
				continue
			}
			c.nodePath(field, node.Path)
			c.put(file{node, entry.data, field, originOf(field, spec.Source, entry.below)})
		}
	}
}

// entries returns a source's one file, or the files of its folder.
func (c *compiler) entries(field string, source Source) []entry {
	if source.From == "" || source.Inline != nil {
		data, _ := c.contents(field, source)
		return []entry{{below: ".", data: data}}
	}
	entries, err := c.repository.all(source.From)
	if err != nil {
		c.unreadable(field+".from", err)
	} else if len(entries) == 0 {
		c.refuse(field+".from", fmt.Sprintf("the folder %s has no files", source.From), "list an empty folder under spec.directories")
	}
	return entries
}

func (c *compiler) contents(field string, source Source) (data []byte, ok bool) {
	switch {
	case source.Inline != nil && source.From != "":
		c.refuse(field, "there are both inline and from", "keep one; an overlay removes the other by setting it to null")
	case source.Inline != nil:
		return []byte(*source.Inline), true
	case source.From == "":
		c.lack(field, "there are no contents", "set inline or from")
	default:
		data, err := c.repository.file(source.From)
		if err != nil {
			c.unreadable(field+".from", err)
		}
		return data, err == nil
	}
	return nil, false
}
