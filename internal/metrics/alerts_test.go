package metrics_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"
)

type ruleFile struct {
	Groups []struct {
		Name  string `json:"name"`
		Rules []struct {
			Alert       string            `json:"alert"`
			Expr        string            `json:"expr"`
			For         string            `json:"for,omitempty"`
			Labels      map[string]string `json:"labels"`
			Annotations map[string]string `json:"annotations"`
		} `json:"rules"`
	} `json:"groups"`
}

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	return string(data)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func rules(t *testing.T) ruleFile {
	t.Helper()
	var manifest struct {
		Spec ruleFile `json:"spec"`
	}
	must(t, yaml.Unmarshal([]byte(read(t, "../../config/monitoring/alerts.yaml")), &manifest))
	return manifest.Spec
}

func TestAlertsFireInPrometheus(t *testing.T) {
	if _, err := exec.LookPath("promtool"); err != nil && os.Getenv("PERCH_NEED_TOOLS") == "" {
		t.Skip("promtool is not installed")
	}
	dir := t.TempDir()
	data, err := yaml.Marshal(rules(t))
	must(t, err)
	must(t, os.WriteFile(filepath.Join(dir, "rules.yaml"), data, 0o600))
	must(t, os.CopyFS(dir, os.DirFS("testdata")))
	for _, args := range []string{"check rules rules.yaml", "test rules alerts.yaml week.yaml", "check metrics"} {
		promtool := exec.CommandContext(t.Context(), "promtool", strings.Fields(args)...)
		promtool.Dir, promtool.Stdin = dir, strings.NewReader(read(t, "testdata/scrape.txt"))
		if out, err := promtool.CombinedOutput(); err != nil {
			t.Errorf("promtool %s: %v\n%s", args, err, out)
		}
	}
}

func TestAlertsAskForWhatIsServed(t *testing.T) {
	served := read(t, "testdata/scrape.txt")
	for _, rule := range rules(t).Groups[0].Rules {
		for _, name := range regexp.MustCompile(`perch_\w+`).FindAllString(rule.Expr, -1) {
			if !strings.Contains(served, "# TYPE "+name+" ") {
				t.Errorf("%s asks for %s, which is not served", rule.Alert, name)
			}
		}
	}
}

func TestManualListsEveryMetricAndAlert(t *testing.T) {
	manual := read(t, "../../docs/operating.md")
	names := regexp.MustCompile(`perch_\w+`).FindAllString(read(t, "testdata/scrape.txt"), -1)
	for _, rule := range rules(t).Groups[0].Rules {
		names = append(names, rule.Alert)
	}
	for _, name := range names {
		if !strings.Contains(manual, "`"+name+"`") {
			t.Errorf("docs/operating.md leaves %s out", name)
		}
	}
}

func TestAlertsLeadToASectionOfTheRunbook(t *testing.T) {
	for _, rule := range rules(t).Groups[0].Rules {
		page, section, _ := strings.Cut(rule.Annotations["runbook"], "#")
		heading := regexp.MustCompile(`(?im)^#+ ` + strings.ReplaceAll(section, "-", "[ -]") + `$`)
		if !heading.MatchString(read(t, filepath.Join("../..", page))) {
			t.Errorf("%s leads to %s, which has no section %q", rule.Alert, page, section)
		}
	}
}
