package nodes

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/apply/decide/state"
	"nodeperch.dev/perch/policy"
)

// RecordSkips tells who has set or removed a node's skip label. A new Rollout records no label that was there before it.
func (m *Manager) RecordSkips() (result state.Result) {
	var skipped []string
	var requests []v1alpha1.Request
	// Nodes that share a request share an entry, so that skipping a rack does not push all else out of the history.
	nodesOf := map[v1alpha1.Request][]string{}
	for _, node := range m.Cluster.Nodes {
		action := v1alpha1.RequestUnskip
		if policy.Skipped(node) {
			action, skipped = v1alpha1.RequestSkip, append(skipped, node.Name)
		}
		if m.Status.Phase == "" || hasRecordedSkip(m.Status, node) {
			continue
		}
		request := m.RequestOf(node, action, v1alpha1.SkipLabel, fmt.Sprint(policy.Skipped(node)))
		if nodesOf[request] == nil {
			requests = append(requests, request)
		}
		nodesOf[request] = append(nodesOf[request], node.Name)
	}
	slices.Sort(skipped)
	m.Status.Skipped = skipped
	for _, request := range requests {
		what := "skipped node "
		if request.Action == v1alpha1.RequestUnskip {
			what = "stopped skipping node "
		}
		result = result.Then(state.Requested(request, what+strings.Join(slices.Sorted(slices.Values(nodesOf[request])), ", ")))
	}
	return result
}

func hasRecordedSkip(status *v1alpha1.RolloutStatus, node *corev1.Node) bool {
	_, listed := slices.BinarySearch(status.Skipped, node.Name)
	return listed == policy.Skipped(node)
}

// RemoveSkipAttributions takes the name and the reason of a skip off a node once every Rollout has recorded them, so that a
// later change of the label does not inherit them.
func (m *Manager) RemoveSkipAttributions() state.Result {
	by, reason := v1alpha1.ByAnnotation(v1alpha1.SkipLabel), v1alpha1.ReasonAnnotation(v1alpha1.SkipLabel)
	var writes []state.Write
	for _, node := range m.Cluster.Nodes {
		lags := func(other v1alpha1.Rollout) bool {
			return other.Name != m.Name && !hasRecordedSkip(&other.Status, node)
		}
		if node.Annotations[by]+node.Annotations[reason] != "" && !slices.ContainsFunc(m.Rollouts, lags) {
			updated := node.DeepCopy()
			updated.Annotations = state.Without(node.Annotations, by, reason)
			writes = append(writes, state.Update(node, updated))
		}
	}
	return state.Writing(writes...)
}
