package planview_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"nodeperch.dev/perch/render"
	"nodeperch.dev/perch/render/planview"
)

func awkward() planview.Findings {
	return planview.Findings{
		Problems: render.Problems{{File: "a:b, c%\r\n.yaml", Line: 3, Cause: "{0} is [here](https://example.com)\n::error::100%"}},
		Warnings: render.Problems{{Cause: "of no file", Check: "a-check"}},
		Path:     "prod",
	}
}

func TestGitHubKeepsTextAsText(t *testing.T) {
	findings := awkward()
	findings.Warnings[0].Check = ""
	var out strings.Builder
	if err := findings.GitHub(&out); err != nil {
		t.Fatal(err)
	}
	want := `::error file=a%3Ab%2C c%25%0D%0A.yaml,line=3,title=Perch::a:b, c%25\r\n.yaml:3: {0} is [here](https://example.com)\n::error::100%25
::warning title=Perch::of no file
`
	if diff := cmp.Diff(want, out.String()); diff != "" {
		t.Error(diff)
	}
}

func TestSARIFKeepsTextAsText(t *testing.T) {
	var out strings.Builder
	if err := awkward().SARIF(&out); err != nil {
		t.Fatal(err)
	}
	const want = `{"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [{
		"tool": {"driver": {"name": "Perch", "rules": [{"id": "perch-error"}, {"id": "a-check"}]}},
		"results": [
			{"ruleId": "perch-error", "level": "error", "message": {"text": "{{0}} is [here] (https://example.com)\\n::error::100%"},
			 "locations": [{"physicalLocation": {"artifactLocation": {"uri": "./a:b,%20c%25%0D%0A.yaml"}, "region": {"startLine": 3}}}]},
			{"ruleId": "a-check", "level": "warning", "message": {"text": "of no file"},
			 "locations": [{"physicalLocation": {"artifactLocation": {"uri": "prod"}}}]}
		]}]}`
	decode := func(text string) (value any) {
		if err := json.Unmarshal([]byte(text), &value); err != nil {
			t.Fatal(err)
		}
		return value
	}
	if diff := cmp.Diff(decode(want), decode(out.String())); diff != "" {
		t.Error(diff)
	}
}
