//go:build linux

package nodes

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/internal/sandbox/gitserver"
	"nodeperch.dev/perch/policy"
	"nodeperch.dev/perch/test/harness"
	"nodeperch.dev/perch/test/nodes/machine"
)

// worker is the first worker, and in most tests the only one.
const worker = "worker-0"

// begin returns a cluster with one worker, whose Rollout has no soak and has completed an empty commit.
func begin(t *testing.T) *cluster {
	t.Helper()
	c := newCluster(t, 1)
	c.Name = c.Begin("prod", "stages: [{pool: worker, canary: {soak: 0s}}]").Name
	return c
}

// run runs a subtest. Subtests share the cluster, to save its start, so one that fails ends the test.
func (c *cluster) run(name string, test func()) {
	parent := c.T
	passed := parent.Run(name, func(t *testing.T) {
		c.T = t
		test()
	})
	if c.T = parent; !passed {
		parent.FailNow()
	}
}

// profile returns a NodeProfile for the workers. The build would refuse some mistakes before they reach a node, so it skips
// the checks that are named.
func profile(name, spec string, skippedChecks ...string) gitserver.Files {
	annotations := ""
	if len(skippedChecks) > 0 {
		annotations = fmt.Sprintf("nodeperch.dev/skip-checks: %q", strings.Join(skippedChecks, ","))
	}
	return gitserver.Files{name + ".yaml": fmt.Sprintf(`apiVersion: nodeperch.dev/v1alpha1
kind: NodeProfile
metadata: {name: %s, annotations: {%s}}
spec:
  role: worker%s
`, name, annotations, spec)}
}

// service returns a profile's entry for an enabled service, from the lines of its unit up to the section [Install].
func service(lines ...string) string {
	return fmt.Sprintf("{enabled: true, inline: %q}", strings.Join(append(lines, "[Install]", "WantedBy=multi-user.target", ""), "\n"))
}

// oneshot returns the entry for a service that runs a command at boot, with lines for the section [Unit].
func oneshot(command string, unit ...string) string {
	return service(slices.Concat([]string{"[Unit]"}, unit, []string{"[Service]", "Type=oneshot", "RemainAfterExit=yes", "ExecStart=" + command})...)
}

// awaitPhase is Await, but ends the test at once if the commit comes to another end.
func (c *cluster) awaitPhase(revision string, want v1alpha1.Phase) *v1alpha1.Rollout {
	c.T.Helper()
	ends := []v1alpha1.Phase{want, v1alpha1.PhaseComplete, v1alpha1.PhaseRolledBack, v1alpha1.PhaseRejected}
	ended := c.Until(fmt.Sprintf("commit %.7s is %s", revision, want), func(rollout *v1alpha1.Rollout) bool {
		return rollout.Status.Revision == revision && slices.Contains(ends, rollout.Status.Phase)
	})
	if ended.Status.Phase != want {
		c.T.Fatalf("the commit is %s, and not %s: %s", ended.Status.Phase, want, harness.Ready(ended).Message)
	}
	return ended
}

// complete rolls a good change out, which reboots the worker once.
func (c *cluster) complete(change gitserver.Files) {
	c.T.Helper()
	c.awaitPhase(c.Push(change), v1alpha1.PhaseComplete)
	c.expectReboots(map[string]int{worker: 1})
}

// expectRolledBack waits until a commit is RolledBack for a cause. The worker must then be in service on its pool's config,
// with no unit that has failed.
func (c *cluster) expectRolledBack(revision, cause string, reboots int) {
	c.T.Helper()
	if got := harness.Ready(c.awaitPhase(revision, v1alpha1.PhaseRolledBack)).Message; !strings.Contains(got, cause) {
		c.T.Errorf("the message is %q, want %q in it", got, cause)
	}
	node, good := c.Node(worker), c.Pool(machineconfig.Worker).Spec.Configuration.Name
	if !policy.InService(node) || machineconfig.Current(node).Config != good {
		c.T.Errorf("the worker is not in service on %s: cordoned is %t, and its annotations are %v", good, node.Spec.Unschedulable, node.Annotations)
	}
	c.expectOutput(worker, "systemctl list-units --failed --no-legend", "")
	c.expectReboots(map[string]int{worker: reboots})
}

// awaitCheck waits until a check of the first stage has a verdict, and a text in its message.
func (c *cluster) awaitCheck(name string, verdict v1alpha1.Verdict, text string) {
	c.T.Helper()
	c.Until(fmt.Sprintf("check %s is %s with %q", name, verdict, text), func(rollout *v1alpha1.Rollout) bool {
		stages := rollout.Status.Stages
		return len(stages) > 0 && slices.ContainsFunc(stages[0].Evidence.Checks, func(result v1alpha1.CheckResult) bool {
			return result.Name == name && result.Verdict == verdict && strings.Contains(result.Message, text)
		})
	})
}

// pushIntoBlockedDrain pushes a change, and returns once a disruption budget holds up the worker's drain.
func (c *cluster) pushIntoBlockedDrain(change gitserver.Files) (revision string, unblock func()) {
	c.T.Helper()
	meta := metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: "app", Labels: map[string]string{"app": "app"}}
	pod := &corev1.Pod{ObjectMeta: meta, Spec: corev1.PodSpec{NodeName: worker, Containers: []corev1.Container{{Name: "app", Image: machine.StandInImage}}}}
	budget := &policyv1.PodDisruptionBudget{ObjectMeta: meta, Spec: policyv1.PodDisruptionBudgetSpec{
		Selector: &metav1.LabelSelector{MatchLabels: meta.Labels}, MinAvailable: new(intstr.FromInt32(1)),
	}}
	c.Must(c.Client.Create(c.T.Context(), pod))
	c.Must(c.Client.Create(c.T.Context(), budget))
	c.Eventually("the workload runs", func() bool {
		c.Must(c.Client.Get(c.T.Context(), client.ObjectKeyFromObject(pod), pod))
		return pod.Status.Phase == corev1.PodRunning
	})
	revision = c.Push(change)
	c.Until("the worker drains", func(*v1alpha1.Rollout) bool {
		node := c.Node(worker)
		return policy.Draining(node) && node.Spec.Unschedulable
	})
	return revision, func() { c.Must(c.Client.Delete(c.T.Context(), budget)) }
}
