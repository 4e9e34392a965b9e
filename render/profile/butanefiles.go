package profile

import (
	"cmp"
	"errors"
	"os"
	"path"
	"path/filepath"

	"go.yaml.in/yaml/v3"

	"nodeperch.dev/perch/render"
)

// localPaths returns the values of the keys by which a Butane config reads files.
// A config that does not parse has none, and Butane says what is wrong with it.
func localPaths(source []byte) []*yaml.Node {
	var document yaml.Node
	if yaml.Unmarshal(source, &document) != nil {
		return nil
	}
	return collectLocals(&document, nil)
}

func collectLocals(node *yaml.Node, found []*yaml.Node) []*yaml.Node {
	for i, child := range node.Content {
		found = collectLocals(child, found)
		if node.Kind != yaml.MappingNode || i%2 == 0 {
			continue
		}
		switch value := anchored(child); anchored(node.Content[i-1]).Value {
		case "local", "contents_local":
			found = append(found, value)
		case "ssh_authorized_keys_local":
			for _, item := range value.Content {
				found = append(found, anchored(item))
			}
		}
	}
	return found
}

func anchored(node *yaml.Node) *yaml.Node { return cmp.Or(node.Alias, node) }

// stage copies what the config names into a new folder, which the caller removes.
// Butane reads only from disk, and would follow a link to anywhere.
func (t *translator) stage(locals []*yaml.Node) string {
	if t.FilesDir == "" {
		t.refuse("spec.filesDir", t.From+" reads local files, and no folder is named", "give the folder that you pass to butane --files-dir")
		return ""
	}
	folder, err := os.MkdirTemp("", "perch-butane-")
	if err != nil {
		t.refuse("spec.filesDir", err.Error(), "Butane needs a folder for temporary files")
		return ""
	}
	for _, local := range locals {
		if err := t.copy(path.Join(".", local.Value), folder); err != nil {
			t.problems = append(t.problems, render.Problem{
				File: t.From, Line: local.Line, Object: t.object, Cause: err.Error(), Fix: "local paths start at spec.filesDir",
			})
		}
	}
	return folder
}

func (t *translator) copy(local, folder string) error {
	if !filepath.IsLocal(local) {
		return errors.New(local + " leads out of the files folder")
	}
	entries, err := t.repository.all(path.Join(t.FilesDir, local))
	if err != nil {
		return err
	}
	root, err := os.OpenRoot(folder)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		name := path.Join(local, entry.below)
		// Butane gives mode 0755 to a tree's executable files.
		err = errors.Join(err, root.MkdirAll(path.Dir(name), 0o700), root.WriteFile(name, entry.data, 0o600|entry.mode&0o100))
	}
	return errors.Join(err, root.Close())
}
