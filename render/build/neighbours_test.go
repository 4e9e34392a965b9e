package build_test

import (
	"strings"
	"testing"
	"testing/fstest"

	"nodeperch.dev/perch/render/build"
)

func TestWhatTheOSOrTuneDOwnsIsWarnedOf(t *testing.T) {
	for spec, want := range map[string]string{
		`role: worker, users: {kube: {uid: 700}}`:                         "spec.users.kube: RHCOS already has a user kube, with the number 996",
		`role: worker, users: {video: {uid: 700}}`:                        "spec.users.video: RHCOS already has a group video",
		`role: worker, users: {agent: {uid: 996}}`:                        "the number 996 to the user kube",
		`role: worker, groups: {ops: {gid: 801}}`:                         "spec.groups.ops: RHCOS gives the number 801 to the group hugetlbfs",
		`role: worker, cpuGovernor: powersave`:                            "spec.cpuGovernor: TuneD sets the governor",
		`role: worker, users: {core: {groups: [ops]}, agent: {uid: 700}}`: "",
	} {
		profile := "{apiVersion: nodeperch.dev/v1alpha1, kind: NodeProfile, metadata: {name: a}, spec: {" + spec + "}}"
		result, err := build.Run(t.Context(), fstest.MapFS{"a.yaml": {Data: []byte(profile)}}, "a.yaml")
		if err != nil {
			t.Fatal(err)
		}
		if got := result.Warnings.Error(); !strings.Contains(got, want) || len(result.Warnings) != min(len(want), 1) {
			t.Errorf("%s\n got: %s\nwant: %s", spec, got, want)
		}
	}
}
