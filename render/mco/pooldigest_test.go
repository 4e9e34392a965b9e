package mco_test

import (
	"testing"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	operatorv1 "github.com/openshift/api/operator/v1"
	"sigs.k8s.io/yaml"

	"nodeperch.dev/perch/render"
	"nodeperch.dev/perch/render/mco"
)

func TestOnlyAPoolsOwnPolicyRulesCountInItsDigest(t *testing.T) {
	const (
		file  = "storage: {files: [{path: /etc/site/a.conf}]}"
		unit  = "systemd: {units: [{name: a.service, enabled: true}]}"
		keys  = "passwd: {users: [{name: core, sshAuthorizedKeys: [key]}]}"
		drain = "actions: [{type: Drain}]"
	)
	for name, test := range map[string]struct {
		ignition, policy string
		counts           bool
	}{
		"a file":          {file, "files: [{path: /etc/site/a.conf, " + drain + "}]", true},
		"its directory":   {file, "files: [{path: /etc/site, " + drain + "}]", true},
		"another file":    {file, "files: [{path: /etc/site/b.conf, " + drain + "}]", false},
		"a unit":          {unit, "units: [{name: a.service, " + drain + "}]", true},
		"another unit":    {unit, "units: [{name: b.service, " + drain + "}]", false},
		"SSH keys":        {keys, "sshkey: {" + drain + "}", true},
		"no SSH keys":     {file, "sshkey: {" + drain + "}", false},
		"an empty policy": {file, "", false},
	} {
		pool, config, settings := &mcfgv1.MachineConfigPool{}, &mcfgv1.MachineConfig{}, &operatorv1.MachineConfiguration{}
		for text, object := range map[string]any{
			"{metadata: {name: worker}, spec: {machineConfigSelector: {matchLabels: {role: worker}}}}":                              pool,
			"{metadata: {name: site, labels: {role: worker}}, spec: {config: {ignition: {version: 3.2.0}, " + test.ignition + "}}}": config,
			"{metadata: {name: cluster}, spec: {nodeDisruptionPolicy: {" + test.policy + "}}}":                                      settings,
		} {
			if err := yaml.UnmarshalStrict([]byte(text), object); err != nil {
				t.Fatal(err)
			}
		}
		var merger mco.Merger
		set, pools := render.Set{MachineConfigs: []*mcfgv1.MachineConfig{config}}, []*mcfgv1.MachineConfigPool{pool}
		without := merger.PoolDigest(set, pool, pools)
		set.MachineConfigurations = []*operatorv1.MachineConfiguration{settings}
		if counts := merger.PoolDigest(set, pool, pools) != without; counts != test.counts {
			t.Errorf("%s: the rule counts: %t, want %t", name, counts, test.counts)
		}
	}
}
