package plan_test

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/render"
	"nodeperch.dev/perch/render/plan"
)

func withText(text string) render.Object {
	return withFile("50-a", "data:;base64,"+base64.StdEncoding.EncodeToString([]byte(text)))
}

func firstDiff(t *testing.T, from, to render.Set) plan.Diff {
	t.Helper()
	plan, err := plan.Between(smallCluster().With(from), from, to)
	if err != nil {
		t.Fatal(err)
	}
	return plan.Pools[0].Diffs(false)[0]
}

func TestADiffMasksAValueOrTheWholeFile(t *testing.T) {
	for text, want := range map[string]plan.Diff{
		"level=2\n":           {},
		"password=hush\n":     {MaskedValues: true},
		"password:\n  hush\n": {Masked: true},
	} {
		diff := firstDiff(t, render.Set{}, setOf(withText(text)))
		if diff.Masked != want.Masked || diff.MaskedValues != want.MaskedValues || (diff.Text == "") != want.Masked || strings.Contains(diff.Text, "hush") {
			t.Errorf("%q: got %+v", text, diff)
		}
	}
}

func TestADiffShowsThatACredentialChanges(t *testing.T) {
	const file = "token=kept\nlevel=%d\npassword=%s\n"
	before, after := withText(fmt.Sprintf(file, 1, "old")), withText(fmt.Sprintf(file, 2, "new"))
	const want = "@@ -1,3 +1,3 @@\n token=<masked>\n-level=1\n-password=<masked>\n+level=2\n+password=<masked>\n"
	if got := firstDiff(t, setOf(before), setOf(after)).Text; got != want {
		t.Errorf("got:\n%swant:\n%s", got, want)
	}
	if got := firstDiff(t, setOf(before), setOf(annotated(after, v1alpha1.ShowAnnotation, "/etc/a"))).Text; !strings.Contains(got, "+password=new") {
		t.Errorf("a file that is listed to be shown has the diff:\n%s", got)
	}
}

func TestABrokenLiveUnitIsNotQuoted(t *testing.T) {
	for _, version := range []string{"2.2.0", "3.4.0"} {
		broken := workerConfig("50-live", `config: {ignition: {version: `+version+`}, systemd: {units: [{name: a.service, contents: "[Service] TOKEN=hush"}]}}`)
		_, err := plan.Between(smallCluster().With(setOf(broken)), render.Set{}, setOf(withFile("60-a", "data:,")))
		if err == nil || !strings.Contains(err.Error(), "invalid unit content") || strings.Contains(err.Error(), "hush") {
			t.Errorf("%s: %v", version, err)
		}
	}
}
