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

func TestALargePlanFitsInAComment(t *testing.T) {
	object := plan.ObjectChange{Key: render.Key{Kind: "MachineConfig", Name: strings.Repeat("n", 60)}, Action: plan.Added}
	diff := plan.Diff{Kind: "file", Name: "/a", Action: plan.Added, Text: strings.Repeat("+line\n", 100)}
	view := planview.View{
		Warnings: slices.Repeat(render.Problems{{Cause: strings.Repeat("w", 500)}}, 100),
		Notes:    []string{strings.Repeat("long", 20_000), "short"},
	}
	for i := range 30 {
		view.Pools = append(view.Pools, planview.Pool{
			Name: fmt.Sprint("pool-", i), Cause: "/a",
			Objects: slices.Repeat([]plan.ObjectChange{object}, 40), Changes: slices.Repeat([]plan.Diff{diff}, 40),
		})
	}
	var out strings.Builder
	if err := view.Markdown(&out); err != nil {
		t.Fatal(err)
	}
	if text := out.String(); len(text) > 65_536 || !strings.Contains(text, "`pool-29`") || !strings.HasSuffix(text, "- `short`\n- and 1 more\n") {
		t.Errorf("%d bytes, ending in %q", len(text), text[len(text)-100:])
	}
	if !strings.HasPrefix(out.String(), "## Perch plan\n\n30 pools affected.\n\n### Warnings\n\n- `www") {
		t.Errorf("the comment starts with %q, want the warnings", out.String()[:100])
	}
}
