package plan_test

import (
	"fmt"
	"strings"
	"testing"

	configv1 "github.com/openshift/api/config/v1"
	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/render"
	"nodeperch.dev/perch/render/mco"
	"nodeperch.dev/perch/render/plan"
)

func fromYAML[T any](text string, args ...any) *T {
	var object T
	if err := yaml.UnmarshalStrict(fmt.Appendf(nil, text, args...), &object); err != nil {
		panic(err)
	}
	return &object
}

func workerConfig(name, spec string) *mcfgv1.MachineConfig {
	return fromYAML[mcfgv1.MachineConfig](`{metadata: {name: %s, labels: {%s: worker}}, spec: {%s}}`, name, machineconfig.RoleLabel, spec)
}

func withStorage(name, storage string) *mcfgv1.MachineConfig {
	return workerConfig(name, `config: {ignition: {version: 3.4.0}, storage: {`+storage+`}}`)
}

func withFile(name, source string) *mcfgv1.MachineConfig {
	return withStorage(name, `files: [{path: /etc/a, contents: {source: "`+source+`"}}]`)
}

func maxPods(name string, pods int) *mcfgv1.KubeletConfig {
	return fromYAML[mcfgv1.KubeletConfig](`{metadata: {name: %s}, spec: {kubeletConfig: {maxPods: %d},
		machineConfigPoolSelector: {matchLabels: {pools.operator.machineconfiguration.openshift.io/worker: ""}}}}`, name, pods)
}

func gpuPool(label string) *mcfgv1.MachineConfigPool {
	return fromYAML[mcfgv1.MachineConfigPool](`{metadata: {name: gpu}, spec: {nodeSelector: {matchLabels: {%s: ""}},
		machineConfigSelector: {matchExpressions: [{key: %s, operator: In, values: [worker, gpu]}]}}}`, label, machineconfig.RoleLabel)
}

func annotated[T render.Object](object T, key, value string) T {
	object.SetAnnotations(map[string]string{key: value})
	return object
}

func setOf(objects ...render.Object) (s render.Set) {
	for _, object := range objects {
		if err := s.Add(object); err != nil {
			panic(err)
		}
	}
	return s
}

// smallCluster reads Ignition 3.4, and has no master node, two workers and one infra node.
func smallCluster() *mco.Cluster {
	c := &mco.Cluster{Live: setOf(annotated(withStorage("00-worker", ""), machineconfig.GeneratedByAnnotation, "1"))}
	c.AssumePools([]string{"infra"})
	for name, label := range map[string]string{"a": "plain", "b": "gpu", "c": machineconfig.NodeRolePrefix + "infra"} {
		c.Nodes = append(c.Nodes, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{machineconfig.NodeRolePrefix + "worker": "", label: ""}}})
	}
	return c
}

func TestPlan(t *testing.T) {
	const both = "infra Reboot, worker Reboot"
	one, two := withFile("50-a", "data:,1"), withFile("50-a", "data:,2")
	gpuOnly := withFile("50-gpu", "data:,gpu")
	gpuOnly.Labels[machineconfig.RoleLabel] = "gpu"
	private := func(source string) *mcfgv1.MachineConfig {
		return withStorage("50-a", `files: [{path: /etc/a, mode: 0600, contents: {source: "`+source+`"}}]`)
	}
	decimal := func(source string) *mcfgv1.MachineConfig {
		return withStorage("50-a", `files: [{path: /etc/a, mode: 400, contents: {source: "`+source+`"}}]`)
	}
	for name, test := range map[string]struct {
		from, to             render.Set
		pools, says, refusal string
	}{
		"inheritance":        {from: setOf(one), to: setOf(two), pools: both, says: "-1"},
		"renamed, reencoded": {from: setOf(one), to: setOf(withFile("60-b", "data:;base64,MQ=="))},
		"overridden":         {from: setOf(one, withFile("60-b", "data:,3")), to: setOf(two, withFile("60-b", "data:,3")), says: "overridden by MachineConfig 60-b"},
		"kubelet":            {from: setOf(maxPods("a", 300)), to: setOf(maxPods("a", 400)), pools: both, says: "+maxPods: 400"},
		"kubelet that loses": {from: setOf(maxPods("a", 300), maxPods("b", 1)), to: setOf(maxPods("a", 400), maxPods("b", 1)), says: "overridden by KubeletConfig b"},
		"new pool":           {to: setOf(gpuPool("gpu"), gpuOnly), pools: "gpu Reboot"},
		"new pool, alike":    {to: setOf(gpuPool("gpu"))},
		"removed pool":       {from: setOf(gpuPool("gpu"), gpuOnly), pools: "worker Reboot"},
		"no pool":            {to: setOf(gpuOnly), says: "50-gpu matches no pool"},
		"no node":            {to: setOf(gpuPool("none"), gpuOnly), says: "50-gpu matches no node"},
		"two custom pools":   {to: setOf(gpuPool(machineconfig.NodeRolePrefix + "infra")), refusal: "node c would land in two custom pools"},
		"part of worker":     {to: setOf(fromYAML[mcfgv1.MachineConfigPool](`{metadata: {name: worker}, spec: {maxUnavailable: 2}}`))},
		"irreversible":       {from: setOf(annotated(withFile("50-a", "data:,1"), v1alpha1.IrreversibleAnnotation, "true")), pools: "infra Reboot one-way, worker Reboot one-way"},
		"no way back":        {from: setOf(withStorage("50-a", `links: [{path: /l, target: /t}]`)), to: setOf(one), pools: "infra Reboot one-way, worker Reboot one-way"},
		"LUKS":               {to: setOf(withStorage("50-a", `luks: [{name: a, device: /dev/a}]`)), pools: "infra Irreconcilable, worker Irreconcilable", refusal: "MachineConfig 50-a: spec.config.storage.luks"},
		"newer Ignition":     {to: setOf(workerConfig("50-a", `config: {ignition: {version: 3.5.0}}`)), refusal: "up to 3.4.0"},
		"too large":          {to: setOf(withFile("50-a", "data:,"+strings.Repeat("x", 1600<<10))), pools: both, refusal: "size limit"},
		"old decimal mode":   {from: setOf(decimal("data:,1")), to: setOf(decimal("data:,2")), pools: both},
		"OS image":           {to: setOf(workerConfig("50-a", `osImageURL: example.com/os`)), pools: both, says: "overrides the OS image"},
		"shown":              {from: setOf(private("data:,1")), to: setOf(annotated(private("data:,2"), v1alpha1.ShowAnnotation, "/b, /etc/a")), pools: both, says: "-1"},
		"shown by another":   {from: setOf(private("data:,1")), to: setOf(private("data:,1"), annotated(withFile("60-b", "data:,2"), v1alpha1.ShowAnnotation, "/etc/a")), pools: both, says: "masked=true"},
		"private key":        {to: setOf(withFile("50-a", "data:,-----BEGIN%20PRIVATE%20KEY-----")), pools: both, says: "masked=true"},
		"password":           {to: setOf(workerConfig("50-a", `config: {ignition: {version: 3.4.0}, passwd: {users: [{name: core, passwordHash: x}]}}`)), pools: "infra None, worker None", says: "masked=true"},
	} {
		t.Run(name, func(t *testing.T) {
			c := smallCluster()
			from := c.Resolve(test.from)
			c = c.With(from)
			plan, err := plan.Between(c, from, c.Resolve(test.to))
			if (err != nil) != (test.refusal != "") || !strings.Contains(fmt.Sprint(err), test.refusal) {
				t.Errorf("refusal %v, want %q", err, test.refusal)
			}
			var pools []string
			said := strings.Join(render.NoteLines(plan.Warnings, plan.Notes), "\n")
			for _, pool := range plan.Pools {
				pools = append(pools, pool.Name+" "+string(pool.Disruption)+map[bool]string{true: " one-way"}[pool.OneWay])
				for _, diff := range pool.Diffs(false) {
					said += fmt.Sprintf("\nmasked=%t\n%s", diff.Masked, diff.Text)
				}
			}
			if got := strings.Join(pools, ", "); got != test.pools || !strings.Contains(said, test.says) {
				t.Errorf("got %q, want %q, and %q in %.500q", got, test.pools, test.says, said)
			}
		})
	}
}

func TestSuffixes(t *testing.T) {
	c := smallCluster().With(setOf(annotated(maxPods("live", 1), machineconfig.SuffixAnnotation, "2")))
	resolved := c.Resolve(setOf(maxPods("live", 1), annotated(maxPods("free", 1), machineconfig.SuffixAnnotation, "1"), annotated(maxPods("taken", 1), machineconfig.SuffixAnnotation, "2")))
	for i, suffix := range []string{"2", "1", "3"} {
		if got := mco.GeneratedName(resolved.KubeletConfigs[i], "worker"); got != "99-worker-generated-kubelet-"+suffix {
			t.Errorf("%s generates %s, want suffix %s", resolved.KubeletConfigs[i].Name, got, suffix)
		}
	}
}

func TestDigestSeesOnlyMeaning(t *testing.T) {
	digest := render.Digest(setOf(withFile("a", "data:,1")))
	spec2 := workerConfig("a", `config: {ignition: {version: 2.2.0}, storage: {files: [{filesystem: root, path: /etc/a, contents: {source: "data:;base64,MQ=="}}]}}`)
	if render.Digest(setOf(annotated(spec2, "note", "x"))) != digest {
		t.Error("the digest sees how a config is written")
	}
	if render.Digest(setOf(withFile("a", "data:,2"))) == digest {
		t.Error("the digest is blind to contents")
	}
}

func TestIsRenderOf(t *testing.T) {
	zipped := withStorage("a", `files: [{path: /etc/a, contents: {source: "data:,1", compression: gzip}}]`)
	plain, image := withFile("b", "data:,2"), workerConfig("c", "osImageURL: mine")
	rendered := func(compression, image string) *mcfgv1.MachineConfig {
		config := withStorage("rendered", `files: [{path: /etc/a, overwrite: true, contents: {source: "data:,2", compression: "`+compression+`"}}]`)
		config.Spec.OSImageURL = image
		return annotated(config, "machineconfiguration.openshift.io/os-image-url-overridden", fmt.Sprint(image == "mine"))
	}
	for name, test := range map[string]struct {
		rendered *mcfgv1.MachineConfig
		sources  render.Set
		want     bool
	}{
		"fresh":                 {rendered("", "stock"), setOf(zipped, plain), true},
		"compression inherited": {rendered("gzip", "stock"), setOf(zipped, plain), true},
		"compression dropped":   {rendered("gzip", "stock"), setOf(plain), false},
		"file changed":          {rendered("", "stock"), setOf(withFile("b", "data:,3")), false},
		"argument added":        {rendered("", "stock"), setOf(plain, workerConfig("c", "kernelArguments: [quiet]")), false},
		"image added":           {rendered("", "stock"), setOf(plain, image), false},
		"image taken":           {rendered("", "mine"), setOf(plain, image), true},
		"image removed":         {rendered("", "mine"), setOf(plain), false},
	} {
		if got, err := new(mco.Merger).IsRenderOf(test.rendered, test.sources.MachineConfigs); err != nil || got != test.want {
			t.Errorf("%s: got %t, %v", name, got, err)
		}
	}
}

func TestGatesAndDefaultImages(t *testing.T) {
	for gate, want := range map[string]string{
		`{}`: "stream",
		`{spec: {featureSet: CustomNoUpgrade, customNoUpgrade: {disabled: [OSStreams]}}}`: "base",
		`{spec: {featureSet: CustomNoUpgrade}}`:                                           "stream",
		`{status: {featureGates: [{disabled: [{name: OSStreams}]}]}}`:                     "base",
		`{status: {featureGates: [{enabled: [{name: OSStreams}]}]}}`:                      "stream",
	} {
		c := smallCluster()
		c.FeatureGate = fromYAML[configv1.FeatureGate]("%s", gate)
		c.ControllerConfig = fromYAML[mcfgv1.ControllerConfig](`spec: {baseOSContainerImage: base, osImageURL: old}`)
		c.ImageStream = fromYAML[mcfgv1.OSImageStream](`status: {defaultStream: a, availableStreams: [{name: a, osImage: stream}]}`)
		gated := c.WithFeatureGates(setOf(annotated(withFile("a", "data:,"), v1alpha1.FeatureGateAnnotation, "OSStreams")))
		merged, _, err := plan.Merged(c, gated, "infra")
		if err != nil || merged.Spec.OSImageURL != want || (gated.Len() == 1) != (want == "stream") {
			t.Errorf("%s: %v, %d objects, want image %s in %+v", gate, err, gated.Len(), want, merged)
		}
	}
}

func BenchmarkPlan(b *testing.B) {
	for _, configs := range []int{200, 2000} {
		b.Run(fmt.Sprint(configs), func(b *testing.B) {
			var from, to render.Set
			for i := range configs {
				name := fmt.Sprintf("50-%04d", i)
				file := `files: [{path: /etc/` + name + `, contents: {source: "data:;base64,` + strings.Repeat("eHh4", 100) + `%s"}}]`
				from.MachineConfigs = append(from.MachineConfigs, withStorage(name, fmt.Sprintf(file, "")))
				to.MachineConfigs = append(to.MachineConfigs, withStorage(name, fmt.Sprintf(file, strings.Repeat("eHh4", max(1-i, 0)))))
			}
			c := smallCluster().With(from)
			for b.Loop() {
				if plan, err := plan.Between(c, from, c.Resolve(to)); err != nil || len(plan.Pools) != 2 {
					b.Fatal(plan, err)
				}
			}
		})
	}
}

func TestWhatNoNodeSeesIsNoReboot(t *testing.T) {
	config := func(rest string) render.Object {
		return workerConfig("50-a", `config: {ignition: {version: 3.5.0}, `+rest+`}`)
	}
	const (
		key  = `passwd: {users: [{name: core, sshAuthorizedKeys: [k], groups: []}]}`
		file = `storage: {files: [{path: /etc/a, contents: {source: "data:,", compression: ""}}]}`
	)
	for name, sets := range map[string][2]render.Set{
		"an empty list": {
			setOf(config(`systemd: {units: [{name: a.service, dropins: []}]}, kernelArguments: {shouldExist: []}`)),
			setOf(config(`systemd: {units: [{name: a.service}]}, ` + key)),
		},
		"a config that is no longer alone": {setOf(config(file)), setOf(config(file), workerConfig("60-b", `config: {ignition: {version: 3.5.0}, `+key+`}`))},
	} {
		c := &mco.Cluster{}
		c.AssumePools(nil)
		plan, err := plan.Between(c, sets[0], sets[1])
		if err != nil || len(plan.Pools) != 1 || plan.Pools[0].Change != (mco.Change{Disruption: v1alpha1.DisruptionNone, Cause: "passwd"}) {
			t.Errorf("%s: %+v, %v", name, plan.Pools, err)
		}
	}
}

func TestALabelThatLeftGitLeavesABuiltInPool(t *testing.T) {
	c := smallCluster()
	worker := annotated(c.Live.Pools[1], v1alpha1.LabelsAnnotation, "gone,stays")
	worker.Labels = map[string]string{"gone": "", "stays": "", "by-hand": ""}
	resolved := c.Resolve(setOf(fromYAML[mcfgv1.MachineConfigPool](`metadata: {name: worker, labels: {stays: ""}}`)))
	if got := fmt.Sprint(resolved.Pools[0].Labels); got != "map[by-hand: stays:]" {
		t.Errorf("labels %s", got)
	}
}
