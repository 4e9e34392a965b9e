package plan_test

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"testing"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/render"
	"nodeperch.dev/perch/render/plan"
)

func TestOnlyNewMistakesAreRefused(t *testing.T) {
	file := func(name, path, text string) *mcfgv1.MachineConfig {
		return withStorage(name, `files: [{path: `+path+`, contents: {source: "data:,`+text+`"}}]`)
	}
	sysctl := func(name, text string) *mcfgv1.MachineConfig { return file(name, "/etc/sysctl.d/99-a.conf", text) }
	policy := func(text string) *mcfgv1.MachineConfig { return file("a", "/etc/containers/policy.json", text) }
	kubelet := func(name, settings string) render.Object {
		return fromYAML[mcfgv1.KubeletConfig](`{metadata: {name: %s}, spec: {kubeletConfig: {%s},
			machineConfigPoolSelector: {matchLabels: {pools.operator.machineconfiguration.openshift.io/worker: ""}}}}`, name, settings)
	}
	bad, onMaster, other := sysctl("a", "kernel.panic=0"), sysctl("m", "kernel.panic=0"), file("b", "/etc/b", "")
	onMaster.Labels[machineconfig.RoleLabel] = machineconfig.Master

	for name, test := range map[string]struct {
		from, to render.Set
		want     string
	}{
		"new":                       {to: setOf(bad), want: "refused"},
		"live":                      {setOf(bad), setOf(bad), "warned"},
		"live, beside a change":     {setOf(bad), setOf(bad, other), "warned"},
		"live, on another line":     {setOf(bad), setOf(sysctl("a", "a.b=1%0Akernel.panic=0")), "warned"},
		"live, in a renamed object": {setOf(bad), setOf(sysctl("c", "kernel.panic=0")), "warned"},
		"live, and in a new pool":   {setOf(bad), setOf(bad, gpuPool("gpu")), "warned"},
		"live in another pool":      {setOf(onMaster), setOf(onMaster, bad), "refused"},
		"changed to another value":  {setOf(bad), setOf(sysctl("a", "kernel.panic=1")), "refused"},
		"no longer overridden":      {setOf(bad, sysctl("c", "")), setOf(bad), "refused"},
		"broken in another way":     {setOf(policy("a")), setOf(policy("b")), "refused"},
		"a live file below a file":  {setOf(other, file("c", "/etc/b/c", "1")), setOf(other, file("c", "/etc/b/c", "2")), "warned"},
		"waived":                    {to: setOf(annotated(sysctl("a", "kernel.panic=0"), v1alpha1.SkipChecksAnnotation, "kubelet-sysctl"))},
		"another check is waived":   {to: setOf(annotated(sysctl("a", "kernel.panic=0"), v1alpha1.SkipChecksAnnotation, "unit-key")), want: "refused"},
		"the kubelet allows it":     {to: setOf(bad, kubelet("k", "protectKernelDefaults: false"))},
		"and then no longer does":   {setOf(bad, kubelet("k", "protectKernelDefaults: false")), setOf(bad, kubelet("k", "maxPods: 9")), "refused"},
		"a new kubelet setting":     {to: setOf(kubelet("k", "containerLogMaxSize: 50m")), want: "refused"},
		"a live one":                {setOf(kubelet("k", "containerLogMaxSize: 50m")), setOf(kubelet("k", "containerLogMaxSize: 50m, maxPods: 9")), "warned"},
		"a runtime setting": {to: setOf(fromYAML[mcfgv1.ContainerRuntimeConfig](`{metadata: {name: r}, spec: {containerRuntimeConfig: {overlaySize: 500m},
			machineConfigPoolSelector: {matchLabels: {a: b}}}}`)), want: "refused"},
	} {
		t.Run(name, func(t *testing.T) {
			planned, err := plan.Since(smallCluster(), plan.Earlier{Set: test.from}, test.to)
			outcome := func(word string, problems render.Problems) string {
				if slices.ContainsFunc(problems, func(problem render.Problem) bool { return problem.Check != "" }) {
					return word
				}
				return ""
			}
			if got := cmp.Or(outcome("refused", render.AsProblems(err)), outcome("warned", planned.Warnings)); got != test.want {
				t.Errorf("got %q, want %q: %v\n%v", got, test.want, err, planned.Warnings)
			}
		})
	}
}

func TestTheLimitOnRepeatsDoesNotDecideWhatIsNew(t *testing.T) {
	for _, format := range []struct{ path, head, mistake string }{
		{"/etc/sudoers.d/a", "", "u%d ALL=(ALL) NOPASSWD ALL\n"},
		{"/etc/containers/registries.conf.d/a.conf", "", "[[registry]]\nlocation = 'https://r%d.example.com'\n"},
		{"/etc/systemd/system/a.service", "[Service]\nExecStart=/bin/a\n", "-x%d\n"},
		{"/etc/NetworkManager/conf.d/a.conf", "[main]\n", "a%d\n"},
	} {
		mistakes := func(first, last int) render.Set {
			var text strings.Builder
			for i := first; i <= last; i++ {
				fmt.Fprintf(&text, format.mistake, i)
			}
			return setOf(withStorage("a", `files: [{path: `+format.path+`, contents: {source: "data:,`+url.PathEscape(format.head+text.String())+`"}}]`))
		}
		for name, test := range map[string]struct {
			to              render.Set
			refused, warned int
		}{
			"one is mended":  {to: mistakes(2, 12), warned: 10},
			"one is added":   {to: mistakes(1, 13), refused: 1},
			"many are added": {to: mistakes(1, 50), refused: 10},
		} {
			planned, err := plan.Since(smallCluster(), plan.Earlier{Set: mistakes(1, 12)}, test.to)
			warned := slices.DeleteFunc(planned.Warnings, func(problem render.Problem) bool { return problem.Check == "" })
			if len(render.AsProblems(err)) != test.refused || err == nil && len(warned) != test.warned {
				t.Errorf("%s, %s: want %d refusals and %d warnings, got\n%v\n%v", format.path, name, test.refused, test.warned, err, warned)
			}
		}
	}
}
