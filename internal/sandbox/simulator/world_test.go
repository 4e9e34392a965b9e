package simulator_test

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	"github.com/vincent-petithory/dataurl"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/internal/sandbox/memory"
	"nodeperch.dev/perch/internal/sandbox/simulator"
)

// world is a cluster in memory, with the real delays on virtual time.
type world struct {
	*simulator.Cluster
	*memory.Driver
	t testing.TB
}

func newWorld(t testing.TB, options simulator.Options) world { return seededWorld(t, options, 1) }

func seededWorld(t testing.TB, options simulator.Options, seed uint64) world {
	driver := memory.NewDriver(time.Date(2027, 1, 4, 12, 0, 0, 0, time.UTC), seed)
	w := world{simulator.New(driver.Schedule, driver.Client, driver.Clock, options), driver, t}
	w.must(w.Install(t.Context()))
	return w
}

func (w world) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

func (w world) wait(d time.Duration) {
	w.t.Helper()
	w.must(w.Advance(w.t.Context(), d))
}

// settle lets all happen that will.
func (w world) settle() {
	w.t.Helper()
	w.wait(30 * 24 * time.Hour)
	if _, busy := w.Schedule.Next(); busy {
		w.t.Fatal("the simulation does not come to rest")
	}
}

func (w world) create(objects ...client.Object) {
	w.t.Helper()
	for _, object := range objects {
		w.must(w.Client.Create(w.t.Context(), object))
	}
}

func (w world) delete(object client.Object) {
	w.t.Helper()
	w.must(w.Client.Delete(w.t.Context(), object))
}

func (w world) patch(object client.Object, patch string, args ...any) {
	w.t.Helper()
	w.must(w.Client.Patch(w.t.Context(), object, client.RawPatch(types.MergePatchType, fmt.Appendf(nil, patch, args...))))
}

// read fills the object in, and reports whether it exists.
func (w world) read(object client.Object) bool {
	w.t.Helper()
	err := w.Client.Get(w.t.Context(), client.ObjectKeyFromObject(object), object)
	w.must(client.IgnoreNotFound(err))
	return !apierrors.IsNotFound(err)
}

func (w world) hasConfig(name string) bool {
	return w.read(&mcfgv1.MachineConfig{ObjectMeta: named(name)})
}

func (w world) pool(name string) *mcfgv1.MachineConfigPool {
	pool := &mcfgv1.MachineConfigPool{ObjectMeta: named(name)}
	w.read(pool)
	return pool
}

func (w world) target(pool string) string { return w.pool(pool).Spec.Configuration.Name }

func (w world) is(pool string, kind mcfgv1.MachineConfigPoolConditionType) bool {
	for _, condition := range w.pool(pool).Status.Conditions {
		if condition.Type == kind {
			return condition.Status == corev1.ConditionTrue
		}
	}
	return false
}

func (w world) pause(pool string, paused bool) {
	w.patch(w.pool(pool), `{"spec":{"paused":%t}}`, paused)
}

// stage pauses the workers and renders the configs. It returns the targets before and after.
func (w world) stage(configs ...client.Object) (before, after string) {
	before = w.target(machineconfig.Worker)
	w.pause(machineconfig.Worker, true)
	w.create(configs...)
	w.settle()
	return before, w.target(machineconfig.Worker)
}

func (w world) node(name string) *corev1.Node {
	node := &corev1.Node{ObjectMeta: named(name)}
	w.read(node)
	return node
}

func (w world) move(node, config string) {
	w.patch(w.node(node), `{"metadata":{"annotations":{%q:%q}}}`, machineconfig.DesiredConfig, config)
}

func (w world) label(node, role string) {
	w.patch(w.node(node), `{"metadata":{"labels":{%q:""}}}`, machineconfig.NodeRolePrefix+role)
}

// state sums a node up.
type state struct {
	Config, State   string
	Ready           corev1.ConditionStatus
	Cordoned, PodUp bool
	Reboots         int
}

func healthy(config string, reboots int) state {
	return state{Config: config, State: machineconfig.Done, Ready: corev1.ConditionTrue, PodUp: true, Reboots: reboots}
}

func (w world) state(name string) state {
	node := w.node(name)
	return state{
		node.Annotations[machineconfig.CurrentConfig], node.Annotations[machineconfig.State], node.Status.Conditions[0].Status,
		node.Spec.Unschedulable, w.agent(name).Ready, w.Reboots()[name],
	}
}

func (w world) agent(node string) corev1.ContainerStatus {
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: simulator.WorkloadNamespace, Name: "node-agent-" + node}}
	w.read(pod)
	return pod.Status.ContainerStatuses[0]
}

// rebooted leaves out the nodes that have not.
func (w world) rebooted() map[string]int {
	reboots := w.Reboots()
	maps.DeleteFunc(reboots, func(_ string, n int) bool { return n == 0 })
	return reboots
}

// file returns "" for a file that does not exist.
func (w world) file(node, path string) string {
	contents, err := os.ReadFile(filepath.Join(w.Root(node), path))
	if !os.IsNotExist(err) {
		w.must(err)
	}
	return string(contents)
}

func equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func named(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Name: name} }

// config is for the workers, and holds more of an Ignition config.
func config(name, ignition string) *mcfgv1.MachineConfig {
	config := &mcfgv1.MachineConfig{ObjectMeta: named(name)}
	config.Labels = map[string]string{machineconfig.RoleLabel: machineconfig.Worker}
	config.Spec.Config.Raw = []byte(`{"ignition":{"version":"3.4.0"},` + ignition + `}`)
	return config
}

func file(name, path, contents string) *mcfgv1.MachineConfig {
	return config(name, fmt.Sprintf(`"storage":{"files":[{"path":%q,"mode":384,"contents":{"source":"data:,%s"}}]}`, path, dataurl.EscapeString(contents)))
}

func motd() *mcfgv1.MachineConfig { return file("50-motd", "/etc/motd", "hello") }
