package check_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	ign "github.com/coreos/ignition/v2/config/v3_5/types"
	"github.com/google/go-cmp/cmp"
	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	"github.com/vincent-petithory/dataurl"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/client-go/util/workqueue"
	testingclock "k8s.io/utils/clock/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/yaml"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/apply/check"
	"nodeperch.dev/perch/cluster"
	"nodeperch.dev/perch/internal/sandbox/controlplane"
	"nodeperch.dev/perch/internal/sandbox/podrunner"
)

var plane *controlplane.ControlPlane

func TestMain(m *testing.M) {
	var err error
	if plane, err = controlplane.Start(context.Background()); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	defer func() { _ = plane.Stop() }()
	m.Run()
}

// rig plays the reconciler for one Rollout, with the controller's own rights and a clock that stands still.
type rig struct {
	*testing.T
	clock      *testingclock.FakeClock
	controller client.Client
	checker    *check.Checker
	woken      workqueue.TypedRateLimitingInterface[reconcile.Request]
	runner     podrunner.Runner
	trial      check.Trial
	evidence   v1alpha1.Evidence
	again      time.Time
	// logError is the answer to each request for a pod's log.
	logError error
}

// newRig creates a Rollout from the YAML of its spec, and two canaries, a and b.
func newRig(t *testing.T, spec string) *rig {
	t.Helper()
	controller, err := client.New(plane.Controller, client.Options{Scheme: cluster.Scheme()})
	must(t, err)
	rollout, err := createRollout(t, spec)
	must(t, err)
	dir := t.TempDir()
	r := &rig{
		T: t, controller: controller, clock: testingclock.NewFakeClock(time.Date(2027, 3, 1, 12, 0, 0, 0, time.UTC)),
		logError: errors.New("the node has no address"),
		runner:   podrunner.Runner{Root: func(node string) string { return filepath.Join(dir, node) }},
		trial:    check.Trial{Rollout: rollout, Pool: "worker", ID: "first", Nodes: []string{"a.example", "b.example"}, Moment: check.After},
	}
	must(t, client.IgnoreAlreadyExists(plane.Client.Create(t.Context(), &mcfgv1.MachineConfig{ObjectMeta: metav1.ObjectMeta{Name: "empty"}})))
	for _, name := range r.trial.Nodes {
		must(t, client.IgnoreAlreadyExists(plane.Client.Create(t.Context(), &corev1.Node{
			ObjectMeta: metav1.ObjectMeta{Name: name, Annotations: map[string]string{machineconfig.CurrentConfig: "empty"}},
			Status:     corev1.NodeStatus{Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}},
		})))
	}
	r.restart("registry.example/perch")
	t.Cleanup(func() { must(t, r.checker.Clear(context.Background(), rollout.Name)) })
	return r
}

func createRollout(t *testing.T, spec string) (*v1alpha1.Rollout, error) {
	rollout := &v1alpha1.Rollout{ObjectMeta: metav1.ObjectMeta{Namespace: v1alpha1.Namespace, Name: "r-" + rand.String(8)}}
	must(t, yaml.UnmarshalStrict([]byte(spec), &rollout.Spec))
	rollout.Spec.SourceRef.Name = "nodes"
	return rollout, plane.Client.Create(t.Context(), rollout)
}

// restart replaces the Checker with one that remembers nothing.
func (r *rig) restart(probeImage string) {
	r.checker = check.New(r.controller, r.controller, func(context.Context, *corev1.Pod) error { return r.logError }, r.clock, probeImage)
	r.checker.UseThanos("", r.TempDir()) // No test may reach for a real querier or token.
	r.woken = workqueue.NewTypedRateLimitingQueue(workqueue.DefaultTypedControllerRateLimiter[reconcile.Request]())
	r.Cleanup(r.woken.ShutDown)
	sources := r.checker.Sources(nil)
	must(r.T, sources[len(sources)-1].Start(r.Context(), r.woken))
}

// run calls the Checker, and passes its evidence through the API server.
func (r *rig) run() {
	r.Helper()
	evidence, again, err := r.checker.Run(r.Context(), r.trial, r.evidence)
	must(r.T, err)
	stored := r.trial.Rollout.DeepCopy()
	must(r.T, plane.Client.Get(r.Context(), client.ObjectKeyFromObject(stored), stored))
	stored.Status.Stages = []v1alpha1.StageStatus{{Pool: r.trial.Pool, Strategy: v1alpha1.InPlace, Step: v1alpha1.StepSoak, Evidence: evidence}}
	must(r.T, plane.Client.Status().Update(r.Context(), stored))
	r.evidence, r.again = stored.Status.Stages[0].Evidence, again
	if diff := cmp.Diff(evidence, r.evidence); diff != "" {
		r.Fatalf("storing the evidence changes it:\n%s", diff)
	}
}

func (r *rig) runPods() {
	r.Helper()
	for range 2 { // A Job's pod is created in one step, and run in the next.
		_, err := r.runner.Step(r.Context(), plane.Client, "", r.clock.Now())
		must(r.T, err)
	}
}

// settle starts what is due, lets it run, and reads the outcome.
func (r *rig) settle() {
	r.Helper()
	r.run()
	r.runPods()
	r.run()
	if r.checker.AwaitKubelets(r.probes()) {
		r.run()
	}
}

// expect compares the start of each result, written as "name node Verdict: message".
func (r *rig) expect(want ...string) {
	r.Helper()
	var got []string
	for i, result := range r.evidence.Checks {
		line := strings.Join(strings.Fields(fmt.Sprintf("%s %s %s: %s", result.Name, result.Node, result.Verdict, result.Message)), " ")
		if i < len(want) && strings.HasPrefix(line, want[i]) {
			line = want[i]
		}
		got = append(got, line)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		r.Fatalf("results (-want +got):\n%s", diff)
	}
}

func (r *rig) list(into client.ObjectList, namespace string) {
	must(r.T, plane.Client.List(r.Context(), into, client.InNamespace(namespace), client.MatchingLabels{check.RolloutLabel: r.trial.Rollout.Name}))
}

type file struct {
	path, contents string
	mode           fs.FileMode
}

// write puts files on each canary.
func (r *rig) write(files ...file) {
	for _, node := range r.trial.Nodes {
		for _, f := range files {
			path := filepath.Join(r.runner.Root(node), f.path)
			must(r.T, errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(f.contents), f.mode), os.Chmod(path, f.mode)))
		}
	}
}

func rendered(t testing.TB, units []ign.Unit, files ...file) *mcfgv1.MachineConfig {
	config := ign.Config{Ignition: ign.Ignition{Version: "3.5.0"}, Systemd: ign.Systemd{Units: units}}
	for _, f := range files {
		config.Storage.Files = append(config.Storage.Files, ign.File{Node: ign.Node{Path: f.path}, FileEmbedded1: ign.FileEmbedded1{
			Mode: new(int(f.mode)), Contents: ign.Resource{Source: new(dataurl.EncodeBytes([]byte(f.contents)))},
		}})
	}
	raw, err := json.Marshal(config)
	must(t, err)
	result := &mcfgv1.MachineConfig{}
	result.Spec.Config.Raw = raw
	return result
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
