package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// clusterPath is one cluster's folder or file, in the current folder and in the earlier checkout.
type clusterPath struct {
	name string
	// deleted is set if a pattern has found the path in the earlier checkout alone.
	deleted bool
}

// clusterPaths returns the paths that the arguments stand for, cleaned and without repeats.
func (o *planOptions) clusterPaths(args []string) (paths []clusterPath, _ error) {
	switch outside := slices.IndexFunc(args, func(arg string) bool { return !filepath.IsLocal(filepath.Clean(arg)) }); {
	case o.fromCheckout == "":
		return nil, usageError{errors.New("to plan several paths, give --from-checkout an earlier checkout of the current folder, such as ../main")}
	case o.from != "":
		return nil, usageError{errors.New("--from and --from-checkout both name the earlier state; keep one")}
	case outside >= 0:
		return nil, usageError{fmt.Errorf("with --from-checkout, %s must be a relative path inside the current folder", args[outside])}
	}
	if info, err := os.Stat(o.fromCheckout); err != nil || !info.IsDir() {
		return nil, fmt.Errorf("--from-checkout %s is not a folder; make it with git worktree add, or give an empty folder if there is no earlier state", o.fromCheckout)
	}
	for _, arg := range args {
		found, err := o.expand(arg)
		if err != nil {
			return nil, err
		}
		for _, path := range found {
			if !slices.ContainsFunc(paths, func(known clusterPath) bool { return known.name == path.name }) {
				paths = append(paths, path)
			}
		}
	}
	if len(paths) > 1 && (o.where.file != "" || o.where.isLive()) {
		return nil, usageError{errors.New("each path is another cluster, so they cannot share one; to use a cluster, plan one path at a time")}
	}
	return paths, nil
}

// expand matches a pattern in both checkouts. A shell would look only in the current one, and so miss a cluster that the change deletes.
func (o *planOptions) expand(arg string) (paths []clusterPath, _ error) {
	if _, err := os.Lstat(arg); err == nil || !strings.ContainsAny(arg, "*?[") {
		return []clusterPath{{name: filepath.Clean(arg)}}, nil
	}
	now, errNow := glob(".", arg)
	earlier, errEarlier := glob(o.fromCheckout, arg)
	switch {
	case errNow != nil || errEarlier != nil:
		return nil, usageError{fmt.Errorf("%s is neither a path nor a pattern; write one like 'clusters/*/'", arg)}
	case len(now)+len(earlier) == 0:
		return nil, fmt.Errorf("%s matches nothing here or in %s; check the pattern", arg, o.fromCheckout)
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(slices.Concat(now, earlier)))) {
		paths = append(paths, clusterPath{name: filepath.FromSlash(name), deleted: !slices.Contains(now, name)})
	}
	return paths, nil
}

// glob matches as a shell does: a final slash asks for folders, and a name that starts with a dot needs a dot in the pattern.
func glob(root, pattern string) ([]string, error) {
	tree, onlyFolders := os.DirFS(root), os.IsPathSeparator(pattern[len(pattern)-1])
	pattern = filepath.ToSlash(filepath.Clean(pattern))
	names, err := fs.Glob(tree, pattern)
	dots := func(name string) int { return strings.Count("/"+name, "/.") }
	return slices.DeleteFunc(names, func(name string) bool {
		info, err := fs.Stat(tree, name)
		return dots(name) > dots(pattern) || onlyFolders && (err != nil || !info.IsDir())
	}), err
}
