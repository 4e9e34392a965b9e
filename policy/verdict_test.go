package policy

import (
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/api/v1alpha1"
)

func daemonPod(name string, ready corev1.ConditionStatus, restarts int32) corev1.Pod {
	return corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: "ns", Name: name + "-x", OwnerReferences: []metav1.OwnerReference{{Kind: "DaemonSet", Name: name, Controller: new(true)}},
		},
		Status: corev1.PodStatus{
			Conditions:        []corev1.PodCondition{{Type: corev1.PodReady, Status: ready}},
			ContainerStatuses: []corev1.ContainerStatus{{RestartCount: restarts}},
		},
	}
}

func TestJudge(t *testing.T) {
	now := utc("2027-03-01 12:00")
	ago := func(d time.Duration) *metav1.Time { return new(metav1.NewTime(now.Add(-d))) }
	arrived := marked(machineconfig.CurrentConfig, "new", machineconfig.DesiredConfig, "new")
	draining := marked(machineconfig.DesiredConfig, "new", machineconfig.State, machineconfig.Working, machineconfig.DesiredDrain, "drain-new")
	degraded := marked(machineconfig.State, machineconfig.Degraded, machineconfig.Reason, "cannot write\nsecret contents")

	moving := v1alpha1.Move{To: "new", Trial: true, State: v1alpha1.MoveMoving, StartedAt: ago(time.Minute), Unready: []string{"ns/sick"}}
	with := func(change func(*v1alpha1.Move)) v1alpha1.Move { move := moving; change(&move); return move }
	overdue := with(func(m *v1alpha1.Move) { m.Deadline, m.StartedAt = ago(0), ago(5*time.Hour) })
	verified := with(func(m *v1alpha1.Move) { m.State, m.Verified, m.Restarts = v1alpha1.MoveHealthy, true, new(int32(1)) })
	relapsed := verified
	relapsed.State, relapsed.Deadline, relapsed.RestartedAt = v1alpha1.MoveMoving, ago(0), ago(time.Minute)
	etcd := daemonPod("etcd", "False", 0)
	etcd.OwnerReferences[0].Kind = "Node"
	rescued := with(func(m *v1alpha1.Move) { m.State, m.Trial = v1alpha1.MoveRescuing, false })

	for name, test := range map[string]struct {
		move     v1alpha1.Move
		node     *corev1.Node
		pod      corev1.Pod
		operator string
		want     string
	}{
		"arrived":                 {move: moving, node: healthyNode("n", arrived), want: "Healthy "},
		"not begun":               {move: moving, node: healthyNode("n", marked(machineconfig.DesiredConfig, "new")), want: "Moving is updating"},
		"uncordon is pending":     {move: moving, node: healthyNode("n", arrived, marked(machineconfig.DesiredDrain, "uncordon-new")), want: "Moving is updating"},
		"a drain has no deadline": {move: overdue, node: healthyNode("n", draining, cordoned), want: "Moving is draining"},
		"a drain for a fix, with the earlier error": {
			move: with(func(m *v1alpha1.Move) { m.EarlierError = "cannot write" }),
			node: healthyNode("n", draining, cordoned, degraded), want: "Moving is draining",
		},
		"a drain on the forced way back": {
			move: with(func(m *v1alpha1.Move) { m.State, m.Trial, m.StartedAt = v1alpha1.MoveRescuing, false, nil }), want: "Rescuing is draining",
			node: healthyNode("n", draining, cordoned, degraded, marked(machineconfig.Reason, "unexpected on-disk state validating against rendered-worker-1: content mismatch")),
		},
		"a blocked drain": {
			move: overdue, node: healthyNode("n", draining, cordoned, degraded), pod: corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "db"}},
			want: "Moving cannot drain: PodDisruptionBudget all keeps pod ns/db from being evicted (inconclusive)",
		},
		"NotReady in time":         {move: moving, node: healthyNode("n", arrived, notReady), want: "Moving is rebooting or NotReady"},
		"NotReady too long":        {move: overdue, node: healthyNode("n", arrived, notReady), want: "Failed was still NotReady after 45m0s"},
		"NotReady later":           {move: verified, node: healthyNode("n", arrived, notReady), want: "Moving is NotReady"},
		"NotReady later, for long": {move: relapsed, node: healthyNode("n", arrived, notReady), want: "Failed was still NotReady after 5m0s"},
		"cordoned by a person":     {move: verified, node: healthyNode("n", arrived, cordoned, notReady), want: "Healthy is cordoned by someone else (inconclusive)"},
		"Degraded":                 {move: moving, node: healthyNode("n", arrived, degraded), want: "Moving is Degraded (cannot write)"},
		"Degraded too long":        {move: overdue, node: healthyNode("n", arrived, degraded), want: "Failed was still Degraded (cannot write) after 45m0s"},
		"a static pod is down":     {move: moving, node: healthyNode("n", arrived), pod: etcd, want: "Moving is waiting for pod ns/etcd-x"},
		"Degraded on its way back": {move: rescued, node: healthyNode("n", arrived, degraded), want: "Rescuing is Degraded (cannot write)"},
		"a pod is starting":        {move: moving, node: healthyNode("n", arrived), pod: daemonPod("dns", "False", 1), want: "Moving is waiting for pod ns/dns-x"},
		"a pod was unhealthy":      {move: verified, node: healthyNode("n", arrived), pod: daemonPod("sick", "False", 9), want: "Healthy "},
		"a pod restarts":           {move: verified, node: healthyNode("n", arrived), pod: daemonPod("dns", "True", 2), want: "Moving is waiting for pod ns/dns-x"},
		"a pod restarts again":     {move: relapsed, node: healthyNode("n", arrived), pod: daemonPod("dns", "True", 2), want: "Failed runs pod ns/dns-x, which keeps restarting"},
		"an operator recovers":     {move: moving, node: healthyNode("n", arrived), operator: "dns", want: "Moving is waiting for the newly Degraded ClusterOperator dns"},
	} {
		judgement := Judge(test.move, Examination{
			Now: now, Timeout: 45 * time.Minute, Node: test.node, DegradedOperator: test.operator,
			Pods: func() []corev1.Pod { return []corev1.Pod{test.pod} },
			Budgets: func() []policyv1.PodDisruptionBudget {
				budget := policyv1.PodDisruptionBudget{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "all"}}
				budget.Spec.Selector = &metav1.LabelSelector{}
				return []policyv1.PodDisruptionBudget{budget}
			},
		})
		got := fmt.Sprintf("%s %s", judgement.State, judgement.Message)
		if judgement.Inconclusive {
			got += " (inconclusive)"
		}
		if got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestACordonKeepsANodeUnhealthy(t *testing.T) {
	arrived := marked(machineconfig.CurrentConfig, "new", machineconfig.DesiredConfig, "new")
	for name, test := range map[string]struct {
		node         *corev1.Node
		before, want bool
	}{
		"healthy throughout":          {node: healthyNode("n", arrived, cordoned)},
		"unhealthy before the cordon": {node: healthyNode("n", arrived, cordoned), before: true, want: true},
		"NotReady after the cordon":   {node: healthyNode("n", arrived, cordoned, notReady), want: true},
	} {
		move := v1alpha1.Move{To: "new", Trial: true, State: v1alpha1.MoveHealthy, Verified: true, Unhealthy: test.before}
		if got := Judge(move, Examination{Node: test.node}).Unhealthy; got != test.want {
			t.Errorf("%s: Unhealthy is %t, want %t", name, got, test.want)
		}
	}
}
