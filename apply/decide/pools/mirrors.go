package pools

import (
	"slices"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"

	"nodeperch.dev/perch/render"
	"nodeperch.dev/perch/render/mco"
)

// mirrorsGenerated says whether a pool's generated registries config reflects the cluster's mirror sets, or else why it never will.
// The MCO writes the config of one built-in pool after the other, and reports neither progress nor errors.
func (m *Manager) mirrorsGenerated(pool *mcfgv1.MachineConfigPool) (done bool, failure string) {
	if !m.managesMirrors() {
		return true, ""
	}
	for _, role := range mco.RegistriesRoles(pool, m.ClusterPools) {
		config := render.Named(m.Cluster.Live.MachineConfigs, mco.RegistriesName(role))
		switch current, problems := mco.ReflectsMirrors(config, m.Cluster.Live.MirrorSets(), m.Cluster.Image); {
		case len(problems) > 0 && !m.Holds(pool):
			return true, "" // The config stays as it is, and a commit that mends the mirror sets must be able to start.
		case len(problems) > 0:
			return false, "the MCO cannot generate " + mco.RegistriesConf + ": " + problems[0].String()
		case !current:
			return false, ""
		}
	}
	return true, ""
}

// managesMirrors reports whether this Rollout has a mirror set, or has just deleted one.
func (m *Manager) managesMirrors() bool {
	sets := m.Cluster.Live.MirrorSets()
	if run := m.Status.Run; run != nil && run.Base != "" {
		sets = slices.Concat(sets, m.Set(run.Base).MirrorSets(), m.Set(run.Target.Key).MirrorSets())
	}
	return slices.ContainsFunc(sets, m.Owns)
}
