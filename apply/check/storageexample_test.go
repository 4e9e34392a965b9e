package check_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/rand"
	"sigs.k8s.io/yaml"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/internal/installed"
)

func storageCheck(t *testing.T, name string) v1alpha1.Check {
	t.Helper()
	data, err := os.ReadFile("../../examples/storage-cluster/rollout.yaml")
	must(t, err)
	var rollout v1alpha1.Rollout
	must(t, yaml.UnmarshalStrict(data, &rollout))
	return rollout.Spec.Checks[slices.IndexFunc(rollout.Spec.Checks, func(check v1alpha1.Check) bool { return check.Name == name })]
}

func TestStorageExampleQueries(t *testing.T) {
	installed.Need(t, "prometheus")
	const (
		ceph = `ceph_health_status %d
ceph_pg_total{pool_id="1"} 32
ceph_pg_clean{pool_id="1"} 32
ceph_pg_total{pool_id="2"} 128
ceph_pg_clean{pool_id="2"} %d
`
		harmlessAlerts = `ALERTS{alertname="PerchRolloutHalted",alertstate="firing",severity="critical"} 1
ALERTS{alertname="CephHealthError",alertstate="pending",severity="critical"} 1
ALERTS{alertname="CephHealthWarning",alertstate="firing",severity="warning"} 1
`
		criticalAlert = `ALERTS{alertname="etcdNoLeader",alertstate="firing",severity="critical"} 1` + "\n"
		noData        = "Inconclusive: the query returns no data"
	)
	var series atomic.Pointer[string]
	series.Store(new(""))
	exporter := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/plain; version=0.0.4")
		fmt.Fprint(w, *series.Load())
	}))
	defer exporter.Close()
	r := newQueryRig(t, "")
	r.query().URL, r.query().For = startPrometheus(t, exporter.Listener.Addr()), "0s"

	// The first answer of each case differs from that of the case before, which shows that Prometheus has scraped the new series.
	for _, test := range []struct{ series, health, clean, alerts string }{
		{fmt.Sprintf(ceph, 0, 128) + harmlessAlerts, "Pass", "Pass", "Pass"},
		{fmt.Sprintf(ceph, 1, 100), "Fail: 1 is not == 0", "Fail: 28 is not == 0", "Pass"},
		{fmt.Sprintf(ceph, 0, 125), "Pass", "Fail: 3 is not == 0", "Pass"},
		{fmt.Sprintf(ceph, 2, 128) + criticalAlert, "Fail: 2 is not == 0", "Pass", "Fail: 1 is not == 0"},
		{harmlessAlerts, noData, noData, "Pass"},
	} {
		series.Store(&test.series)
		for _, want := range [][2]string{{"ceph-health", test.health}, {"placement-groups-clean", test.clean}, {"no-critical-alert", test.alerts}} {
			example := storageCheck(t, want[0]).Prometheus
			r.query().Query, r.query().Expect = example.Query, example.Expect
			r.askAnewUntil(want[1])
		}
	}
}

// askAnewUntil is askUntil with a new trial for each query, since a trial keeps a verdict of Fail.
func (r *rig) askAnewUntil(want string) {
	r.Helper()
	for deadline := time.Now().Add(2 * time.Minute); time.Now().Before(deadline); time.Sleep(100 * time.Millisecond) {
		r.trial.ID = rand.String(8)
		r.ask()
		if result := r.evidence.Checks[0]; strings.HasPrefix(string(result.Verdict)+": "+result.Message, want) {
			return
		}
	}
	r.Fatalf("%s: got %+v, want %s", r.query().Query, r.evidence.Checks, want)
}

func TestStorageExampleJobs(t *testing.T) {
	installed.Need(t, "bash")
	const oc = `#!/bin/sh
shift 5
case "$*" in
"ceph osd tree") printf '%s\n' "-1  1.0  root default" "-3  0.5      host a-example   " "-5  0.5      host worker-10"; exit "$TREE_EXIT" ;;
*) echo "$*" ;;
esac
`
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "oc"), []byte(oc), 0o700))
	for _, test := range []struct{ check, node, treeExit, want string }{
		{"set-noout", "a.example", "0", "ceph osd set-group noout a-example\n"},
		{"unset-noout", "a.example", "0", "ceph osd unset-group noout a-example\n"},
		{"set-noout", "worker-10", "0", "ceph osd set-group noout worker-10\n"},
		{"set-noout", "worker-1", "0", ""},
		{"unset-noout", "worker-1", "0", ""},
		{"set-noout", "worker-1", "1", ""},
		{"unset-noout", "worker-1", "1", ""},
	} {
		command := storageCheck(t, test.check).Job.Command
		job := exec.CommandContext(t.Context(), command[0], command[1:]...)
		job.Env = []string{"PATH=" + dir + ":" + os.Getenv("PATH"), "NODE_NAME=" + test.node, "TREE_EXIT=" + test.treeExit}
		if out, err := job.CombinedOutput(); string(out) != test.want || (err == nil) != (test.treeExit == "0") {
			t.Errorf("%+v: got %v and %q", test, err, out)
		}
	}
}
