package check_test

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/apply/check"
)

func TestNothingToCheckNeedsNoCluster(t *testing.T) {
	r := newRig(t, "{probe: false, checks: [{name: a, pools: [master], job: {image: a}}]}")
	evidence, again, err := check.New(nil, nil, nil, r.clock, "").Run(t.Context(), r.trial, v1alpha1.Evidence{})
	if !cmp.Equal(evidence, v1alpha1.Evidence{}) || again != (time.Time{}) || err != nil {
		t.Errorf("got %v, %v, %v", evidence, again, err)
	}
}

func TestTheAPIServerRefusesBadChecks(t *testing.T) {
	for spec, want := range map[string]string{
		"checks: [{name: a}]": "exactly one of",
		"checks: [{name: a, module: {name: a}, job: {image: a}}]":                                      "exactly one of",
		"checks: [{name: files, module: {name: a}}]":                                                   "built-in checks",
		"checks: [{name: A b, module: {name: a}}]":                                                     "lower-case",
		"checks: [{name: a, module: {name: a}}, {name: a, module: {name: b}}]":                         "Duplicate",
		"{probe: false, checks: [{name: a, module: {name: a}}]}":                                       "probe: false",
		"checks: [{name: a, module: {name: ../a}}]":                                                    "module's name",
		"checks: [{name: a, mount: {path: var}}]":                                                      "start with /",
		"checks: [{name: a, unit: {name: chronyd}}]":                                                   "whole name",
		"checks: [{name: a, sysctl: {name: net/../../x, value: 1}}]":                                   "such as net.ipv4",
		"checks: [{name: a, job: {image: a, serviceAccountName: perch}}]":                              "controller's own",
		"checks: [{name: a, prometheus: {query: up, expect: '= 1'}}]":                                  "and a number",
		"checks: [{name: a, prometheus: {query: up, expect: '> 0', interval: 0s}}]":                    "from 1s to 5m",
		"checks: [{name: a, prometheus: {query: up, expect: '> 0', secretRef: {name: a}}}]":            "secretRef needs url",
		"checks: [{name: a, prometheus: {query: up, expect: '> 0', url: 'https://u:p@prom.example'}}]": "without credentials",
	} {
		if _, err := createRollout(t, spec); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", spec, err, want)
		}
	}
}
