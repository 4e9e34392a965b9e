package lint_test

import (
	"bytes"
	"compress/gzip"
	"crypto/sha512"
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/coreos/go-systemd/v22/unit"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/render/lint"
)

type mapping = map[string]any

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func check(version string, section, list string, entry mapping) lint.Report {
	return new(lint.Checker).Check(mapping{
		"apiVersion": "machineconfiguration.openshift.io/v1", "kind": "MachineConfig",
		"metadata": mapping{"name": "a", "labels": mapping{machineconfig.RoleLabel: "worker"}},
		"spec":     mapping{"config": mapping{"ignition": mapping{"version": version}, section: mapping{list: []any{entry}}}},
	})
}

func anyVersion(random *rand.Rand) string {
	return pick(random, "2.2.0", "3.0.0", "3.1.0", "3.2.0", "3.3.0", "3.4.0", "3.5.0")
}

// wantOne holds a report to one problem, at this field, that keeps the secret.
func wantOne(t *testing.T, report lint.Report, field string) {
	t.Helper()
	if p := report.Problems; len(p) != 1 || !strings.HasSuffix(p[0].Field, field) || p[0].Fix == "" || strings.Contains(p.Error(), "SECRET") {
		t.Fatalf("want one problem at %s, got: %v", field, p)
	}
}

func dataURL(random *rand.Rand, data []byte) string {
	header := pick(random, "", "text/plain", ";charset=utf-8", "text/plain;charset=utf-8", "text/plain;charset=utf8", "application/octet-stream")
	if random.IntN(2) == 0 {
		return "data:" + header + ";base64," + base64.StdEncoding.EncodeToString(data)
	}
	return "data:" + header + "," + url.PathEscape(string(data))
}

func TestEveryEncodingOfAFilePassesAndEveryDamageIsFound(t *testing.T) {
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 1))
		data := []byte("SECRET")
		for range random.IntN(200) {
			data = append(data, byte(random.UintN(256)))
		}
		var packed bytes.Buffer
		writer := gzip.NewWriter(&packed)
		if _, err := writer.Write(data); err != nil || writer.Close() != nil {
			t.Fatal("cannot gzip")
		}
		version := anyVersion(random)
		file := func(source, compression string) lint.Report {
			contents := mapping{"source": source, "compression": compression, "verification": mapping{"hash": fmt.Sprintf("sha512-%x", sha512.Sum512(data))}}
			return check(version, "storage", "files", mapping{"path": "/a", "filesystem": "root", "mode": int64(0o600), "contents": contents})
		}
		for _, report := range []lint.Report{file(dataURL(random, data), ""), file(dataURL(random, packed.Bytes()), "gzip")} {
			if len(report.Problems)+len(report.Warnings) > 0 {
				t.Fatalf("seed %d: %v %v", seed, report.Problems, report.Warnings)
			}
		}
		other := slices.Clone(data)
		other[random.IntN(len(other))] ^= 1 << random.IntN(8)
		wantOne(t, file(dataURL(random, other), ""), ".hash")
		wantOne(t, file(dataURL(random, data), "gzip"), ".source")
		wantOne(t, file(dataURL(random, packed.Bytes()[:1+random.IntN(packed.Len()-1)]), "gzip"), ".source")
		wantOne(t, file(dataURL(random, data)+pick(random, " ", "%", "%zz", "ü")+"SECRET", ""), ".source")
	}
}

// randomUnit returns lines after any of which another line may stand.
func randomUnit(random *rand.Rand) []string {
	var lines []string
	for range 1 + random.IntN(3) {
		lines = append(lines, pick(random, "", "# [note]\n", "; note\n\n")+pick(random, "[Unit]", "[Service]", "  [Install] ", "[X-Mine]"))
		for range random.IntN(4) {
			lines = append(lines, pick(random,
				"Key=SECRET", "  Key = a=b", "Key=", "", "# no equals sign", "Key=[a] ; b # c", "Key=a \\\n  SECRET \\\n  [b]", "Key=Grüße"))
		}
	}
	return lines
}

func TestEveryUnitThatParsesPassesAndABrokenLineIsNamed(t *testing.T) {
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 2))
		version, dropin := anyVersion(random), random.IntN(2) == 0
		service := func(lines []string) lint.Report {
			entry := mapping{"name": "a.service", "contents": strings.Join(lines, "\n")}
			if dropin {
				entry["name"] = "a.conf"
				entry = mapping{"name": "a.service", "dropins": []any{entry}}
			}
			return check(version, "systemd", "units", entry)
		}
		lines := randomUnit(random)
		if _, err := unit.DeserializeOptions(strings.NewReader(strings.Join(lines, "\n"))); err != nil {
			t.Fatalf("seed %d makes no unit: %v", seed, err)
		}
		if report := service(lines); len(report.Problems)+len(report.Warnings) > 0 {
			t.Fatalf("seed %d: %v %v", seed, report.Problems, report.Warnings)
		}
		at := random.IntN(len(lines) + 1)
		report := service(slices.Insert(lines, at, pick(random, "SECRET", "[SECRET", "[Unit] SECRET", "=SECRET", "[]")))
		wantOne(t, report, ".contents")
		number := 1 + at + strings.Count(strings.Join(lines[:at], ""), "\n")
		if cause := report.Problems[0].Cause; !strings.HasPrefix(cause, fmt.Sprintf("line %d ", number)) {
			t.Fatalf("seed %d: want line %d, got %s", seed, number, cause)
		}
	}
}
