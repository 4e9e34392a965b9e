//go:build linux

package nodes

import (
	"context"
	"errors"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/internal/sandbox"
	"nodeperch.dev/perch/internal/sandbox/simulator"
	"nodeperch.dev/perch/policy"
	"nodeperch.dev/perch/test/harness"
	"nodeperch.dev/perch/test/nodes/machine"
)

// cluster has Perch, the simulated MCO and booted machines. Its master is simulated, unless it has no workers.
type cluster struct {
	// Rollout has a name once the test has created it.
	*harness.Rollout
	machines map[string]*machine.Machine
	balancer *machine.LoadBalancer
	// counted has the boots that expectReboots has accounted for.
	counted map[string]int
	// clockStopped keeps runClock from moving Perch's clock.
	clockStopped atomic.Bool
}

// newCluster returns once each machine is Ready and runs the daemon's pod.
func newCluster(t *testing.T, workers int) *cluster {
	t.Helper()
	if host == nil {
		t.Skip("only `make test-nodes` boots nodes")
	}
	t.Parallel()
	size := int64(max(workers, 1))
	if err := room.Acquire(t.Context(), size); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { room.Release(size) })
	box, err := sandbox.Start(t.Context(), sandbox.Options{})
	if err != nil {
		t.Fatal(err)
	}
	c := &cluster{machines: map[string]*machine.Machine{}, counted: map[string]int{}}
	t.Cleanup(func() { c.remove(t, box) })
	c.Rollout = &harness.Rollout{Cluster: harness.On(t, box)}
	c.Options.ProbeImage, c.PollInterval, c.PollTimeout = machine.PerchImage, 250*time.Millisecond, 5*time.Minute
	c.balancer, err = host.NewLoadBalancer(box.Kubeconfig)
	c.Must(err)

	// A machine needs the address of the API server, so the sandbox gets its machines only now.
	c.Must(box.Reset(t.Context(), sandbox.Options{
		Topology: simulator.Topology{Masters: 1, Workers: workers},
		NewMachine: func(ctx context.Context, node simulator.NewNode) (simulator.Machine, error) {
			if node.Pool == machineconfig.Master && workers > 0 {
				return nil, nil
			}
			m, err := host.NewMachine(ctx, node.Name, c.balancer.Kubeconfig)
			c.machines[node.Name], c.counted[node.Name] = m, 1
			return m, err
		},
	}))
	for name := range c.machines {
		// A kubelet rejects a pod for good if it has not yet reported room for any.
		c.await(name, "is Ready", func() bool { return policy.Ready(c.Node(name)) })
		c.Must(c.Client.Create(t.Context(), c.daemonPod(name)))
	}
	c.awaitMachines()
	var background sync.WaitGroup
	background.Go(func() { c.runClock(t) })
	background.Go(func() { c.monitorLeases(t) })
	t.Cleanup(background.Wait)
	c.StartPerch()
	return c
}

func (c *cluster) remove(t *testing.T, box *sandbox.Sandbox) {
	err := box.Stop()
	for name, m := range c.machines {
		if t.Failed() {
			t.Logf("the end of the logs of %s:\n%s", name, m.Logs())
		}
		err = errors.Join(err, m.Remove())
	}
	if c.balancer != nil {
		c.balancer.Stop()
	}
	if err != nil {
		t.Error(err)
	}
}

// daemonPod needs what the pod of the MCO's daemon needs: the runtime, the kubelet and a route to the API server.
func (c *cluster) daemonPod(node string) *corev1.Pod {
	owner := &appsv1.DaemonSet{ObjectMeta: metav1.ObjectMeta{Name: "machine-config-daemon", UID: "machine-config-daemon"}}
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: "openshift-machine-config-operator", Name: owner.Name + "-" + node,
			OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(owner, appsv1.SchemeGroupVersion.WithKind("DaemonSet"))},
		},
		Spec: corev1.PodSpec{
			NodeName: node, HostNetwork: true, HostPID: true, EnableServiceLinks: new(false),
			Tolerations: []corev1.Toleration{{Operator: corev1.TolerationOpExists}},
			Containers: []corev1.Container{{
				Name: owner.Name, Image: machine.StandInImage, ImagePullPolicy: corev1.PullIfNotPresent,
				Command:      []string{"machine-config-daemon", "start"},
				Env:          []corev1.EnvVar{{Name: "API_SERVER", Value: c.balancer.Address}},
				VolumeMounts: []corev1.VolumeMount{{Name: "run", MountPath: "/run"}},
			}},
			Volumes: []corev1.Volume{{Name: "run", VolumeSource: corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: "/run"}}}},
		},
	}
}

// isUp reports whether a machine's daemon runs and reaches the API server.
func isUp(m *machine.Machine) bool { return m.Status(context.Background()).DaemonID != "" }

func (c *cluster) awaitMachines() {
	c.T.Helper()
	for name, m := range c.machines {
		c.await(name, "runs its daemon", func() bool { return isUp(m) })
	}
}

// await is Eventually, but ends the test at once if a node's machine cannot boot.
func (c *cluster) await(node, what string, holds func() bool) {
	c.T.Helper()
	c.Eventually(node+" "+what, func() bool {
		c.Must(c.machines[node].Err())
		return holds()
	})
}

// shell runs a script on a node, and returns what it prints. The script must succeed.
func (c *cluster) shell(node, script string) string {
	c.T.Helper()
	output, err := c.machines[node].Run(c.T.Context(), "sh", "-ec", script)
	if err != nil {
		c.T.Fatalf("%s: %s: %v: %s", node, script, err, output)
	}
	return strings.TrimSpace(string(output))
}

// expectOutput checks what a script prints on a node.
func (c *cluster) expectOutput(node, script, want string) {
	c.T.Helper()
	if got := c.shell(node, script); got != want {
		c.T.Errorf("%s: %s: got %q, want %q", node, script, got, want)
	}
}

// expectReboots checks how often each machine has rebooted since the last call, whoever caused that. Machines that are
// left out must not have.
func (c *cluster) expectReboots(want map[string]int) {
	c.T.Helper()
	for name, m := range c.machines {
		got := m.Boots() - c.counted[name]
		if c.counted[name] += got; got != want[name] {
			c.T.Errorf("%s has rebooted %d times, want %d", name, got, want[name])
		}
	}
}
