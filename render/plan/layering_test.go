package plan_test

import (
	"strings"
	"testing"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"

	"nodeperch.dev/perch/render"
	"nodeperch.dev/perch/render/plan"
	"nodeperch.dev/perch/render/release"
)

func TestALayeredPoolRebootsForEachNewImage(t *testing.T) {
	key := setOf(workerConfig("50-a", `config: {ignition: {version: 3.4.0}, passwd: {users: [{name: core, sshAuthorizedKeys: [key]}]}}`))
	other := func(name string) render.Object {
		return withStorage(name, `files: [{path: /etc/b, contents: {source: "data:,2"}}]`)
	}
	first, last := setOf(withFile("50-a", "data:,1"), other("40-b")), setOf(withFile("50-a", "data:,1"), other("60-b"))
	for name, test := range map[string]struct {
		minor       int
		layered     string
		from, to    render.Set
		pools, note string
	}{
		"every change is built":  {19, "infra", render.Set{}, key, "infra Reboot, worker None", "get a new OS image"},
		"files keep the image":   {20, "infra", render.Set{}, key, "infra None, worker None", "keep their OS image"},
		"arguments are built":    {20, "infra", render.Set{}, setOf(workerConfig("50-a", `kernelArguments: [quiet]`)), "infra Reboot, worker Reboot", "get a new OS image"},
		"a node leaves the pool": {22, "worker", render.Set{}, setOf(gpuPool("gpu")), "gpu Reboot", ""},
		"a node joins the pool":  {22, "gpu", render.Set{}, setOf(gpuPool("gpu")), "gpu Reboot", "get a new OS image"},
		"files change places":    {19, "infra", first, last, "infra Reboot", "get a new OS image"},
		"a config is renamed":    {19, "infra", last, setOf(withFile("50-a", "data:,1"), other("70-b")), "", ""},
		"another pool changes":   {19, "infra", render.Set{}, setOf(gpuPool("gpu")), "", ""},
	} {
		t.Run(name, func(t *testing.T) {
			c := smallCluster()
			c.Release = release.Release{Major: 4, Minor: test.minor}
			c.OSConfigs = append(c.OSConfigs, fromYAML[mcfgv1.MachineOSConfig](`{spec: {machineConfigPool: {name: %s}}}`, test.layered))
			planned, err := plan.Between(c.With(test.from), test.from, c.Resolve(test.to))
			if err != nil {
				t.Fatal(err)
			}
			var pools []string
			for _, pool := range planned.Pools {
				pools = append(pools, pool.Name+" "+string(pool.Disruption))
			}
			if got, notes := strings.Join(pools, ", "), strings.Join(planned.Notes, "\n"); got != test.pools || !strings.Contains(notes, test.note) {
				t.Errorf("got %q and the notes %q, want %q and %q", got, notes, test.pools, test.note)
			}
		})
	}
}
