package mco

import (
	"slices"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"

	"nodeperch.dev/perch/render"
)

// PoolDigest identifies what a set gives the nodes of one pool, in 16 hex digits. Unlike render.Digest, it ignores the
// objects' names and the objects of other pools. The pools must be all that the cluster has once the set is applied.
func (m *Merger) PoolDigest(s render.Set, pool *mcfgv1.MachineConfigPool, pools []*mcfgv1.MachineConfigPool) string {
	sources := Sources(pool, s.MachineConfigs)
	for _, generator := range s.Generators() {
		if config, err := PredictGenerated(generator, pool.Name); err == nil && Touches(generator, pool, pools) {
			sources = append(sources, config)
		}
	}
	spec, _ := m.MergeUnchecked(sources, MergeOptions{}).Encode()     // A config that came from JSON encodes.
	merged, _ := render.SpecDigest(&mcfgv1.MachineConfig{Spec: spec}) // The kind is in the table.
	parts := []string{merged, pool.Spec.OSImageStream.Name}
	if mirrors, _ := RegistriesText(s.MirrorSets(), nil); mirrors != "" && len(RegistriesRoles(pool, pools)) > 0 {
		parts = append(parts, mirrors)
	}
	// The policy counts, because a commit that failed on a restart can be mended by another action.
	if settings := s.PolicyObject(); settings != nil {
		policy, _ := render.SpecDigest(settings)
		parts = append(parts, policy)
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
