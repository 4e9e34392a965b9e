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
