package v1alpha1

import "nodeperch.dev/perch/api/machineconfig"

// Before returns what the stage's pool ran before the stage.
func (s *StageStatus) Before() machineconfig.Target {
	return machineconfig.Target{Config: s.From, Image: s.FromImage}
}

// SetBefore records what the stage's pool ran before the stage.
func (s *StageStatus) SetBefore(before machineconfig.Target) {
	s.From, s.FromImage = before.Config, before.Image
}

// Tries reports whether a target has the content that the stage's canaries are given.
func (s *StageStatus) Tries(target machineconfig.Target) bool {
	return s.Hash != "" && machineconfig.Hash(target.Config) == s.Hash && target.Image == s.Image
}

// SetCandidate records what the stage's canaries are given.
func (s *StageStatus) SetCandidate(candidate machineconfig.Target) {
	s.Hash, s.Image = machineconfig.Hash(candidate.Config), candidate.Image
}

// Origin returns what the node returns to if the update fails.
func (m Move) Origin() machineconfig.Target {
	return machineconfig.Target{Config: m.From, Image: m.FromImage}
}

// Destination returns what the node is updating to.
func (m Move) Destination() machineconfig.Target {
	return machineconfig.Target{Config: m.To, Image: m.ToImage}
}

// Leaving returns the targets of which something may be left on the node's disk.
func (m Move) Leaving() []machineconfig.Target { return targets(m.Previous, m.PreviousImage) }

// Destination returns what the task's node is going to.
func (t Task) Destination() machineconfig.Target {
	return machineconfig.Target{Config: t.To, Image: t.ToImage}
}

// Leaving returns the targets that the task's node is leaving.
func (t Task) Leaving() []machineconfig.Target { return targets(t.From, t.FromImage) }

// targets gives all the configs one image. A new image replaces the whole of the old one, so only the last image matters.
func targets(configs []string, image string) (all []machineconfig.Target) {
	for _, config := range configs {
		all = append(all, machineconfig.Target{Config: config, Image: image})
	}
	return all
}
