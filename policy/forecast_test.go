package policy

import (
	"fmt"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/yaml"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/api/v1alpha1"
)

// plannedPool has a node for each letter: one in service (.), or a cordoned (c), a NotReady (n), a skipped (s), or a skipped and NotReady one (S).
func plannedPool(name string, disruption v1alpha1.Disruption, maxUnavailable int32, nodes string) PlannedPool {
	pool := PlannedPool{Name: name, Disruption: disruption, MaxUnavailable: new(intstr.FromInt32(maxUnavailable))}
	for i, letter := range nodes {
		node := &corev1.Node{}
		node.Name, node.Annotations = fmt.Sprint(name, "-", i), map[string]string{machineconfig.State: machineconfig.Done}
		if node.Spec.Unschedulable = letter == 'c'; letter == 's' || letter == 'S' {
			node.Labels = map[string]string{v1alpha1.SkipLabel: ""}
		}
		if letter != 'n' && letter != 'S' {
			node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}
		}
		pool.Members = append(pool.Members, node)
	}
	return pool
}

func TestForecastOfNodes(t *testing.T) {
	const reboot = v1alpha1.DisruptionReboot
	for want, pools := range map[string][]PlannedPool{
		"3 reboots, 0 deferred, full map[]":                           {plannedPool("worker", reboot, 1, "..."), plannedPool("infra", v1alpha1.DisruptionDrain, 1, "..")},
		"2 reboots, 1 deferred, full map[worker:[worker-1]]":          {plannedPool("worker", reboot, 1, ".c.")},
		"2 reboots, 1 deferred, full map[]":                           {plannedPool("worker", reboot, 2, ".c.")},
		"1 reboots, 2 deferred, full map[worker:[worker-1 worker-2]]": {plannedPool("worker", reboot, 2, ".cn")},
		"1 reboots, 2 deferred, full map[]":                           {plannedPool("worker", reboot, 1, ".sS")},
		"0 reboots, 1 deferred, full map[]":                           {plannedPool("worker", reboot, 1, "c")},
		"2 reboots, 1 deferred, full map[master:[master-2]]":          {plannedPool("master", reboot, 3, "..S")},
		"3 reboots, 1 deferred, full map[]":                           {plannedPool("master", reboot, 1, "...s")},
		"2 reboots, 1 deferred, full map[master:[arbiter-0]]":         {plannedPool("master", reboot, 1, ".."), plannedPool("arbiter", reboot, 1, "n")},
	} {
		f := NewForecast(nil, pools, nil, time.Now())
		if got := fmt.Sprintf("%d reboots, %d deferred, full %v", f.Reboots, len(f.Deferred), f.FullPools); got != want || f.Timeline != (Timeline{}) {
			t.Errorf("got %s and %+v, want %s and no times", got, f.Timeline, want)
		}
	}
}

func TestForecastOfTimes(t *testing.T) {
	// It is noon. A node takes 30 minutes, and a canary's soak 10.
	const (
		timed   = "status: {timings: [{pool: worker, seconds: 1800}]}\n"
		nightly = `windows: [{schedule: "0 22 * * *", duration: 2h}]`
		unknown = -1
		night   = 10 * 60
		day     = 24 * 60
	)
	six := []PlannedPool{plannedPool("worker", v1alpha1.DisruptionReboot, 1, "......")}
	now := time.Date(2027, 3, 1, 12, 0, 0, 0, time.UTC)
	for _, test := range []struct {
		name, rollout       string
		pools               []PlannedPool
		start, end, windows int
	}{
		{"no windows", timed, six, 0, 6*30 + 10, 0},
		{"two nights", timed + "spec: {" + nightly + "}", six, night, day + night + 3*30, 2},
		{"no node was timed", "spec: {" + nightly + "}", six, night, unknown, 0},
		{"a soak that ends in the next window", timed + "spec: {" + nightly + ", stages: [{pool: worker, canary: {soak: 23h30m}}]}",
			[]PlannedPool{plannedPool("worker", v1alpha1.DisruptionReboot, 1, "..")}, night, day + night + 30, 2},
		{"a wave", timed + "spec: {stages: [{pool: worker, waves: [{nodes: 50%, soak: 1h}]}]}", six, 0, 6*30 + 10 + 60, 0},
		{"a cordoned node takes a place", timed, []PlannedPool{plannedPool("worker", v1alpha1.DisruptionReboot, 2, ".....c")}, 0, 5*30 + 10, 0},
		{"a skipped one does not", timed, []PlannedPool{plannedPool("worker", v1alpha1.DisruptionReboot, 2, ".....s")}, 0, 3*30 + 10, 0},
		{"a change that needs no window, nor timings", "spec: {anytime: None, " + nightly + "}",
			[]PlannedPool{plannedPool("worker", v1alpha1.DisruptionNone, 1, "...")}, 0, 10, 0},
		{"masters go last, in their own window", timed + "spec: {" + nightly + `, stages: [{pool: worker}, {pool: master, windows: [{schedule: "0 6 * * *", duration: 2h}]}]}`,
			[]PlannedPool{plannedPool("master", v1alpha1.DisruptionReboot, 1, "."), plannedPool("worker", v1alpha1.DisruptionReboot, 1, ".")}, night, 18*60 + 40, 2},
		{"the override of the run under way does not count", "status: {run: {target: {digest: d}}, urgency: {digest: d}}\nspec: {" + nightly + "}", six, night, unknown, 0},
		{"no window is long enough", timed + `spec: {windows: [{schedule: "0 22 * * *", duration: 5m}]}`, six, unknown, unknown, 0},
	} {
		rollout := &v1alpha1.Rollout{}
		if err := yaml.UnmarshalStrict([]byte(test.rollout), rollout); err != nil {
			t.Fatalf("%s: %v", test.name, err)
		}
		at := func(minutes int) time.Time {
			if minutes == unknown {
				return time.Time{}
			}
			return now.Add(time.Duration(minutes) * time.Minute)
		}
		f := NewForecast(rollout, test.pools, nil, now)
		if diff := cmp.Diff(Timeline{at(test.start), at(test.end), test.windows}, f.Timeline); diff != "" || (f.Obstacle != "") != (test.start == unknown) {
			t.Errorf("%s: the obstacle is %q, and the timeline (-want +got):\n%s", test.name, f.Obstacle, diff)
		}
	}
}
