package planview_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/render/plan"
	"nodeperch.dev/perch/render/planview"
)

func TestColourComesFromPerchAlone(t *testing.T) {
	view := planview.View{Notes: []string{"a note"}, Pools: []planview.Pool{{
		Name: "worker", Disruption: v1alpha1.DisruptionIrreconcilable, Cause: "fips",
		Changes: []plan.Diff{{Kind: "file", Name: "/a", Action: plan.Changed, Text: "@@ -1,2 +1,2 @@\n same\n-old\n+\x1b[8mnew\n"}},
	}}}
	var out strings.Builder
	if err := view.Text(&out, true); err != nil {
		t.Fatal(err)
	}
	want := `<1;31mPool worker: running nodes cannot take the change to fips<0m

<1m  changed file /a<0m
<36m    @@ -1,2 +1,2 @@<0m
     same
<31m    -old<0m
<32m    +\x1b[8mnew<0m

<33mNote: a note<0m
<1m1 pool affected.<0m
`
	if diff := cmp.Diff(want, strings.ReplaceAll(out.String(), "\x1b[", "<")); diff != "" {
		t.Error(diff)
	}
}
