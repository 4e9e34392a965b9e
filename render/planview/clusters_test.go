package planview_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"nodeperch.dev/perch/render"
	"nodeperch.dev/perch/render/plan"
	"nodeperch.dev/perch/render/planview"
)

func comment(t *testing.T, clusters planview.Clusters) string {
	var out strings.Builder
	if err := clusters.Markdown(&out); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestManyClustersFitInAComment(t *testing.T) {
	for count, want := range map[int][]string{
		1:    {"## `c0`", "+line"},
		6:    {"## `c5`", "+line"},
		1000: {"| and ", "more clusters.**"},
	} {
		var clusters planview.Clusters
		for i := range count {
			diff := plan.Diff{Kind: "file", Name: fmt.Sprint("/", i), Action: plan.Added, Text: strings.Repeat("+line\n", 100)}
			clusters = append(clusters, planview.Cluster{Path: fmt.Sprint("c", i), View: planview.View{
				Pools: []planview.Pool{{Name: "worker", Disruption: "Reboot", Changes: slices.Repeat([]plan.Diff{diff}, 1+600/count)}},
			}})
		}
		clusters = append(clusters, planview.Cluster{Path: "last", View: planview.View{Problems: render.Problems{{Cause: "the cause"}}}})
		text := comment(t, clusters)
		if len(text) > 64_000 {
			t.Errorf("%d clusters take %d bytes", count, len(text))
		}
		for _, part := range append(want, "|---|\n| `last` | - | Refused: 1 problem | 0 |\n", "- `the cause`") {
			if !strings.Contains(text, part) {
				t.Errorf("the comment for %d clusters lacks %q", count, part)
			}
		}
	}
}

func TestAFolderNameStaysInItsCell(t *testing.T) {
	text := comment(t, planview.Clusters{{Path: "a|`@all`\n/merge"}})
	if want := "| `` a\\|`@all`\\n/merge `` | - | No changes | 0 |\n"; !strings.HasSuffix(text, want) {
		t.Errorf("got %q, want it to end in %q", text, want)
	}
}
