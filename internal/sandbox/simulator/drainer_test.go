package simulator_test

import (
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/internal/sandbox/simulator"
)

// database returns a pod on the first worker, and a budget that keeps it there.
func database() (*corev1.Pod, *policyv1.PodDisruptionBudget) {
	meta := metav1.ObjectMeta{Namespace: simulator.WorkloadNamespace, Name: "db", Labels: map[string]string{"app": "db"}}
	return &corev1.Pod{ObjectMeta: meta, Spec: corev1.PodSpec{NodeName: worker}},
		&policyv1.PodDisruptionBudget{ObjectMeta: meta, Spec: policyv1.PodDisruptionBudgetSpec{Selector: &metav1.LabelSelector{MatchLabels: meta.Labels}}}
}

func TestARestartOfTheDaemonCallsADrainBack(t *testing.T) {
	for _, test := range []struct {
		minor int
		// lastApplied replaces the drain controller's last answer, which is to uncordon for A.
		lastApplied                string
		staysCordoned, cordonsNext bool
	}{
		{minor: 17, staysCordoned: true},
		{minor: 18, staysCordoned: true, cordonsNext: true},
		{minor: 17, lastApplied: "uncordon-another"},
		{minor: 18, lastApplied: "uncordon-another", cordonsNext: true},
	} {
		t.Run(fmt.Sprint("4.", test.minor, " ", test.lastApplied), func(t *testing.T) {
			pod, budget := database()
			n := newNode(t, test.minor, motd(), pod, budget)
			if test.lastApplied != "" {
				n.patch(n.node(worker), `{"metadata":{"annotations":{%q:%[3]q,%[2]q:%[3]q}}}`, machineconfig.DesiredDrain, machineconfig.LastAppliedDrain, test.lastApplied)
			}
			n.move(worker, n.b)
			n.wait(10 * time.Minute)
			n.move(worker, n.a)
			n.run("pkill machine-config-daemon")
			n.wait(time.Minute)
			equal(t, "after SIGTERM", n.state(worker).State, machineconfig.Working)

			n.run("pkill --signal KILL --full machine-config-daemon")
			n.settle()
			want := healthy(n.a, 1)
			want.Cordoned = test.staysCordoned
			equal(t, "after SIGKILL", n.state(worker), want)
			equal(t, "the pod exists", n.read(pod), true)

			n.patch(n.node(worker), `{"spec":{"unschedulable":false}}`)
			n.move(worker, n.b)
			n.wait(time.Minute)
			equal(t, "cordoned for the next drain", n.state(worker).Cordoned, test.cordonsNext)
		})
	}
}
