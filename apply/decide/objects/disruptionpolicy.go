package objects

import (
	"encoding/json"
	"slices"

	operatorv1 "github.com/openshift/api/operator/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/apply/decide/state"
	"nodeperch.dev/perch/render"
	"nodeperch.dev/perch/render/mco"
	"nodeperch.dev/perch/render/release"
)

// The node disruption policy is a field of the cluster's one MachineConfiguration, which Perch neither creates nor deletes.
// It changes no node, but decides what a change costs. So a run applies it before its first stage does anything, and
// restores it only after the last node has gone back. The run of `perch rollback` is such a way back.

// policyLeads reports whether the run has got as far as to make the policy of its target due.
func (m *Manager) policyLeads() bool {
	begun := func(stage v1alpha1.StageStatus) bool { return stage.Step != v1alpha1.StepPending }
	run := m.Status.Run
	return m.GoingForward() && run.StartedAt != nil && (run.Final || !run.PolicyLast && slices.ContainsFunc(m.Status.Stages, begun))
}

// policyStays reports whether the live policy is left as it is for now, since nodes may still have to go back under it.
func (m *Manager) policyStays() bool { return m.Status.Run != nil && !m.policyLeads() }

// RestorePolicy gives the cluster the policy of the run's base, if the run ends without reaching its target.
func (m *Manager) RestorePolicy() state.Result {
	if key, _ := m.dueKey(); key == "" || !m.policyStays() || !m.HasSet(key) {
		return state.Continue()
	}
	live := m.Live[render.PolicyKey()]
	edit := Edit{live, m.next(live, m.due()[render.PolicyKey()])}
	if edit.Done() || render.Manager(live, m.Name) != "" {
		return state.Continue()
	}
	return state.Writing(m.Writes([]Edit{edit})...).Then(state.Progressing("restoring the node disruption policy"))
}

// waitForPolicy keeps a run from going on until the daemons can see the policy that it was planned with.
func (m *Manager) waitForPolicy() state.Result {
	if !m.advancing() || !m.policyLeads() || m.Deleting() || m.Upgrading() != "" || !m.Cluster.Release.Has(release.HasDisruptionPolicies) {
		return state.Continue()
	}
	if change := m.Change(); change.Base[render.PolicyKey()] == nil && change.Target[render.PolicyKey()] == nil {
		return state.Continue()
	}
	if live := m.Cluster.Live.PolicyObject(); live != nil && mco.IsPublished(live) {
		return state.Continue()
	}
	return state.Progressing("waiting for the MCO to publish the node disruption policy in the status of %s", render.PolicyKey())
}

// withPolicy returns the live MachineConfiguration with another policy and other metadata.
// While a Rollout owns the object, an annotation keeps the policy from before.
func withPolicy(live *operatorv1.MachineConfiguration, policy operatorv1.NodeDisruptionPolicyConfig, meta metav1.ObjectMeta) render.Object {
	edited := *live
	edited.ObjectMeta, edited.Spec.NodeDisruptionPolicy = meta, policy
	if _, owned := meta.Labels[v1alpha1.OwnerLabel]; owned {
		original, _ := json.Marshal(mco.OriginalPolicy(live)) // It came from JSON.
		meta.Annotations[v1alpha1.OriginalPolicyAnnotation] = string(original)
	}
	// The API server refuses an sshkey without a list of actions. The MCO takes an empty list for no rule.
	if len(policy.SSHKey.Actions) == 0 {
		edited.Spec.NodeDisruptionPolicy.SSHKey.Actions = live.Spec.NodeDisruptionPolicy.SSHKey.Actions[:0]
	}
	return &edited
}

// restored returns a MachineConfiguration that has left Git as it was before this Rollout owned it.
func restored(live *operatorv1.MachineConfiguration) render.Object {
	original := &operatorv1.MachineConfiguration{}
	original.Spec.NodeDisruptionPolicy = mco.OriginalPolicy(live)
	return Edited(live, original)
}
