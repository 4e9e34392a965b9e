package policy

import (
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/api/v1alpha1"
)

// healthyNode is in service on config "old". Its name's first letter is its zone.
func healthyNode(name string, changes ...func(*corev1.Node)) *corev1.Node {
	node := &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{
			Name:        name,
			Labels:      map[string]string{corev1.LabelTopologyZone: name[:1]},
			Annotations: map[string]string{machineconfig.CurrentConfig: "old", machineconfig.DesiredConfig: "old", machineconfig.State: machineconfig.Done},
		},
		Status: corev1.NodeStatus{Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}},
	}
	for _, change := range changes {
		change(node)
	}
	return node
}

func notReady(node *corev1.Node) { node.Status.Conditions[0].Status = corev1.ConditionUnknown }
func cordoned(node *corev1.Node) { node.Spec.Unschedulable = true }

func marked(pairs ...string) func(*corev1.Node) {
	return func(node *corev1.Node) {
		for pair := range slices.Chunk(pairs, 2) {
			node.Annotations[pair[0]] = pair[1]
		}
	}
}

func TestChooseCanaries(t *testing.T) {
	pool := []*corev1.Node{healthyNode("a1", notReady), healthyNode("a2"), healthyNode("a3"), healthyNode("b1", cordoned), healthyNode("b2"), healthyNode("c1")}
	count := func(text string) v1alpha1.Canary { return v1alpha1.Canary{Nodes: new(intstr.Parse(text))} }
	inZone := func(zone string) v1alpha1.Canary {
		return v1alpha1.Canary{NodeSelector: &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelTopologyZone: zone}}}
	}
	for name, test := range map[string]struct {
		choice Choice
		want   string
	}{
		"one that is in service":                {Choice{}, "a2"},
		"one from each zone":                    {Choice{Canary: count("3")}, "a2 b2 c1"},
		"a percentage rounds up":                {Choice{Canary: count("20%")}, "a2 b2"},
		"no more than are in service":           {Choice{Canary: count("9")}, "a2 a3 b2 c1"},
		"not Perch's node":                      {Choice{Self: "a2"}, "a3"},
		"Perch's node if there is none":         {Choice{Self: "c1", Canary: inZone("c")}, "c1"},
		"one for each value":                    {Choice{Canary: v1alpha1.Canary{SpreadBy: corev1.LabelTopologyZone}}, "a2 b2 c1"},
		"an earlier canary stays":               {Choice{Keep: []string{"b1"}, Canary: count("2")}, "a2 b1"},
		"no more well ones stay than asked for": {Choice{Keep: []string{"b2", "c1"}}, "b2"},
		"a selector that matches none":          {Choice{Canary: inZone("x")}, "canary.nodeSelector matches none of the nodes that the change affects"},
		"a value with no healthy node": {
			Choice{Nodes: pool[1:4], Canary: v1alpha1.Canary{SpreadBy: corev1.LabelTopologyZone}},
			"no healthy node can be the canary: b1 is skipped or not in service; bring a node back, or take the pool's change out of Git",
		},
	} {
		if test.choice.Nodes == nil {
			test.choice.Nodes = pool
		}
		canaries, err := ChooseCanaries(test.choice)
		got := strings.Join(canaries, " ")
		if err != nil {
			got = err.Error()
		}
		if got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestStageOrder(t *testing.T) {
	pools := []string{"master", "infra", "worker", "gpu", "arbiter", "edge"}
	slices.SortFunc(pools, StageOrder([]v1alpha1.Stage{{Pool: "infra"}, {Pool: "edge"}}))
	if got, want := strings.Join(pools, " "), "infra edge worker gpu arbiter master"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestMaxUnavailable(t *testing.T) {
	for _, test := range []struct {
		pool, limit string
		want        int
	}{{"worker", "3", 3}, {"worker", "29%", 2}, {"worker", "1%", 1}, {"worker", "0", 1}, {"worker", "many", 1}, {"master", "3", 1}} {
		if got := MaxUnavailable(test.pool, new(intstr.Parse(test.limit)), 10); got != test.want {
			t.Errorf("%s of 10 in %s: got %d, want %d", test.limit, test.pool, got, test.want)
		}
	}
}
