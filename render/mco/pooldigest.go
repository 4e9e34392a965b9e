package mco

import (
	"slices"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	operatorv1 "github.com/openshift/api/operator/v1"

	"nodeperch.dev/perch/render"
)

// PoolDigest identifies what a set gives the nodes of one pool, in 16 hex digits. Unlike render.Digest, it ignores the
// objects' names and the objects of other pools. The pools must be all that the cluster has once the set is applied.
func (m *Merger) PoolDigest(s render.Set, pool *mcfgv1.MachineConfigPool, pools []*mcfgv1.MachineConfigPool) string {
	sources := Sources(pool, s.MachineConfigs)
	for _, generator := range s.Generators() {
		if generated, err := PredictGenerated(generator, pool.Name); err == nil && Touches(generator, pool, pools) {
			sources = append(sources, generated)
		}
	}
	config := m.MergeUnchecked(sources, MergeOptions{})
	spec, _ := config.Encode()                                        // A config that came from JSON encodes.
	merged, _ := render.SpecDigest(&mcfgv1.MachineConfig{Spec: spec}) // The kind is in the table.
	parts := []string{merged, pool.Spec.OSImageStream.Name}
	var generatedFiles []string
	if mirrors, _ := RegistriesText(s.MirrorSets(), nil); mirrors != "" && len(RegistriesRoles(pool, pools)) > 0 {
		parts, generatedFiles = append(parts, mirrors), []string{RegistriesConf}
	}
	// The policy's rules for this pool count, because a commit that failed on a restart can be mended by another action.
	if settings := s.PolicyObject(); settings != nil {
		if actions := actionsOn(config, generatedFiles, settings.Spec.NodeDisruptionPolicy); len(actions) > 0 {
			parts = append(parts, render.Fingerprint(actions))
		}
	}
	for _, rule := range s.Nodes {
		if rule.AppliesTo(pool) {
			rule.Profile = ""
			parts = append(parts, render.Fingerprint(rule))
		}
	}
	slices.Sort(parts)
	return render.Fingerprint(parts)[:16]
}

// actionsOn returns the actions that a policy's own rules have for a config's files, units and SSH keys, and for some further files.
func actionsOn(config NodeConfig, files []string, spec operatorv1.NodeDisruptionPolicyConfig) map[string][]action {
	policy, found := amended(operatorv1.NodeDisruptionPolicyClusterStatus{}, spec), map[string][]action{}
	for _, file := range config.Ignition.Storage.Files {
		files = append(files, file.Path)
	}
	for _, file := range files {
		if actions, covered := fileActions(policy, file); covered {
			found[file] = actions
		}
	}
	for _, unit := range config.Ignition.Systemd.Units {
		if actions, covered := unitActions(policy, unit.Name); covered {
			found[unit.Name] = actions
		}
	}
	if len(config.Ignition.Passwd.Users) > 0 && len(policy.SSHKey.Actions) > 0 {
		found["passwd"] = policy.SSHKey.Actions
	}
	return found
}
