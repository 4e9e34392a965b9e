package acceptance

import (
	"cmp"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/internal/sandbox"
	"nodeperch.dev/perch/internal/sandbox/controlplane"
	"nodeperch.dev/perch/internal/sandbox/simulator"
	"nodeperch.dev/perch/render/release"
	"nodeperch.dev/perch/test/harness"
)

// TestCluster reboots the nodes of the current context. A person opts in by naming that cluster, so that a stale context does no harm.
func TestCluster(t *testing.T) {
	allowed, asked := os.LookupEnv("PERCH_REBOOT_NODES_OF")
	if !asked {
		t.Skip("this runs through make test-cluster")
	}
	if server := restConfig(t, "").Host; allowed != server {
		t.Fatalf("this reboots each worker twice, and one four times; if the cluster is a spare one, run: make test-cluster REBOOT_NODES_OF=%s GIT_URL=...", server)
	}
	url := os.Getenv("PERCH_GIT_URL")
	if url == "" {
		t.Fatal("name a repository in GIT_URL, to which this machine may push a branch")
	}
	accept(t, target{
		pushURL: cmp.Or(os.Getenv("PERCH_PUSH_URL"), url), fetchURL: url, secret: os.Getenv("PERCH_GIT_SECRET"),
		role: cmp.Or(os.Getenv("PERCH_ROLE"), machineconfig.Worker), soak: "20s",
	})
}

func TestSandbox(t *testing.T) { acceptOnSandbox(t, controlplane.Options{}) }

// acceptOnSandbox installs Perch with the CLI, and runs its controller on the real clock.
func acceptOnSandbox(t *testing.T, plane controlplane.Options) {
	plane.WithoutPerch = true
	box, err := sandbox.Start(t.Context(), sandbox.Options{Options: plane, Topology: simulator.Topology{Masters: 3, Workers: 3}})
	must(t, err)
	t.Cleanup(func() { must(t, box.Stop()) })
	install(t, box.ControlPlane)

	c := harness.On(t, box)
	c.Options.Clock = clock.RealClock{}
	c.StartPerch()
	accept(t, target{kubeconfig: box.Kubeconfig, pushURL: c.Repo.URL, fetchURL: c.Repo.URL, role: machineconfig.Worker, soak: "1s"})
}

// install also makes sure that the CRDs refuse the bad values of their fields that take a number or a string.
func install(t *testing.T, plane *controlplane.ControlPlane) {
	run(t.Context(), t, "perch", "install", "--image", "registry.example.com/ops/perch:v1", "--kubeconfig", plane.Kubeconfig)
	must(t, plane.AwaitPerch(t.Context()))
	expectNamesAreVerified(t, plane.Client)
	for spec, valid := range map[string]bool{
		`"stages": [{"pool": "worker", "canary": {"nodes": 2}}]`:                        true,
		`"stages": [{"pool": "worker", "canary": {"nodes": "10%"}}]`:                    true,
		`"stages": [{"pool": "worker", "canary": {"nodes": 0}}]`:                        false,
		`"stages": [{"pool": "worker", "canary": {"nodes": 4294967297}}]`:               false,
		`"stages": [{"pool": "worker", "canary": {"nodes": "101%"}}]`:                   false,
		`"checks": [{"name": "a", "sysctl": {"name": "vm.x", "value": "68719476736"}}]`: true,
		`"checks": [{"name": "a", "sysctl": {"name": "vm.x", "value": 68719476736}}]`:   false,
	} {
		rollout := &unstructured.Unstructured{}
		must(t, rollout.UnmarshalJSON([]byte(`{"apiVersion": "nodeperch.dev/v1alpha1", "kind": "Rollout",
			"metadata": {"namespace": "`+v1alpha1.Namespace+`", "name": "a"}, "spec": {"sourceRef": {"name": "a"}, `+spec+`}}`)))
		if err := plane.Client.Create(t.Context(), rollout, client.DryRunAll); (err == nil) != valid || err != nil && !apierrors.IsInvalid(err) {
			t.Errorf("a Rollout with %s: got %v, want valid to be %t", spec, err, valid)
		}
	}
}

// TestReleases needs a folder with a kube-apiserver for each Kubernetes version, such as 1.29/bin/kube-apiserver.
// The newest API server is TestSandbox's.
func TestReleases(t *testing.T) {
	dir := os.Getenv("PERCH_API_SERVERS")
	if dir == "" {
		t.Skip("this runs through make test-releases")
	}
	versions, err := os.ReadDir(dir)
	must(t, err)
	if len(versions) == 0 || versions[0].Name() != "1.29" {
		t.Fatalf("%s must have 1.29, the API server of OpenShift %s", dir, release.Oldest())
	}
	for _, version := range versions {
		minor, err := strconv.Atoi(strings.TrimPrefix(version.Name(), "1."))
		must(t, err)
		options := controlplane.Options{
			Release:   release.Release{Major: 4, Minor: minor - 29 + release.Oldest().Minor},
			APIServer: filepath.Join(dir, version.Name(), "bin", "kube-apiserver"), WithoutPerch: true,
		}
		t.Run(options.Release.String(), func(t *testing.T) {
			if options.Release == release.Oldest() {
				acceptOnSandbox(t, options)
				return
			}
			plane, err := controlplane.StartWith(t.Context(), options)
			must(t, err)
			t.Cleanup(func() { must(t, plane.Stop()) })
			install(t, plane)
		})
	}
}
