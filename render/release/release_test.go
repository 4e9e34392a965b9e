package release_test

import (
	"slices"
	"testing"

	"nodeperch.dev/perch/render/release"
)

func TestParse(t *testing.T) {
	for version, want := range map[string]string{
		"4.18": "4.18", "v4.18": "4.18", "4.18.21": "4.18", "4.20.0-okd-scos.1": "4.20", "5.0.0-0.nightly": "5.0",
		"": "", "4": "", "4.x": "", "1.29": "", "0.0.1-snapshot": "", "4.180": "",
	} {
		if got, err := release.Parse(version); got.String() != want || (err != nil) != (want == "") {
			t.Errorf("Parse(%q) = %q, %v; want %q", version, got, err, want)
		}
	}
}

func TestFlagRefusesAnOldRelease(t *testing.T) {
	var flag release.Release
	if err := flag.Set("4.9"); err == nil || flag.Known() {
		t.Errorf("4.9 was taken as %q, with error %v", flag, err)
	}
}

func TestLaterAndUnknownReleasesFollowTheNewest(t *testing.T) {
	for _, r := range []release.Release{{}, {Major: 4, Minor: 23}, {Major: 5}} {
		if r.Has(release.PlatformSetsImage) || !r.Has(release.RefusesSwap) || slices.Contains(r.Extensions(), "wasm") {
			t.Errorf("release %q has the rules of an older one", r)
		}
	}
}

func TestDescribe(t *testing.T) {
	all := release.All()
	if got, want := release.Describe(slices.Concat(all[:3], all[5:6])), "4.16 to 4.18 and 4.21"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
