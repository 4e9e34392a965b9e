package state

import (
	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"

	"nodeperch.dev/perch/api/machineconfig"
)

// TargetOf returns the config and the image that the MCO has for a pool's nodes now. The config may not reflect the pool's newest
// sources, and the image may be that of an earlier config. The Rendering of package pools tells when neither is so.
func (s *Snapshot) TargetOf(pool *mcfgv1.MachineConfigPool) machineconfig.Target {
	target := machineconfig.Target{Config: pool.Spec.Configuration.Name}
	if osConfig := s.Cluster.OSConfigOf(pool.Name); osConfig != nil {
		target.Image = string(osConfig.Status.CurrentImagePullSpec)
	}
	return target
}
