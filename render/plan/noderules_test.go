package plan_test

import (
	"fmt"
	"strings"
	"testing"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/render"
	"nodeperch.dev/perch/render/mco"
	"nodeperch.dev/perch/render/noderules"
	"nodeperch.dev/perch/render/plan"
)

func TestPlanOfNodeRules(t *testing.T) {
	evict := render.NodeRule{Role: "worker", Taints: []corev1.Taint{{Key: "go", Effect: corev1.TaintEffectNoExecute}}}
	ssd := workerLabel("disk", "ssd")
	for name, c := range map[string]struct {
		to         []render.NodeRule
		want, note string
	}{
		"no change":         {[]render.NodeRule{ssd}, "[]", ""},
		"another value":     {[]render.NodeRule{workerLabel("disk", "hdd")}, "[worker None]", "in pool worker, label disk=hdd goes on"},
		"removal":           {nil, "[worker None]", "in pool worker, label disk=ssd comes off"},
		"eviction":          {[]render.NodeRule{ssd, evict}, "[worker Drain]", "taint go:NoExecute goes on"},
		"another's value":   {[]render.NodeRule{ssd, workerLabel("rack", "2")}, "refused", "someone else set label rack"},
		"a pool's selector": {[]render.NodeRule{ssd, workerLabel("gpu", "true")}, "refused", "decides which nodes are in pool gpu"},
	} {
		var cluster mco.Cluster
		cluster.AssumePools([]string{"gpu"})
		cluster.Live.Pools[2].Spec.NodeSelector.MatchLabels = map[string]string{"gpu": "true"}
		cluster.Live.Pools[2].Spec.MachineConfigSelector = &metav1.LabelSelector{MatchLabels: map[string]string{machineconfig.RoleLabel: "gpu"}}
		node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "n", Labels: map[string]string{"rack": "1"}}}
		node.Labels[machineconfig.NodeRolePrefix+"worker"] = ""
		labelled, err := noderules.Apply(node, render.Named(cluster.Live.Pools, "worker"), []render.NodeRule{ssd}, "a")
		if err != nil {
			t.Fatal(err)
		}
		cluster.Nodes = []*corev1.Node{labelled}

		from, to := render.Set{Nodes: []render.NodeRule{ssd}}, render.Set{Nodes: c.to}
		for way, plan := range map[string]func() (*plan.Plan, error){
			"Plan":    func() (*plan.Plan, error) { return plan.Between(&cluster, from, to) },
			"PlanFor": func() (*plan.Plan, error) { return plan.AgainstLive(&cluster, "a", to) },
		} {
			plan, err := plan()
			var pools []string
			for _, pool := range plan.Pools {
				pools = append(pools, pool.Name+" "+string(pool.Disruption))
			}
			got, text := fmt.Sprint(pools), fmt.Sprint(plan.Notes)
			if err != nil {
				got, text = "refused", err.Error()
			}
			if got != c.want || !strings.Contains(text, c.note) {
				t.Errorf("%s, %s: got %s and %s, want %s and %s", name, way, got, text, c.want, c.note)
			}
		}
	}
}

func TestAClosedGateHoldsBackNodeRules(t *testing.T) {
	gated := new(mco.Cluster).WithFeatureGates(render.Set{
		MachineConfigs: []*mcfgv1.MachineConfig{{ObjectMeta: metav1.ObjectMeta{Name: "a", Annotations: map[string]string{v1alpha1.FeatureGateAnnotation: "Off"}}}},
		Nodes:          []render.NodeRule{{Profile: "a"}, {Profile: "b"}},
	})
	if len(gated.Nodes) != 1 || gated.Nodes[0].Profile != "b" {
		t.Errorf("got %v", gated.Nodes)
	}
}

func workerLabel(key, value string) render.NodeRule {
	return render.NodeRule{Role: "worker", Labels: map[string]string{key: value}}
}
