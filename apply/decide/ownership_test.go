package decide

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// Every package sees the whole status, so the compiler cannot keep each to its part. This test does, for
// assignments through the Snapshot and through a variable named run.
func TestEachPartOfTheStatusHasOneWriter(t *testing.T) {
	owners := map[string]*regexp.Regexp{
		"run":     regexp.MustCompile(`\bStatus\.(Run|Good|Failed|Pin|Latest|WindowOverride|SkipUpstream|Approved)\b|^run\.`),
		"pools":   regexp.MustCompile(`\bStatus\.(Held|Outdated)\b`),
		"guard":   regexp.MustCompile(`\bStatus\.Guarded\b|^guard\.`),
		"objects": regexp.MustCompile(`\bStatus\.Synced\b`),
		"nodes":   regexp.MustCompile(`\bStatus\.(Moves|Tasks|Deferred|Skipped|Timings)\b`),
		"stage":   regexp.MustCompile(`\bstage\.(Step|Applied)$`),
		".":       regexp.MustCompile(`\bStatus\.(History|Notified)\b`),
	}
	own, _ := filepath.Glob("*.go")
	below, _ := filepath.Glob("*/*.go")
	written := map[string]bool{}
	for _, path := range append(own, below...) {
		if strings.HasSuffix(path, "_test.go") {
			continue
		}
		for _, target := range assignedIn(t, path) {
			for owner, part := range owners {
				if part.MatchString(target) && filepath.Dir(path) != owner {
					t.Errorf("%s assigns to %s, which belongs to package %s", path, target, owner)
				}
				written[owner] = written[owner] || part.MatchString(target)
			}
		}
	}
	for owner := range owners {
		if !written[owner] {
			t.Errorf("nothing assigns to the part of package %s, so its pattern is out of date", owner)
		}
	}
}

func assignedIn(t *testing.T, path string) (targets []string) {
	file, err := parser.ParseFile(token.NewFileSet(), path, nil, 0)
	if err != nil {
		t.Fatal(err)
	}
	for node := range ast.Preorder(file) {
		if assignment, ok := node.(*ast.AssignStmt); ok {
			for _, target := range assignment.Lhs {
				targets = append(targets, types.ExprString(target))
			}
		}
	}
	return targets
}
