package check_test

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	ign "github.com/coreos/ignition/v2/config/v3_5/types"
	"github.com/google/go-cmp/cmp"
	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/apply/check"
	"nodeperch.dev/perch/internal/sandbox/podrunner"
	"nodeperch.dev/perch/node/probe"
)

func sum(contents string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(contents))) }

func (r *rig) probes() []corev1.Pod {
	var pods corev1.PodList
	r.list(&pods, check.ProbeNamespace)
	return pods.Items
}

func (r *rig) expectNoProbeLeft() {
	r.Helper()
	var secrets corev1.SecretList
	must(r.T, plane.Client.List(r.Context(), &secrets, client.InNamespace(check.ProbeNamespace)))
	if pods := r.probes(); len(pods)+len(secrets.Items) > 0 {
		r.Fatalf("%d pods and %d Secrets are left", len(pods), len(secrets.Items))
	}
}

func (r *rig) takeBaseline() {
	r.Helper()
	r.trial.Moment = check.Before
	r.run()
	var waiting []string
	for _, node := range r.trial.Nodes {
		waiting = append(waiting, "probe "+node+" Inconclusive: waiting")
	}
	r.expect(waiting...)
	r.settle()
	r.expect()
	r.trial.Moment = check.After
}

func TestTheProbeShowsFilesBeforeAndAfterButNoSecret(t *testing.T) {
	r := newRig(t, "{}")
	same := file{"/etc/same", "same\n", 0o644}
	before := []file{same, {"/etc/chrony.conf", "pool a\n", 0o644}, {"/etc/gone", "gone\n", 0o644}, {"/etc/key", "old-key", 0o600}}
	after := []file{same, {"/etc/chrony.conf", "pool b\npool c\n", 0o644}, {"/etc/key", "new-key", 0o600}, {"/etc/listed", "listed", 0o600}}
	unit := ign.Unit{Name: "a.service", Dropins: []ign.Dropin{{Name: "b.conf", Contents: new("[Unit]\n")}}}
	r.trial.From, r.trial.To = rendered(t, nil, before...), rendered(t, []ign.Unit{unit}, after...)
	r.trial.Sources = []*mcfgv1.MachineConfig{{ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{v1alpha1.ShowAnnotation: "/etc/listed"}}}}
	r.write(before...)
	r.takeBaseline()
	seen := []any{r.probes()}

	r.write(append(after, file{"/etc/systemd/system/a.service.d/b.conf", "[Unit]\n", 0o644})...)
	for _, node := range r.trial.Nodes {
		must(t, os.Remove(filepath.Join(r.runner.Root(node), "etc/gone")))
	}
	r.restart("registry.example/perch")
	r.settle()
	r.expect("files Pass", "units Pass")
	absent := v1alpha1.Fingerprint{Absent: true}
	of := func(contents string, lines int32) v1alpha1.Fingerprint {
		return v1alpha1.Fingerprint{SHA256: sum(contents), Lines: lines}
	}
	want := []v1alpha1.FileEvidence{
		{Path: "/etc/chrony.conf", Node: "a.example", Before: of("pool a\n", 1), After: of("pool b\npool c\n", 2)},
		{Path: "/etc/gone", Node: "a.example", Before: of("gone\n", 1), After: absent},
		{Path: "/etc/listed", Node: "a.example", Before: absent, After: of("listed", 0)},
		{Path: "/etc/systemd/system/a.service.d/b.conf", Node: "a.example", Before: absent, After: of("[Unit]\n", 1)},
	}
	if diff := cmp.Diff(want, r.evidence.Files); diff != "" {
		t.Error(diff)
	}

	public, err := json.Marshal(append(seen, r.probes(), r.evidence))
	must(t, err)
	for _, secret := range []string{"old-key", "new-key", sum("old-key"), sum("new-key"), "pool b"} {
		if strings.Contains(string(public), secret) {
			t.Errorf("%s is in a pod or in status", secret)
		}
	}

	done := r.evidence
	r.clock.Step(time.Hour)
	r.run()
	r.expectNoProbeLeft()
	if !cmp.Equal(done, r.evidence) || !r.again.IsZero() {
		t.Errorf("not at rest: %v, again at %v", cmp.Diff(done, r.evidence), r.again)
	}
}

func TestTheProbeNamesTheNodeAndTheFault(t *testing.T) {
	r := newRig(t, `checks:
- {name: forwarding, sysctl: {name: net.ipv4.ip_forward, value: 1}}
- {name: masters-only, pools: [master], module: {name: none}}`)
	old := ign.Unit{Name: "old.service", Contents: new("[Unit]\n")}
	r.trial.From, r.trial.To = rendered(t, []ign.Unit{old}), rendered(t, nil, file{"/etc/key", "key", 0o600})
	r.write(file{"/etc/systemd/system/old.service", "[Unit]\n", 0o644})
	r.runner.Script.System = func(s *podrunner.System) {
		s.Sysctls["net.ipv4.ip_forward"] = "1"
		if s.Node == "a.example" || r.trial.Moment == check.After {
			s.Units["flaky.service"] = probe.Failed
		}
	}
	r.takeBaseline()
	r.write(file{"/etc/key", "key", 0o600})
	must(t, os.Remove(filepath.Join(r.runner.Root("b.example"), "etc/systemd/system/old.service")))
	r.settle()
	r.expect(
		"files a.example Fail: /etc/systemd/system/old.service was removed, but is still there",
		"units b.example Fail: newly failed: flaky.service",
		"forwarding Pass")
}

func TestWhatOnlyLooksRemovedPasses(t *testing.T) {
	r := newRig(t, "{}")
	kept := []file{{"/etc/systemd/system/a.service.d/b.conf", "[Unit]\n", 0o644}, {"/etc/docker/certs.d/registry.example/ca.crt", "ca", 0o644}}
	r.trial.From = rendered(t, nil, kept...)
	r.trial.To = rendered(t, []ign.Unit{{Name: "a.service", Dropins: []ign.Dropin{{Name: "b.conf", Contents: new("[Unit]\n")}}}})
	r.write(kept...)
	r.settle()
	r.expect("files Pass", "units Pass")
}

func TestAProbeThatCannotRunWaitsAndIsTriedAgain(t *testing.T) {
	for want, outcome := range map[string]podrunner.Outcome{
		"the probe cannot start: cannot pull the image registry.example/perch": {Stuck: "ErrImagePull"},
		"the probe failed, and is tried again: no systemd":                     {ExitCode: 1, Message: "no systemd"},
		"the probe failed, and is tried again: Evicted":                        {Reason: "Evicted"},
		"the probe left no valid report":                                       {Message: "{}"},
		"waiting for the probe":                                                {Running: true},
	} {
		t.Run(want, func(t *testing.T) {
			r := newRig(t, "{}")
			r.scriptFirstCanary(outcome)
			r.settle()
			r.expect("probe a.example Inconclusive: "+want, "files Inconclusive", "units Inconclusive")

			r.clock.Step(5 * time.Minute)
			r.run()
			r.expectNoProbeLeft()
			waiting := r.evidence
			r.run()
			if diff := cmp.Diff(waiting, r.evidence); diff != "" {
				t.Errorf("another try changes status:\n%s", diff)
			}
			r.scriptFirstCanary(podrunner.Outcome{})
			r.settle()
			r.expect("files Pass", "units Pass")
		})
	}
}

func TestANodeIsNotBlamedForAPodFromBeforeARestart(t *testing.T) {
	for name, outcome := range map[string]podrunner.Outcome{
		"pending": {Stuck: "ContainerCreating"}, "running": {Running: true}, "past its deadline": {Reason: "DeadlineExceeded", ExitCode: 137},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, "{nodeTimeout: 10m}")
			r.takeBaseline()
			r.scriptFirstCanary(outcome)
			r.run()
			r.runPods()
			r.restart("registry.example/perch")
			r.clock.Step(time.Hour)
			r.run()
			r.scriptFirstCanary(podrunner.Outcome{})
			r.settle()
			r.expect("files Pass", "units Pass")
		})
	}
}

func TestTheProbeWaitsForAUnitThatIsStarting(t *testing.T) {
	r := newRig(t, "checks: [{name: slow, unit: {name: slow.service}}]")
	r.trial.Nodes = r.trial.Nodes[:1]
	state := probe.Starting
	r.runner.Script.System = func(s *podrunner.System) { s.Units["slow.service"] = state }
	r.settle()
	r.expect("slow a.example Inconclusive: slow.service is still starting", "files Inconclusive", "units Inconclusive")
	state = probe.Active
	r.clock.SetTime(r.again)
	r.run()
	r.settle()
	r.expect("files Pass", "units Pass", "slow Pass")
}

func TestTheProbeLooksAgainWhenTheSoakIsOver(t *testing.T) {
	r := newRig(t, "checks: [{name: smoke, job: {image: registry.example/smoke}}]")
	r.takeBaseline()
	r.trial.Nodes = r.trial.Nodes[:1]
	r.settle()
	r.expect("files Pass", "units Pass", "smoke a.example Pass")

	// The first pod is still there, and its report must not count again. The Job's result stands.
	r.runner.Script.System = func(s *podrunner.System) { s.Units["late.service"] = probe.Failed }
	r.trial.Soaked = true
	r.run()
	r.expect("probe a.example Inconclusive: waiting", "files Inconclusive", "units Inconclusive", "smoke a.example Pass")
	r.settle()
	r.expect("units a.example Fail: newly failed: late.service", "files Pass", "smoke a.example Pass")
	r.run()
	r.expectNoProbeLeft()
}

func TestTheProbeNeedsAnImage(t *testing.T) {
	r := newRig(t, "{}")
	r.trial.Nodes, r.trial.Moment = r.trial.Nodes[:1], check.Before
	r.restart("")
	r.run()
	r.expect("probe a.example Inconclusive: the probe has no image; start the controller with --probe-image")
}

// noSecrets stands for a controller that dies between a pod and its Secret.
type noSecrets struct{ client.Client }

func (c noSecrets) Create(ctx context.Context, object client.Object, options ...client.CreateOption) error {
	if _, ok := object.(*corev1.Secret); ok {
		return errors.New("killed")
	}
	return c.Client.Create(ctx, object, options...)
}

func TestAProbeSurvivesARestartAndIsAlwaysRemoved(t *testing.T) {
	r := newRig(t, "{}")
	if _, _, err := check.New(noSecrets{r.controller}, nil, nil, r.clock, "registry.example/perch").Run(t.Context(), r.trial, r.evidence); err == nil {
		t.Fatal("no error")
	}
	r.settle()
	r.expect("files Pass", "units Pass")

	r.trial.ID = "second"
	r.run()
	r.restart("")
	must(t, r.checker.Clear(t.Context(), r.trial.Rollout.Name))
	r.expectNoProbeLeft()
}

func TestAProbeThatAdmissionRefusesIsInconclusive(t *testing.T) {
	r := newRig(t, "{}")
	r.trial.Nodes = r.trial.Nodes[:1]
	r.restart(" not an image")
	r.run()
	r.expect("probe a.example Inconclusive: the cluster refuses the probe", "files Inconclusive", "units Inconclusive")
	if r.again.IsZero() {
		t.Error("it is never tried again")
	}
}

func manyFiles(count int) (files []file) {
	for i := range count {
		files = append(files, file{fmt.Sprintf("/etc/many/%04d.conf", i), strings.Repeat(fmt.Sprintln(i), 50), 0o644})
	}
	return files
}

func TestEvidenceStaysSmall(t *testing.T) {
	r := newRig(t, "{}")
	r.trial.To = rendered(t, nil, manyFiles(2000)...)
	r.settle()
	r.expect("files a.example Fail: /etc/many/0000.conf is missing; /etc/many/0001.conf is missing; /etc/many/0002.conf is missing; and 1997 more",
		"files b.example Fail", "units Pass")
	if len(r.evidence.Files) != probe.MaxFingerprints {
		t.Errorf("there are %d fingerprints", len(r.evidence.Files))
	}
}
