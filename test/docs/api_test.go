package docs

import (
	"strings"
	"testing"
	"testing/fstest"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/internal/sandbox/controlplane"
	"nodeperch.dev/perch/render/build"
)

func TestProfilesBuild(t *testing.T) {
	built := 0
	for name, page := range pages(t) {
		for _, block := range blocks(page, "yaml") {
			if !strings.Contains(block, "kind: NodeProfile") {
				continue
			}
			built++
			result, err := build.Run(t.Context(), fstest.MapFS{"profile.yaml": {Data: []byte(block)}}, "profile.yaml")
			if err != nil || len(result.Set.MachineConfigs) != 1 {
				t.Errorf("%s: %v", name, err)
			}
		}
	}
	if built == 0 {
		t.Error("found no profiles")
	}
}

func TestAPI(t *testing.T) {
	plane, err := controlplane.Start(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = plane.Stop() })

	t.Run("accepts the manual's objects", server{plane}.acceptsTheManual)
	t.Run("gives the defaults that the reference names", server{plane}.givesDefaults)
	t.Run("refuses a mistyped Rollout", server{plane}.refusesTypos)
}

type server struct{ *controlplane.ControlPlane }

// create lays YAML, which may be a part of an object, over the least that the kind needs.
func (s server) create(t *testing.T, kind, text string) (*unstructured.Unstructured, error) {
	object := &unstructured.Unstructured{}
	if err := yaml.Unmarshal([]byte(text), &object.Object); err != nil {
		return nil, err
	}
	object.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind(kind))
	object.SetNamespace(v1alpha1.Namespace)
	object.SetName("example")
	field, value := []string{"spec", "sourceRef", "name"}, "nodes"
	if kind == "GitRepository" {
		field, value = []string{"spec", "url"}, "https://git.example.com/nodes.git"
	}
	if _, set, _ := unstructured.NestedString(object.Object, field...); !set {
		if err := unstructured.SetNestedField(object.Object, value, field...); err != nil {
			return nil, err
		}
	}
	return object, s.Client.Create(t.Context(), object, client.DryRunAll, client.FieldValidation("Strict"))
}

func (s server) acceptsTheManual(t *testing.T) {
	for name, page := range pages(t) {
		for _, block := range blocks(page, "yaml") {
			for document := range strings.SplitSeq(block, "---\n") {
				kind := "Rollout"
				if name == "docs/git.md" || strings.Contains(document, "kind: GitRepository") {
					kind = "GitRepository"
				}
				if !strings.HasPrefix(document, "spec:") && !strings.Contains(document, "kind: "+kind+"\n") {
					continue
				}
				if _, err := s.create(t, kind, document); err != nil {
					t.Errorf("%s: %v", name, err)
				}
			}
		}
	}
}

func (s server) givesDefaults(t *testing.T) {
	object, err := s.create(t, "Rollout", `spec: {stages: [{pool: worker}], windows: [{schedule: "0 0 * * *", duration: 1h}]}`)
	if err != nil {
		t.Fatal(err)
	}
	got, _ := yaml.Marshal(object.Object["spec"])
	for _, want := range []string{"path: .", "nodeTimeout: 45m", "probe: true", "approval: Automatic", "timeZone: UTC"} {
		if !strings.Contains(string(got), want) {
			t.Errorf("the spec lacks %q:\n%s", want, got)
		}
	}
}

func (s server) refusesTypos(t *testing.T) {
	for spec, want := range map[string]string{
		`nodeTimeout: 45`:                                                   "nodeTimeout",
		`nodeTimeout: 1d`:                                                   "must be a duration",
		`nodeTimeout: 0s`:                                                   "at least 1s",
		`stages: [{pool: a}, {pool: a}]`:                                    "Duplicate",
		`stages: [{pool: a, canary: {nodes: 0}}]`:                           "greater than or equal to 1",
		`stages: [{pool: a, canary: {nodes: "150%"}}]`:                      "should match",
		`stages: [{pool: a, canary: {soak: 10 min}}]`:                       "must be a duration",
		`stages: [{pool: a, canary: {strategy: Quick}}]`:                    "Playground",
		`stages: [{pool: a, canary: {strategy: InPlace, machineSet: m}}]`:   "needs the Playground strategy",
		`windows: [{schedule: "0 0 * * *", duration: 10s}]`:                 "at least 1m",
		`freezes: [{from: 2028-01-03T00:00:00Z, to: 2027-12-20T00:00:00Z}]`: "from must be before to",
		`freezes: [{from: "2027-12-20", to: "2028-01-03"}]`:                 "date-time",
	} {
		if _, err := s.create(t, "Rollout", "spec: {"+spec+"}"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want an error with %q", spec, err, want)
		}
	}
}
