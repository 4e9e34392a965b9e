package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/internal/sandbox"
	"nodeperch.dev/perch/internal/sandbox/simulator"
	"nodeperch.dev/perch/source/ledger"
	"nodeperch.dev/perch/test/harness"
)

// firstRelease holds what commit 081f96e, the first release, wrote. Do not edit the files to make a test pass: users' clusters
// hold the same data.
//
// The files were captured by a test in a checkout of that commit, with its own harness and a sandbox of one master and three
// workers. That test began a Rollout with `report: {branch: perch/status, clusterName: east}`, pushed site("worker", "upgraded"),
// waited until the soak had been probed and reported, stopped the controller, and saved:
//
//   - rollout.yaml and gitrepository.yaml, without resourceVersion and managedFields;
//   - objects.yaml, the stored sets and the playground, without the fields that the API server or the MCO sets;
//   - canary.yaml, the label and the annotation that Perch had set on worker-0;
//   - repository.bundle, from `git bundle create --branches`, with the source branch and the status branch.
const firstRelease = "testdata/081f96e"

func TestAnUpgradeInMidSoakFinishesTheRollout(t *testing.T) {
	t.Parallel()
	r := restoreFirstRelease(t)
	before, recordBefore := r.Get().Status, statusRecord(r)
	tipBefore, err := r.Repo.Git(t.Context(), "rev-parse", "perch/status")
	r.Must(err)
	objectsBefore := versions(r)

	r.Clock.Step(5 * time.Minute)
	r.StartPerch()
	resumed := r.Settle().Status
	if diff := cmp.Diff(before.Stages, resumed.Stages); diff != "" || !resumed.Until.Equal(before.Until) {
		t.Errorf("the soak ends at %v, want %v; the stages (-before +after):\n%s", resumed.Until, before.Until, diff)
	}
	if diff := cmp.Diff(objectsBefore, versions(r)); diff != "" {
		t.Errorf("the upgrade rewrote objects (-before +after):\n%s", diff)
	}

	r.Clock.Step(5 * time.Minute)
	after := r.Await(before.Revision, v1alpha1.PhaseComplete).Status
	// The canary's one reboot is the one from before the upgrade.
	r.ExpectReboots(r.Each(1, "worker"))
	expectFile(r, "upgraded", r.Each(1, "worker"))
	awaitNoPlayground(r)
	r.ExpectTidy()
	if after.Digest != before.Digest || after.Latest.Digest != before.Digest || after.Reboots != 3 {
		t.Errorf("got digest %s, %s for Git and %d reboots, want %s and 3", after.Digest, after.Latest.Digest, after.Reboots, before.Digest)
	}
	if diff := cmp.Diff([]v1alpha1.StoredSet{before.Run.Target, before.Good[0]}, after.Good); diff != "" {
		t.Errorf("the good sets (-want +got):\n%s", diff)
	}

	r.Until("the outcome is reported", func(rollout *v1alpha1.Rollout) bool { return rollout.Status.Reported == last(rollout).Sequence })
	added, err := r.Repo.Git(t.Context(), "log", "--reverse", "--ancestry-path", "--format=%s", tipBefore+"..perch/status")
	r.Must(err)
	if want := "east/prod: Promoting 68d9519\neast/prod: Complete 68d9519"; added != want {
		t.Errorf("the commits on top of the old status branch are:\n%s\nwant:\n%s", added, want)
	}
	record := statusRecord(r)
	if len(record.Timeline) != len(recordBefore.Timeline)+2 || !cmp.Equal(recordBefore.Timeline, record.Timeline[:len(recordBefore.Timeline)]) ||
		!slices.ContainsFunc(record.Revisions, func(revision ledger.Revision) bool { return cmp.Equal(revision, recordBefore.Revisions[1]) }) {
		t.Errorf("status.yaml has lost history (-before +after):\n%s", cmp.Diff(recordBefore, record))
	}
}

// restoreFirstRelease returns a cluster in the state in which the first release left it. Perch is not running.
func restoreFirstRelease(t *testing.T) *harness.Rollout {
	t.Helper()
	options := sandbox.Options{
		Topology:   simulator.Topology{Masters: 1, Workers: 3},
		Registries: "unqualified-search-registries = [\"registry.example.com\"]\n",
	}
	r := &harness.Rollout{Name: "prod", Cluster: harness.New(t, options)}
	r.StopPerch()
	read := func(name string) string {
		data, err := os.ReadFile(filepath.Join(firstRelease, name))
		r.Must(err)
		return string(data)
	}

	bundle, err := filepath.Abs(filepath.Join(firstRelease, "repository.bundle"))
	r.Must(err)
	_, err = r.Repo.Git(t.Context(), "fetch", bundle, "refs/heads/*:refs/heads/*")
	r.Must(err)

	// The status branch and the evidence both depend on the Rollout's UID, so the Rollout cannot be created anew.
	var repository, rollout unstructured.Unstructured
	r.Must(yaml.Unmarshal([]byte(read("gitrepository.yaml")), &repository))
	r.Must(yaml.Unmarshal([]byte(read("rollout.yaml")), &rollout))
	r.Must(unstructured.SetNestedField(repository.Object, r.Repo.URL, "spec", "url"))
	r.Must(r.Restore(t.Context(), &repository))
	r.Must(r.Restore(t.Context(), &rollout))
	for manifest := range strings.SplitSeq(read("objects.yaml"), "---\n") {
		r.Apply(manifest)
	}

	status := r.Get().Status
	if got, want := r.Pool("worker").Spec.Configuration.Name, status.Stages[0].From; got != want {
		t.Fatalf("the simulator renders %s for worker, and rendered %s in the first release; keep its templates, or capture the files again", got, want)
	}
	// A simulated node's disk and boot ID are not API objects, so the simulated MCO updates the canary once more to recreate them.
	r.Eventually("the playground is rendered", func() bool { return r.Pool("perch-worker").Spec.Configuration.Name == status.Moves[0].To })
	r.PatchObject(r.Node("worker-0"), read("canary.yaml"))
	awaitReboots(r, "worker-0", 1)
	r.AwaitPoolsUpdated()
	r.Eventually("the canary's pods are ready", func() bool { return podsAreReady(r, "worker-0") })
	return r
}

func podsAreReady(r *harness.Rollout, node string) bool {
	var pods corev1.PodList
	r.Must(r.Client.List(r.T.Context(), &pods, client.MatchingFields{"spec.nodeName": node}))
	return !slices.ContainsFunc(pods.Items, func(pod corev1.Pod) bool {
		return slices.ContainsFunc(pod.Status.ContainerStatuses, func(container corev1.ContainerStatus) bool { return !container.Ready })
	})
}

func statusRecord(r *harness.Rollout) (record ledger.Record) {
	r.T.Helper()
	text, err := r.Repo.Git(r.T.Context(), "show", "perch/status:clusters/east/prod/status.yaml")
	r.Must(err)
	r.Must(yaml.UnmarshalStrict([]byte(text), &record))
	return record
}
