package e2e

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"testing"
	"time"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/internal/sandbox"
	"nodeperch.dev/perch/internal/sandbox/podrunner"
	"nodeperch.dev/perch/internal/sandbox/simulator"
	"nodeperch.dev/perch/node/probe"
	"nodeperch.dev/perch/test/harness"
)

// example is one of the repositories in examples/, under the Rollout that comes with it.
type example struct {
	*harness.Rollout
	files    files
	revision string
}

// beginExample leaves the example waiting for its first approval.
func beginExample(t *testing.T, topology simulator.Topology, name, rolloutFile string) example {
	t.Helper()
	t.Parallel()
	c := harness.New(t, sandbox.Options{Topology: topology})
	e := example{files: c.ReadExample(name)}
	e.Rollout, e.revision = c.CreateExample(e.files, rolloutFile)
	return e
}

// approveAndSoak returns once the default soak is over, with the canary's name.
func (e example) approveAndSoak() string {
	e.T.Helper()
	e.Steer(v1alpha1.PromoteAnnotation)
	soaking := e.Await(e.revision, v1alpha1.PhaseSoaking)
	e.Clock.Step(10 * time.Minute)
	return soaking.Status.Stages[0].Canaries[0]
}

// expectInReport looks for text in the files of the status branch.
func (e example) expectInReport(done *v1alpha1.Rollout, text string) {
	e.T.Helper()
	e.Until("all is reported", func(rollout *v1alpha1.Rollout) bool { return rollout.Status.Reported >= last(done).Sequence })
	if _, err := e.Repo.Git(e.T.Context(), "grep", "--fixed-strings", text, "perch/status"); err != nil {
		all, _ := e.Repo.Git(e.T.Context(), "grep", "-h", "", "perch/status", "--", "*.md")
		e.T.Errorf("%q is not in the report (%v):\n%s", text, err, all)
	}
}

func fingerprintOf(contents string) v1alpha1.Fingerprint {
	return v1alpha1.Fingerprint{SHA256: fmt.Sprintf("%x", sha256.Sum256([]byte(contents))), Lines: int32(strings.Count(contents, "\n"))}
}

func TestNTPExampleReportsFingerprints(t *testing.T) {
	e := beginExample(t, simulator.Topology{Masters: 1, Workers: 2}, "ntp", "rollout.yaml")
	stock := e.File("worker-0", "/etc/chrony.conf")
	e.approveAndSoak()
	done := e.Await(e.revision, v1alpha1.PhaseComplete)
	expectPassed(e.Rollout, done, "files", "imagePull", "units")
	e.expectInReport(done, fmt.Sprintf("| %s | %s |", fingerprintOf(stock), fingerprintOf(e.files["chrony.conf"])))
	e.expectInReport(done, fmt.Sprintf("| absent | %s |", fingerprintOf(e.files["crio-ulimits.conf"])))
	e.ExpectReboots(nil)
	awaitNoCheckPods(e.Rollout)
}

func TestNTPExampleOnANewMachine(t *testing.T) {
	e := beginExample(t, simulator.Topology{Masters: 1, Workers: 2}, "ntp", "rollout-machineset.yaml")
	canary := e.approveAndSoak()
	done := e.Await(e.revision, v1alpha1.PhaseComplete)
	expectPassed(e.Rollout, done, "files", "imagePull", "units")
	e.expectInReport(done, fmt.Sprintf("| not read | %s |", fingerprintOf(e.files["chrony.conf"])))
	if files := done.Status.Stages[0].Evidence.Files; files[0].Node != canary || e.Node(canary) != nil {
		t.Errorf("the canary %s is still there, or is not the node of %v", canary, files)
	}
	e.ExpectReboots(nil)
}

func TestWorkerProfileExamplePassesItsChecks(t *testing.T) {
	e := beginExample(t, simulator.Topology{Masters: 1, Workers: 2}, "worker-profile", "rollout.yaml")
	e.approveAndSoak()
	expectPassed(e.Rollout, e.Await(e.revision, v1alpha1.PhaseComplete), "clean-up", "conntrack", "files", "firewall", "units")
	e.ExpectReboots(e.Each(1, "worker"))
}

const formatUnit = "local-etcd-format.service"

// beginEtcdExample has masters report what the example's units do, with the disk or without it.
func beginEtcdExample(t *testing.T, hasDisk bool) example {
	e := beginExample(t, simulator.Topology{Masters: 3, Workers: 1}, "etcd-local-disk", "rollout.yaml")
	e.Script(podrunner.Script{System: func(s *podrunner.System) {
		s.Labels["/var/lib/etcd"] = "system_u:object_r:container_var_lib_t:s0"
		switch {
		case !s.HasUnit(formatUnit):
		case hasDisk:
			s.Mounts = []podrunner.Mount{{Path: "/var/lib/etcd", Type: "xfs", Options: "rw,seclabel,prjquota"}}
		default:
			s.Units[formatUnit] = probe.Failed
			s.Units["var-lib-etcd.mount"], s.Units["local-etcd-relabel.service"] = probe.Inactive, probe.Inactive
		}
	}})
	return e
}

func TestEtcdExampleWithTheDisk(t *testing.T) {
	e := beginEtcdExample(t, true)
	e.approveAndSoak()
	done := e.Await(e.revision, v1alpha1.PhaseComplete)
	expectPassed(e.Rollout, done, "etcd-label", "etcd-mount", "files", "units")
	if got := done.Status.Stages[0].Strategy; got != v1alpha1.InPlace {
		t.Errorf("the strategy is %s", got)
	}
	e.ExpectReboots(e.Each(1, "master"))

	// A master that is replaced boots with the config, and is not rebooted for it.
	e.Must(e.Do(func(c *simulator.Cluster) error { return c.Leave(t.Context(), "master-2") }))
	e.Must(e.Do(func(c *simulator.Cluster) error {
		return c.Join(t.Context(), simulator.NewNode{Name: "replacement", Pool: machineconfig.Master})
	}))
	if got := e.Settle().Status.Phase; got != v1alpha1.PhaseComplete {
		t.Errorf("the phase is %s", got)
	}
	e.ExpectTidy()
	if e.File("replacement", "/usr/local/bin/local-etcd-move") != e.files["scripts/local-etcd-move"] {
		t.Error("the new master lacks the config")
	}
	e.ExpectReboots(e.Each(1, "master"))

	// The probe looks at canaries, so the next change tries the new master.
	e.Patch("spec: {stages: [{pool: master, canary: {soak: 0s, nodeSelector: {matchLabels: {kubernetes.io/hostname: replacement}}}}]}")
	next := e.Commit("Add a greeting", files{
		"masters/kustomization.yaml": e.files["masters/kustomization.yaml"] + "  - motd.yaml\n",
		"masters/motd.yaml": "{apiVersion: nodeperch.dev/v1alpha1, kind: NodeProfile, metadata: {name: 60-motd}, " +
			"spec: {role: master, files: {/etc/motd: {inline: hello}}}}",
	})
	done = e.Await(next, v1alpha1.PhaseComplete)
	expectPassed(e.Rollout, done, "etcd-label", "etcd-mount", "files", "units")
	if got := done.Status.Stages[0].Evidence.Files[0].Node; got != "replacement" {
		t.Errorf("the probe looked at %s", got)
	}
}

func TestEtcdExampleWithoutTheDisk(t *testing.T) {
	e := beginEtcdExample(t, false)
	e.Steer(v1alpha1.PromoteAnnotation)
	halted := e.Await(e.revision, v1alpha1.PhaseHalted)
	expectCause(e.Rollout, halted, "newly failed: "+formatUnit)
	canary := halted.Status.Stages[0].Canaries[0]
	e.ExpectReboots(map[string]int{canary: 1})
	if e.File(canary, "/etc/systemd/system/"+formatUnit) == "" {
		t.Error("a one-way change was reverted")
	}

	e.Patch("spec: {stages: [{pool: master, canary: {soak: 0s}}], checks: [{name: disk-is-optional, unit: {name: " + formatUnit + ", mayFail: true}}]}")
	e.Steer(v1alpha1.RetryAnnotation)
	expectPassed(e.Rollout, e.Await(e.revision, v1alpha1.PhaseComplete), "disk-is-optional", "files", "units")
	e.ExpectReboots(e.Each(1, "master"))

	// While it is not in use, it can be removed, with approval.
	e.Patch("spec: {checks: null}")
	removal := e.Commit("Remove the profile", files{"masters/kustomization.yaml": "resources: []\n"})
	e.Await(removal, v1alpha1.PhaseWaiting)
	e.AwaitReason(v1alpha1.ReasonAwaitingApproval)
	e.ExpectReboots(e.Each(1, "master"))
	e.Steer(v1alpha1.PromoteAnnotation)
	done := e.Await(removal, v1alpha1.PhaseComplete)
	expectPassed(e.Rollout, done, "files", "units")
	for _, file := range done.Status.Stages[0].Evidence.Files {
		if file.Before.SHA256 == "" || !file.After.Absent {
			t.Errorf("got %+v, want a file that was there and is gone", file)
		}
	}
	e.ExpectReboots(e.Each(2, "master"))
	e.ExpectTidy()
}
