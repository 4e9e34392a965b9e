package render

import (
	"slices"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
)

// PoolDigest identifies what a set gives the nodes of one pool, in 16 hex digits. Unlike Digest, it is
// blind to the objects' names and to the objects of other pools. The pools are all that the cluster has with the set in force.
func (m *Merger) PoolDigest(s Set, pool *mcfgv1.MachineConfigPool, pools []*mcfgv1.MachineConfigPool) string {
	sources := Sources(pool, s.MachineConfigs)
	for _, generator := range s.Generators() {
		if config, err := predict(generator, pool.Name); err == nil && Touches(generator, pool, pools) {
			sources = append(sources, config)
		}
	}
	spec, _ := m.merge(sources, MergeOptions{}).encode()       // A config that came from JSON encodes.
	merged, _ := SpecDigest(&mcfgv1.MachineConfig{Spec: spec}) // The kind is in the table.
	parts := []string{merged, pool.Spec.OSImageStream.Name}
	for _, rule := range s.Nodes {
		if rule.AppliesTo(pool) {
			rule.Profile = ""
			parts = append(parts, fingerprint(rule))
		}
	}
	slices.Sort(parts)
	return fingerprint(parts)[:16]
}
