package build_test

import (
	"fmt"
	"strings"
	"testing"

	"nodeperch.dev/perch/render"
	"nodeperch.dev/perch/render/build"
)

const otherJSONPatch = "- {op: add, path: /spec/fips, value: false}"

func TestLargeNumbersKeepTheirDigits(t *testing.T) {
	for _, number := range []string{"2097152", "9007199254740993", "9223372036854775807", "18446744073692774399", "18446744073709551615", "-9007199254740993"} {
		quoted, err := build.Run(t.Context(), patchedProfile(`sysctls: {a.b: "`+number+`"}`, ""), "a.yaml")
		if err != nil {
			t.Fatal(err)
		}
		unquoted, other := "sysctls: {a.b: "+number+"}", "sysctls: {a.b: 1}"
		for name, test := range map[string]struct{ spec, patch, path string }{
			"in a file":           {unquoted, "", "a.yaml"},
			"under a merge patch": {unquoted, profileHead + "  fips: false", "."},
			"under a JSON patch":  {unquoted, otherJSONPatch, "."},
			"in a merge patch":    {other, profileHead + "  " + unquoted, "."},
			"in a JSON patch":     {other, "- {op: add, path: /spec/sysctls/a.b, value: " + number + "}", "."},
		} {
			result, err := build.Run(t.Context(), patchedProfile(test.spec, test.patch), test.path)
			if err != nil || render.Digest(result.Set) != render.Digest(quoted.Set) {
				t.Errorf("%s %s does not build as it does in quotes: %v", number, name, err)
			}
		}
	}
}

func TestNumbersThatKustomizeRoundsAlikeAreRefused(t *testing.T) {
	_, err := build.Run(t.Context(), patchedProfile("sysctls: {a.b: 18446744073709551615, a.c: 18446744073709551614}", otherJSONPatch), ".")
	if !strings.Contains(fmt.Sprint(err), "NodeProfile a: kustomize has rounded") {
		t.Errorf("got %v", err)
	}
}
