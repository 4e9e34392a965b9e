package content

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	ign "github.com/coreos/ignition/v2/config/v3_5/types"
	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	"github.com/vincent-petithory/dataurl"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/render"
	"nodeperch.dev/perch/render/mco"
	"nodeperch.dev/perch/render/release"
)

// part is one entry of a config. Each part of a test gets a MachineConfig of its own, so every test reads a merged result.
type part func(*mcfgv1.MachineConfigSpec, *ign.Config)

func withMode(path string, mode int, contents string) part {
	return func(_ *mcfgv1.MachineConfigSpec, config *ign.Config) {
		written := ign.File{Node: ign.Node{Path: path}}
		written.Mode, written.Contents.Source = &mode, new(dataurl.EncodeBytes([]byte(contents)))
		config.Storage.Files = append(config.Storage.Files, written)
	}
}

func plain(path, contents string) part { return withMode(path, 0o644, contents) }

func ignitionUnit(u ign.Unit) part {
	return func(_ *mcfgv1.MachineConfigSpec, config *ign.Config) {
		config.Systemd.Units = append(config.Systemd.Units, u)
	}
}

// lines lets a test write a unit on one line, with | for each line end.
func lines(text string) string { return strings.ReplaceAll(text, "|", "\n") + "\n" }

func present(name, text string) part {
	return ignitionUnit(ign.Unit{Name: name, Contents: new(lines(text))})
}

func enabled(name, text string) part {
	u := ign.Unit{Name: name, Enabled: new(true)}
	if text != "" {
		u.Contents = new(lines(text))
	}
	return ignitionUnit(u)
}

func dropIn(name, text string) part {
	return ignitionUnit(ign.Unit{Name: name, Dropins: []ign.Dropin{{Name: "50-a.conf", Contents: new(lines(text))}}})
}

// runs is an enabled service with one command.
func runs(command string) part {
	return enabled("a.service", "[Service]|ExecStart="+command+"|[Install]|WantedBy=multi-user.target")
}

func kernel(arguments ...string) part {
	return func(spec *mcfgv1.MachineConfigSpec, _ *ign.Config) { spec.KernelArguments = arguments }
}

func poolOf(t testing.TB, parts ...part) Pool {
	t.Helper()
	pool := Pool{Name: machineconfig.Worker, Merger: &mco.Merger{}}
	for i, add := range parts {
		config, ignition := &mcfgv1.MachineConfig{}, ign.Config{Ignition: ign.Ignition{Version: "3.4.0"}}
		config.Name = fmt.Sprintf("%03d", i)
		add(&config.Spec, &ignition)
		config.Spec.Config.Raw, _ = json.Marshal(ignition)
		if _, err := pool.Merger.Parse(config.Spec.Config.Raw); err != nil {
			t.Fatal(err)
		}
		pool.Sources = append(pool.Sources, config)
	}
	pool.Merged = pool.Merger.MergeUnchecked(pool.Sources, mco.MergeOptions{})
	return pool
}

func kubeletFindings(t testing.TB, settings string, r release.Release) []Finding {
	t.Helper()
	raw, err := yaml.YAMLToJSON([]byte("{" + settings + "}"))
	if err != nil {
		t.Fatal(err)
	}
	return CheckKubeletConfig(&mcfgv1.KubeletConfig{Spec: mcfgv1.KubeletConfigSpec{KubeletConfig: &runtime.RawExtension{Raw: raw}}}, r)
}

// verdicts sums findings up as "refuse policy-json:3, warn unit-key", with the line in the contents where there is one.
func verdicts(findings []Finding) string {
	var all []string
	for _, finding := range findings {
		verdict := map[bool]string{true: "warn ", false: "refuse "}[finding.Severity == Warn] + finding.Check
		if finding.ContentLine > 0 {
			verdict += fmt.Sprint(":", finding.ContentLine)
		}
		all = append(all, verdict)
	}
	return strings.Join(all, ", ")
}

func refuses(findings []Finding, checks ...string) bool {
	return slices.ContainsFunc(findings, func(f Finding) bool { return f.Severity != Warn && slices.Contains(checks, f.Check) })
}

// secret stands in the tests' files wherever a message might be tempted to quote them.
const secret = "hunter2"

type example struct {
	// want is as verdicts returns it, and may go on after " ~ " with a text that the messages have.
	want  string
	parts []part
}

func is(want string, parts ...part) example { return example{want, parts} }

func expect(t *testing.T, findings []Finding, want string) {
	t.Helper()
	want, text, _ := strings.Cut(want, " ~ ")
	var said render.Problems
	for _, finding := range findings {
		if said = append(said, finding.Problem); finding.Fix == "" || finding.Field == "" || !slices.Contains(Names(), finding.Check) {
			t.Errorf("%s lacks a fix, a field or a known check", finding)
		}
	}
	if got := verdicts(findings); got != want || !strings.Contains(said.Error(), text) || strings.Contains(said.Error(), secret) {
		t.Errorf("got %q, want %q with %q and no secret:\n%s", got, want, text, said)
	}
}

func tryExamples(t *testing.T, examples map[string]example) {
	t.Helper()
	for name, e := range examples {
		t.Run(name, func(t *testing.T) { expect(t, Check(poolOf(t, e.parts...)), e.want) })
	}
}
