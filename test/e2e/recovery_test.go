package e2e

import (
	"maps"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/internal/sandbox"
	"nodeperch.dev/perch/internal/sandbox/simulator"
	"nodeperch.dev/perch/test/harness"
)

func emptyStatus(r *harness.Rollout) {
	r.StopPerch()
	rollout := r.Get()
	rollout.Status = v1alpha1.RolloutStatus{ObservedGeneration: -1}
	r.Must(r.Client.Status().Update(r.T.Context(), rollout))
	r.StartPerch()
}

// restoreFromBackup creates the Rollout anew, with no status.
func restoreFromBackup(r *harness.Rollout) {
	r.StopPerch()
	r.Patch("metadata: {finalizers: null}")
	rollout := r.Get()
	r.Must(r.Client.Delete(r.T.Context(), rollout))
	r.Must(r.Client.Create(r.T.Context(), &v1alpha1.Rollout{ObjectMeta: metav1.ObjectMeta{Namespace: rollout.Namespace, Name: rollout.Name}, Spec: rollout.Spec}))
	r.StartPerch()
}

func awaitReboots(r *harness.Rollout, node string, count int) {
	r.T.Helper()
	r.Eventually(node+" has rebooted", func() bool {
		return r.Reboots()[node] == count && r.Node(node).Annotations[machineconfig.State] == machineconfig.Done
	})
}

func TestALostStatusSpreadsNothing(t *testing.T) {
	r := begin(t, small(), noSoak)
	good := r.Node("master-0").Annotations[machineconfig.CurrentConfig]
	r.Push(site("master", "bad", breaks(simulator.NotReady)))
	awaitReboots(r, "master-0", 1)

	restoreFromBackup(r)
	r.AwaitReason(v1alpha1.ReasonStatusLost, "pool master is held", "master-0", "perch retry")
	timeOutNotReady(r, "master-0")
	awaitReboots(r, "master-0", 2)
	if got := r.Node("master-0").Annotations[machineconfig.CurrentConfig]; got != good {
		t.Errorf("the failed node runs %s, want %s", got, good)
	}

	// Trying the same commit again fails again, and the objects that were live are still not taken for good.
	r.Until("the node is back", func(rollout *v1alpha1.Rollout) bool { return len(rollout.Status.Moves) == 0 })
	r.Steer(v1alpha1.RetryAnnotation)
	timeOutNotReady(r, "master-0")
	r.AwaitReason(v1alpha1.ReasonFailed, "lost with the status")
	awaitReboots(r, "master-0", 4)
	r.Steer(v1alpha1.AbortAnnotation)
	r.Settle()
	r.ExpectReboots(map[string]int{"master-0": 4})

	fix := r.Push(site("master", "fixed"))
	r.AwaitReason(v1alpha1.ReasonAwaitingApproval)
	r.Steer(v1alpha1.PromoteAnnotation)
	if good := r.Await(fix, v1alpha1.PhaseComplete).Status.Good; len(good) != 1 {
		t.Errorf("the good sets are %v, want only the fix", good)
	}
	r.ExpectReboots(map[string]int{"master-0": 5, "master-1": 1, "master-2": 1})
	r.ExpectTidy()
}

func TestALostStatusSkipsNoApproval(t *testing.T) {
	for _, strategy := range []string{"Playground", "InPlace"} {
		t.Run(strategy, func(t *testing.T) {
			r := begin(t, small(), "stages: [{pool: worker, approval: Manual, canary: {soak: 0s, strategy: "+strategy+"}}]")
			revision := r.Push(site("worker", "a"))
			r.AwaitReason(v1alpha1.ReasonAwaitingApproval)

			emptyStatus(r)
			r.AwaitReason(v1alpha1.ReasonStatusLost, "worker-0")
			r.Steer(v1alpha1.PromoteAnnotation)
			r.Settle()
			r.AwaitReason(v1alpha1.ReasonStatusLost)
			r.Steer(v1alpha1.RetryAnnotation)
			r.AwaitReason(v1alpha1.ReasonAwaitingApproval, "ready for promotion")
			r.ExpectReboots(map[string]int{"worker-0": 1})

			r.Steer(v1alpha1.PromoteAnnotation)
			r.Await(revision, v1alpha1.PhaseComplete)
			r.ExpectReboots(r.Each(1, "worker"))
			r.ExpectTidy()
		})
	}
}

func storedSets(r *harness.Rollout) []corev1.Secret {
	var secrets corev1.SecretList
	r.Must(r.Client.List(r.T.Context(), &secrets, client.InNamespace(v1alpha1.Namespace), client.HasLabels{"nodeperch.dev/set"}))
	return secrets.Items
}

func deleteAll(r *harness.Rollout, secrets []corev1.Secret) {
	for _, secret := range secrets {
		r.Must(r.Client.Delete(r.T.Context(), &secret))
	}
}

func TestLostSecretsAreWrittenAgain(t *testing.T) {
	o := operator{begin(t, simulator.Topology{Masters: 1, Workers: 1}, noSoak)}
	first := o.Await(o.Push(site("worker", "one")), v1alpha1.PhaseComplete).Status.Revision
	o.Await(o.Push(site("worker", "two")), v1alpha1.PhaseComplete)
	o.Settle()
	secrets := storedSets(o.Rollout)
	o.PatchObject(&secrets[0], `metadata: {annotations: {nodeperch.dev/chunks: "7"}}`)
	deleteAll(o.Rollout, secrets[1:])
	o.Eventually("the Secrets are whole", func() bool {
		now := storedSets(o.Rollout)
		return len(now) == len(secrets) && now[0].Annotations["nodeperch.dev/chunks"] == "1"
	})

	o.StopPerch()
	o.StartPerch()
	o.does("rollback", "going back to commit "+first[:7])
	o.AwaitReason(v1alpha1.ReasonPinned)
	expectFile(o.Rollout, "one", o.Each(1, "worker"))
}

func TestARollbackToALostSetIsRefused(t *testing.T) {
	o := operator{begin(t, simulator.Topology{Masters: 1, Workers: 1}, noSoak)}
	earlier := o.Await(o.Push(site("worker", "one")), v1alpha1.PhaseComplete).Status.Good[0].Key
	o.Await(o.Push(site("worker", "two")), v1alpha1.PhaseComplete)
	o.StopPerch()
	o.Must(o.Client.DeleteAllOf(t.Context(), &corev1.Secret{}, client.InNamespace(v1alpha1.Namespace), client.MatchingLabels{"nodeperch.dev/set": earlier}))
	o.StartPerch()
	o.isTold("rollback", "the Secrets of that set are gone")
}

func TestAFailedCanaryIsSentBackWithoutTheSecrets(t *testing.T) {
	r := begin(t, small(), noSoak)
	revision := r.Push(site("worker", "bad", breaks(simulator.NotReady)))
	awaitReboots(r, "worker-0", 1)
	r.StopPerch()
	secrets := storedSets(r)
	deleteAll(r, secrets)
	r.StartPerch()

	r.AwaitReason(v1alpha1.ReasonSetMissing)
	timeOutNotReady(r, "worker-0")
	awaitReboots(r, "worker-0", 2)
	r.Until("the node is back", func(rollout *v1alpha1.Rollout) bool { return len(rollout.Status.Moves) == 0 })
	r.AwaitReason(v1alpha1.ReasonSetMissing)
	for _, secret := range secrets {
		secret.ResourceVersion = ""
		r.Must(r.Client.Create(t.Context(), &secret))
	}
	r.Await(revision, v1alpha1.PhaseRolledBack)
	r.ExpectTidy()
}

func TestARemovedLabelIsPutBack(t *testing.T) {
	r := begin(t, small(), noSoak)
	revision := r.Await(r.Push(site("worker", "a")), v1alpha1.PhaseComplete).Status.Revision
	allowWrites := r.RefuseWrites("PUT", "/machineconfigs/50-worker-site", 500)
	// The simulation stands still until the pool is held, because with test delays it would move a node in a tenth of a second.
	r.Must(r.Do(func(*simulator.Cluster) error {
		r.PatchObject(r.MachineConfig("50-worker-site"), "metadata: {labels: null}")
		r.Eventually("the pool is held", func() bool { return r.Pool("worker").Spec.Paused })
		return nil
	}))
	r.Eventually("the MCO has rendered the pool without the config", func() bool { return r.Pool("worker").Status.UpdatedMachineCount == 0 })
	r.AwaitReason(v1alpha1.ReasonWriteRefused)
	allowWrites()

	r.Eventually("the config has its role, and the pool is free", func() bool {
		return r.MachineConfig("50-worker-site").Labels[machineconfig.RoleLabel] == "worker" && !r.Pool("worker").Spec.Paused
	})
	r.Await(revision, v1alpha1.PhaseComplete)
	expectFile(r, "a", r.Each(1, "worker"))
	r.ExpectReboots(r.Each(1, "worker"))
	r.ExpectTidy()
}

func TestGoingBackRestoresAnAdoptedConfigWhoseRoleChanged(t *testing.T) {
	t.Parallel()
	c := harness.New(t, sandbox.Options{Topology: simulator.Topology{Masters: 1, Workers: 1}})
	c.Apply(harness.MachineConfig("50-site", "master", "/etc/site.conf", "found"))
	c.Eventually("the master has the file", func() bool { return c.File("master-0", "/etc/site.conf") == "found" })
	c.AwaitPoolsUpdated()
	r := c.Begin("prod", "stages: [{pool: worker, canary: {soak: 0s}}, {pool: master}]")
	before := configsOfNodes(r)

	revision := r.Push(files{"site.yaml": harness.MachineConfig("50-site", "worker", "/etc/site.conf", "found")})
	awaitSoak(r, "master")
	r.Steer(v1alpha1.AbortAnnotation)
	r.Await(revision, v1alpha1.PhaseRolledBack)
	r.ExpectTidy()
	if got := configsOfNodes(r); !maps.Equal(got, before) {
		t.Errorf("the nodes run %v, want %v", got, before)
	}
}

func TestAWriteThatKeepsFailingShowsInTheStatus(t *testing.T) {
	for _, test := range []struct {
		method, path string
		code         int
		want         string
	}{
		{"POST", "/machineconfigs", 409, "create MachineConfig"},
		{"POST", "/perch-system/secrets", 403, "store a set"},
		{"POST", "/perch-probe/pods", 500, "run the checks"},
	} {
		t.Run(strings.ReplaceAll(test.want, " ", "-"), func(t *testing.T) {
			r := begin(t, simulator.Topology{Masters: 1, Workers: 1}, noSoak)
			allowWrites := r.RefuseWrites(test.method, test.path, test.code)
			revision := r.Push(site("worker", "a"))
			r.AwaitReason(v1alpha1.ReasonWriteRefused, test.want)
			allowWrites()
			r.Await(revision, v1alpha1.PhaseComplete)
		})
	}
}

func TestARollbackAfterARestoreKeepsLabelsAndTaints(t *testing.T) {
	r := begin(t, small(), noSoak)
	r.Await(r.Push(files{"racks.yaml": rackProfile}), v1alpha1.PhaseComplete)
	bad := r.Push(site("worker", "bad", breaks(simulator.NotReady)))
	timeOutNotReady(r, "worker-0")
	r.Await(bad, v1alpha1.PhaseRolledBack)

	restoreFromBackup(r)
	r.AwaitReason(v1alpha1.ReasonAwaitingApproval)
	r.Steer(v1alpha1.PromoteAnnotation)
	timeOutNotReady(r, "worker-0")
	r.Await(bad, v1alpha1.PhaseRolledBack)
	for _, name := range []string{"worker-0", "worker-1"} {
		if node := r.Node(name); node.Labels["example.com/tier"] != "gold" || len(node.Spec.Taints) != 1 {
			t.Errorf("%s has the labels %v and the taints %v", name, node.Labels, node.Spec.Taints)
		}
	}
}

func TestALostStatusPromisesNoWayBackForAnOnlyNode(t *testing.T) {
	r := begin(t, simulator.Topology{Masters: 1, Workers: 1}, "stages: [{pool: worker, canary: {strategy: InPlace}}]")
	r.Push(site("worker", "risky"))
	awaitSoak(r, "worker")
	r.Eventually("the pool counts the change as agreed", func() bool {
		pool := r.Pool("worker")
		return pool.Status.Configuration.Name == pool.Spec.Configuration.Name
	})
	emptyStatus(r)
	r.AwaitReason(v1alpha1.ReasonStatusLost, "that Perch cannot take back")
}

func TestSecretsThatCannotBeWrittenAgainShowInTheStatus(t *testing.T) {
	r := begin(t, simulator.Topology{Masters: 1, Workers: 1}, noSoak)
	r.Await(r.Push(site("worker", "a")), v1alpha1.PhaseComplete)
	allowWrites := r.RefuseWrites("POST", "/perch-system/secrets", 403)
	deleteAll(r, storedSets(r))
	r.AwaitReason(v1alpha1.ReasonWriteRefused, "store a set")
	allowWrites()
	r.AwaitReason(v1alpha1.ReasonSucceeded)
}
