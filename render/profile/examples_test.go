package profile_test

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"testing"
	"testing/fstest"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"nodeperch.dev/perch/internal/installed"
	"nodeperch.dev/perch/internal/sandbox/controlplane"
	"nodeperch.dev/perch/render"
	"nodeperch.dev/perch/render/build"
	"nodeperch.dev/perch/render/noderules"
	"nodeperch.dev/perch/render/profile"
)

// example builds a path below examples/ with the kind that the Rollouts of examples/ntp include, and returns its set and what that writes on a node.
func example(t *testing.T, path string) (render.Set, map[string]string) {
	t.Helper()
	result, err := build.Run(t.Context(), os.DirFS("../../examples"), path, "MachineConfiguration")
	if err != nil {
		t.Fatal(err)
	}
	if notes := render.NoteLines(result.Warnings, result.Notes()); len(notes) > 0 {
		t.Errorf("the build has notes: %q", notes)
	}
	config, err := render.ParseIgnition(result.Set.MachineConfigs[0].Spec.Config.Raw)
	if err != nil {
		t.Fatal(err)
	}
	return result.Set, profile.Texts(config)
}

func TestWorkerExample(t *testing.T) {
	for site, want := range map[string]struct {
		conntrack, network string
		blocksWatchdog     bool
		rules              int
	}{
		"east": {"60", "192.0.2.0/24", true, 3},
		"west": {"30", "198.51.100.0/24", false, 2},
	} {
		t.Run(site, func(t *testing.T) {
			set, files := example(t, "worker-profile/sites/"+site)
			profile.Contains(t, files["/etc/sysctl.d/zz-perch-60-bare-metal-worker.conf"], "nf_conntrack_tcp_timeout_time_wait = "+want.conntrack, "accept_ra = 2")
			profile.Contains(t, files["/etc/nftables/perch-60-bare-metal-worker.nft"], "10.128.0.0/14", want.network)
			if _, blocks := files["/etc/perch/modprobe.d/perch-60-bare-metal-worker-poweredge-r440.conf"]; blocks != want.blocksWatchdog {
				t.Errorf("blocks the watchdog: %t", blocks)
			}
			if len(set.Nodes) != want.rules || !*set.KubeletConfigs[0].Spec.AutoSizingReserved {
				t.Errorf("got the rules %v and the kubelet settings %v", set.Nodes, set.KubeletConfigs[0].Spec)
			}
			profile.VerifyUnits(t, files)
			root := profile.Unpack(t, files)
			profile.Contains(t, profile.Run(t, "chronyd", "-p", "-f", root+"/etc/chrony.conf"), site+".example.com")
			installed.Need(t, "nft")
			profile.NeedNamespace(t, "--map-root-user", "--net")
			profile.Run(t, "unshare", "--map-root-user", "--net", "nft", "-c", "-f", root+"/etc/nftables/perch-60-bare-metal-worker.nft")
		})
	}
}

// The unit's own commands run here, with the machine's product name and /run moved into a folder.
func TestWorkerExampleBlocksTheWatchdogOnOneProduct(t *testing.T) {
	_, files := example(t, "worker-profile/sites/east")
	unit := files["/etc/systemd/system/perch-60-bare-metal-worker-poweredge-r440.service"]
	for product, want := range map[string]bool{"PowerEdge R440": true, "PowerEdge R4400": false, "PowerEdge R640": false} {
		files["/sys/class/dmi/id/product_name"] = product + "\n"
		root, script := profile.Unpack(t, files), ""
		for _, match := range regexp.MustCompile(`(?m)^Exec\w+=(.*)`).FindAllStringSubmatch(unit, -1) {
			script += regexp.MustCompile(` /`).ReplaceAllString(match[1], " "+root+"/") + " || exit 0\n"
		}
		installed.Need(t, "systemd-analyze") // Elsewhere, install is not the one that a node has.
		profile.Run(t, "sh", "-c", script)
		if _, err := os.Stat(root + "/run/modprobe.d/perch-60-bare-metal-worker-poweredge-r440.conf"); (err == nil) != want {
			t.Errorf("%s: blocked is %t, want %t", product, err == nil, want)
		}
	}
}

func TestOSImageExample(t *testing.T) {
	set, _ := example(t, "os-image/workers")
	profile.Contains(t, set.MachineConfigs[0].Spec.OSImageURL, "@sha256:")
	profile.Contains(t, set.MachineConfigs[0].Annotations["nodeperch.dev/feature-gate"], "ImageModeStatusReporting")
}

func TestNTPExample(t *testing.T) {
	_, files := example(t, "ntp")
	profile.Contains(t, profile.Run(t, "chronyd", "-p", "-f", profile.Unpack(t, files)+"/etc/chrony.conf"), "server 169.254.169.123")
}

func TestTheManualsFirstProfile(t *testing.T) {
	page, err := os.ReadFile("../../docs/nodeprofile.md")
	if err != nil {
		t.Fatal(err)
	}
	block := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindSubmatch(page)[1]
	result, err := build.Run(t.Context(), fstest.MapFS{"a.yaml": {Data: block}}, "a.yaml")
	if err != nil || result.Set.Len() != 2 {
		t.Errorf("got %v, %v; want a MachineConfig and a KubeletConfig", result, err)
	}
}

func TestAPIServerTakesTheExamples(t *testing.T) {
	plane, err := controlplane.Start(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = plane.Stop() })
	var objects []client.Object
	for _, path := range []string{"ntp", "all-roles", "worker-profile/sites/west", "etcd-local-disk/masters", "os-image/workers"} {
		set, _ := example(t, path)
		// Perch never creates the MachineConfiguration. The end-to-end test of examples/ntp has the API server take its patch.
		set = set.Filter(func(object render.Object) bool { return render.KeyOf(object) != render.PolicyKey() })
		for object := range noderules.ShowingRules(set).All() {
			objects = append(objects, object)
		}
	}
	rollouts, _ := filepath.Glob("../../examples/*/rollout*.yaml")
	for _, name := range rollouts {
		var rollout unstructured.Unstructured
		data, err := os.ReadFile(name)
		if err := errors.Join(err, yaml.Unmarshal(data, &rollout)); err != nil {
			t.Fatal(err)
		}
		objects = append(objects, &rollout)
	}
	if len(rollouts) < 5 {
		t.Errorf("found only %q", rollouts)
	}
	for _, object := range objects {
		if err := plane.Client.Create(t.Context(), object, client.DryRunAll, client.FieldValidation("Strict")); err != nil {
			t.Error(err)
		}
	}
}
