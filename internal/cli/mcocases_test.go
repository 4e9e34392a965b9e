package cli_test

import (
	"bytes"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"nodeperch.dev/perch/internal/cli"
	"nodeperch.dev/perch/render"
)

type mcoCase struct {
	Name                   string
	Configs, Before, After []json.RawMessage
	Policy                 json.RawMessage
	Merged                 map[string]any
	Refused                bool
	Disruption             string
}

func eachMCOCase(t *testing.T, file string, test func(*testing.T, mcoCase)) {
	data, err := os.ReadFile(filepath.Join("testdata", "mco", file))
	if err != nil {
		t.Fatal(err)
	}
	for line := range bytes.Lines(data) {
		var c mcoCase
		if err := json.Unmarshal(line, &c); err != nil {
			t.Fatal(err)
		}
		t.Run(c.Name, func(t *testing.T) { test(t, c) })
	}
}

func listFile(t *testing.T, items ...json.RawMessage) string {
	name := filepath.Join(t.TempDir(), "list.yaml")
	data, err := json.Marshal(map[string]any{"apiVersion": "v1", "kind": "List", "items": items})
	if err == nil {
		err = os.WriteFile(name, data, 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
	return name
}

// outputOf runs a command in this process.
func outputOf(t *testing.T, args ...string) ([]byte, error) {
	var out bytes.Buffer
	command := cli.NewCommand()
	command.SetArgs(args)
	command.SetOut(&out)
	command.SetErr(io.Discard)
	err := command.ExecuteContext(t.Context())
	return out.Bytes(), err
}

func TestMergesAsTheMCODoes(t *testing.T) {
	cluster := listFile(t, []byte(`{"apiVersion": "machineconfiguration.openshift.io/v1", "kind": "ControllerConfig", "spec": {
		"baseOSContainerImage": "example.com/os@sha256:base", "baseOSExtensionsContainerImage": "example.com/ext@sha256:base"}}`))
	eachMCOCase(t, "merge.jsonl", func(t *testing.T, c mcoCase) {
		out, err := outputOf(t, "render", listFile(t, c.Configs...), "--pool", "infra", "--cluster", cluster, "-o", "json")
		if (err != nil) != c.Refused {
			t.Fatalf("error %v, but the MCO refused: %t", err, c.Refused)
		}
		var got struct{ Spec map[string]any }
		if err := json.Unmarshal(out, &got); err != nil && !c.Refused {
			t.Fatal(err)
		}
		if diff := cmp.Diff(c.Merged, got.Spec); diff != "" {
			t.Error(diff)
		}
	})
}

func TestDisruptsAsTheMCODoes(t *testing.T) {
	eachMCOCase(t, "change.jsonl", func(t *testing.T, c mcoCase) {
		cluster := listFile(t, []byte(`{"apiVersion": "operator.openshift.io/v1", "kind": "MachineConfiguration",
			"spec": {"nodeDisruptionPolicy": `+string(c.Policy)+`}}`))
		out, refusal := outputOf(t, "plan", listFile(t, c.After...), "--from", listFile(t, c.Before...), "--cluster", cluster, "-o", "json")
		var plan struct{ Pools []struct{ Disruption string } }
		if err := json.Unmarshal(out, &plan); err != nil {
			t.Fatalf("no plan: %v", refusal)
		}
		got := "None"
		if len(plan.Pools) > 0 {
			got = plan.Pools[0].Disruption
		}
		if c.Name == "same bytes, another encoding" {
			c.Disruption = "None" // The MCO would reboot, so Perch keeps the live entry.
		}
		// The MCO does not look into files, and the cases fill them with any text.
		byMCO := slices.ContainsFunc(render.AsProblems(refusal), func(problem render.Problem) bool { return problem.Check == "" })
		if got != c.Disruption || byMCO != (got == "Irreconcilable") {
			t.Errorf("got %s (%v), want %s", got, refusal, c.Disruption)
		}
	})
}
