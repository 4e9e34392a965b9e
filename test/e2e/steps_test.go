package e2e

import (
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/internal/sandbox/simulator"
	"nodeperch.dev/perch/policy"
	"nodeperch.dev/perch/render"
	"nodeperch.dev/perch/test/harness"
)

// small has as few nodes as it takes to have a canary and a rest.
func small(pools ...simulator.CustomPool) simulator.Topology {
	return simulator.Topology{Masters: 3, Workers: 3, Pools: pools}
}

func named(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Name: name} }

func last(rollout *v1alpha1.Rollout) v1alpha1.Transition {
	return rollout.Status.History[len(rollout.Status.History)-1]
}

// versions lists the node objects with their generations, which any change of a spec raises.
func versions(r *harness.Rollout) map[render.Key]int64 {
	all := map[render.Key]int64{}
	for object := range r.State().Live.All() {
		all[render.KeyOf(object)] = object.GetGeneration()
	}
	return all
}

// awaitSoak waits until a pool's canaries soak, and returns the stage.
func awaitSoak(r *harness.Rollout, pool string) v1alpha1.StageStatus {
	r.T.Helper()
	return *r.Until("pool "+pool+" soaks", func(rollout *v1alpha1.Rollout) bool {
		stage := rollout.Status.ActiveStage()
		return stage != nil && stage.Pool == pool && stage.Step == v1alpha1.StepSoak
	}).Status.ActiveStage()
}

// endSoak waits for a pool's soak, and lets it pass.
func endSoak(r *harness.Rollout, pool string) {
	r.T.Helper()
	awaitSoak(r, pool)
	r.Clock.Step(10 * time.Minute)
}

// timeOut lets the deadline pass of a node that is unhealthy after its update, or has not come back from it.
// It goes by what Perch has seen, since a deadline from before the drain is dropped.
func timeOut(r *harness.Rollout, node string, state v1alpha1.MoveState) {
	r.T.Helper()
	r.Until(node+" is "+string(state)+" and NotReady", func(rollout *v1alpha1.Rollout) bool {
		return slices.ContainsFunc(rollout.Status.Moves, func(move v1alpha1.Move) bool {
			return move.Node == node && move.State == state && move.Deadline != nil && strings.Contains(move.Message, "NotReady")
		})
	})
	r.Clock.Step(45 * time.Minute)
}

// timeOutNotReady is timeOut for a node that has finished its update.
func timeOutNotReady(r *harness.Rollout, node string) {
	r.T.Helper()
	r.Eventually(node+" is done and NotReady", func() bool { return policy.Idle(r.Node(node)) && !policy.Ready(r.Node(node)) })
	timeOut(r, node, v1alpha1.MoveMoving)
}

// timeOutDegraded lets the deadline pass of a node whose daemon keeps failing.
func timeOutDegraded(r *harness.Rollout, node string) {
	r.T.Helper()
	r.AwaitReason(v1alpha1.ReasonProgressing, node+" is Degraded")
	r.Clock.Step(45 * time.Minute)
}

// blockDrain gives a node a pod that does not go away, until the function that it returns is called. Perch cannot foresee that.
func blockDrain(r *harness.Rollout, node string) func() {
	r.T.Helper()
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: simulator.WorkloadNamespace, GenerateName: "slow-", Finalizers: []string{"example.com/slow"}},
		Spec:       corev1.PodSpec{NodeName: node, Containers: []corev1.Container{{Name: "slow", Image: "slow"}}},
	}
	r.Must(r.Client.Create(r.T.Context(), pod))
	return func() { r.PatchObject(pod, "metadata: {finalizers: null}") }
}

// forbidEviction gives a node a pod whose disruption budget allows no eviction, until the function that it returns is called.
func forbidEviction(r *harness.Rollout, node string) func() {
	r.T.Helper()
	meta := metav1.ObjectMeta{Namespace: simulator.WorkloadNamespace, Name: "db-" + node, Labels: map[string]string{"db": node}}
	budget := &policyv1.PodDisruptionBudget{ObjectMeta: meta, Spec: policyv1.PodDisruptionBudgetSpec{Selector: &metav1.LabelSelector{MatchLabels: meta.Labels}}}
	r.Must(r.Client.Create(r.T.Context(), budget))
	r.Must(r.Client.Create(r.T.Context(), &corev1.Pod{
		ObjectMeta: meta, Spec: corev1.PodSpec{NodeName: node, Containers: []corev1.Container{{Name: "db", Image: "db"}}},
	}))
	return func() { r.Must(r.Client.Delete(r.T.Context(), budget)) }
}

// awaitDrain waits until Perch has seen a node begin to drain.
func awaitDrain(r *harness.Rollout, node string) {
	r.T.Helper()
	r.AwaitReason(v1alpha1.ReasonProgressing, node+" is draining")
}

func awaitEvent(r *harness.Rollout, reason, text string) {
	r.T.Helper()
	r.Eventually("an event says "+text, func() bool {
		var events eventsv1.EventList
		r.Must(r.Client.List(r.T.Context(), &events))
		return slices.ContainsFunc(events.Items, func(event eventsv1.Event) bool {
			return event.Reason == reason && strings.Contains(event.Note, text)
		})
	})
}

func expectFile(r *harness.Rollout, want string, nodes map[string]int) {
	r.T.Helper()
	for node := range nodes {
		if got := r.File(node, "/etc/site.conf"); got != want {
			r.T.Errorf("%s has %q, want %q", node, got, want)
		}
	}
}

func expectHeld(r *harness.Rollout, want ...string) {
	r.T.Helper()
	var got []string
	for _, pool := range r.State().Live.Pools {
		if pool.Spec.Paused {
			got = append(got, pool.Name)
		}
	}
	if !slices.Equal(got, want) {
		r.T.Errorf("pools %q are paused, want %q", got, want)
	}
}

func awaitNoPlayground(r *harness.Rollout) {
	r.T.Helper()
	r.Eventually("the playground is gone", func() bool {
		live := slices.Collect(r.State().Live.All())
		return !slices.ContainsFunc(live, func(object render.Object) bool { return render.InPlayground(object) })
	})
}

func simulate(r *harness.Rollout, do func(*simulator.Cluster) error) {
	r.T.Helper()
	r.Must(r.Do(do))
}
