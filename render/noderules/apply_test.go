package noderules_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/render"
	"nodeperch.dev/perch/render/noderules"
)

// infraPool inherits from worker.
func infraPool() *mcfgv1.MachineConfigPool {
	return &mcfgv1.MachineConfigPool{Spec: mcfgv1.MachineConfigPoolSpec{
		NodeSelector: &metav1.LabelSelector{MatchLabels: map[string]string{"pool": "infra"}},
		MachineConfigSelector: &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{
			{Key: machineconfig.RoleLabel, Operator: metav1.LabelSelectorOpIn, Values: []string{"worker", "infra"}},
		}},
	}}
}

func infraNode() *corev1.Node {
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: "n", Labels: map[string]string{"pool": "infra", "rack": "1"}},
		Spec:       corev1.NodeSpec{Taints: []corev1.Taint{{Key: "theirs", Value: "1", Effect: corev1.TaintEffectNoSchedule}}},
	}
}

func labelRule(key, value string) render.NodeRule {
	return render.NodeRule{Role: "worker", Labels: map[string]string{key: value}}
}

func taintRule(key, value string) render.NodeRule {
	return render.NodeRule{Role: "infra", Taints: []corev1.Taint{{Key: key, Value: value, Effect: corev1.TaintEffectNoSchedule}}}
}

// applyRules also checks that the input stays as it was, and that applying the rules once more changes nothing.
func applyRules(t *testing.T, node *corev1.Node, rollout string, rules ...render.NodeRule) *corev1.Node {
	t.Helper()
	before := node.DeepCopy()
	updated, err := noderules.Apply(node, infraPool(), rules, rollout)
	if err != nil {
		t.Fatal(err)
	}
	if again, err := noderules.Apply(updated, infraPool(), rules, rollout); err != nil || again != updated {
		t.Errorf("applying the rules again gives another node, or the error %v", err)
	}
	if diff := cmp.Diff(before, node); diff != "" {
		t.Error("the input changed:", diff)
	}
	return updated
}

func expectMetadata(t *testing.T, node *corev1.Node, want string) {
	t.Helper()
	got := fmt.Sprint(node.Labels)
	for _, taint := range node.Spec.Taints {
		got += " " + taint.ToString()
	}
	if got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestApplyFollowsTheRulesThereAndBack(t *testing.T) {
	node := applyRules(t, infraNode(), "a", labelRule("disk", "ssd"), taintRule("mine", "1"), labelRule("rack", "1"), taintRule("theirs", "1"))
	expectMetadata(t, node, "map[disk:ssd pool:infra rack:1] theirs=1:NoSchedule mine=1:NoSchedule")
	node = applyRules(t, node, "a", labelRule("disk", ""), taintRule("mine", "2"))
	expectMetadata(t, node, "map[disk: pool:infra rack:1] theirs=1:NoSchedule mine=2:NoSchedule")
	if diff := cmp.Diff(infraNode(), applyRules(t, node, "a"), cmpopts.EquateEmpty()); diff != "" {
		t.Error(diff)
	}
}

func TestApplyUndoesOnlyItsOwn(t *testing.T) {
	node := applyRules(t, applyRules(t, infraNode(), "a", labelRule("x", "1"), labelRule("y", "1")), "b", labelRule("z", "1"))
	node.Labels["y"] = "by-hand"
	node = applyRules(t, node, "a")
	expectMetadata(t, node, "map[pool:infra rack:1 y:by-hand z:1] theirs=1:NoSchedule")
	delete(node.Labels, "z")
	expectMetadata(t, applyRules(t, node, "b", labelRule("z", "1")), "map[pool:infra rack:1 y:by-hand z:1] theirs=1:NoSchedule")
}

func TestApplySelects(t *testing.T) {
	for selector, want := range map[string]bool{
		"rack=1": true, "rack=2": false, "rack in (1,2)": true, "rack notin (1)": false, "row notin (1)": true,
		"rack": true, "row": false, "!rack": false, "rack=1,row": false,
		// It holds before, and since a selector never sees the rules' labels, after too.
		"!disk": true,
	} {
		rule := labelRule("disk", "ssd")
		rule.Selector, _ = metav1.ParseToLabelSelector(selector)
		node := infraNode()
		if got := applyRules(t, node, "a", rule) != node; got != want {
			t.Errorf("%s picks the node: %t, want %t", selector, got, want)
		}
	}
	if node := infraNode(); applyRules(t, node, "a", render.NodeRule{Role: "master", Labels: map[string]string{"a": "b"}}) != node {
		t.Error("a rule for another role applies")
	}
}

func TestApplyRefuses(t *testing.T) {
	for want, rules := range map[string][]render.NodeRule{
		`someone else set label rack of node n to "1", not "2"`: {labelRule("rack", "2")},
		`someone else set taint theirs:NoSchedule`:              {taintRule("theirs", "2")},
		`label disk of node n is wanted as both`:                {labelRule("disk", "ssd"), labelRule("disk", "hdd")},
		`label pool decides which pool`:                         {labelRule("pool", "infra")},
		`label node-role.kubernetes.io/gpu decides which pool`:  {labelRule(machineconfig.NodeRolePrefix+"gpu", "")},
	} {
		if _, err := noderules.Apply(infraNode(), infraPool(), rules, "a"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func BenchmarkApplyToUpToDateNode(b *testing.B) {
	pool, rules := infraPool(), []render.NodeRule{labelRule("region", "east"), taintRule("mine", "1")}
	for rack := range 50 {
		rule := labelRule("zone", fmt.Sprint(rack))
		rule.Selector = &metav1.LabelSelector{MatchLabels: map[string]string{"rack": fmt.Sprint(rack)}}
		rules = append(rules, rule)
	}
	node, _ := noderules.Apply(infraNode(), pool, rules, "a")
	for b.Loop() {
		if same, _ := noderules.Apply(node, pool, rules, "a"); same != node {
			b.Fatal("the node is not settled")
		}
	}
}
