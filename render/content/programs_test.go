package content

import (
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"nodeperch.dev/perch/internal/installed"
	"nodeperch.dev/perch/render/mco"
	"nodeperch.dev/perch/render/release"
)

// These tests give seeded files to the programs that read them on a node, and require the same verdict from Perch.

// confined returns a way to run a program that could change this machine or use its network: as a user without rights, and in
// namespaces of its own. It also returns a folder that this user can write.
func confined(t *testing.T, program string) (runConfined func(arguments ...string) string, folder string) {
	t.Helper()
	installed.Need(t, program, "unshare", "setpriv")
	path, _ := exec.LookPath(program)
	prefix := []string{"unshare", "--user", "--net", "--mount", "--propagation=unchanged"}
	if os.Getuid() == 0 {
		prefix = append([]string{"setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"}, prefix...)
	}
	if output, ok := run(prefix[0], append(prefix[1:], path, "--version")...); !ok {
		t.Skipf("%s cannot run in a namespace here: %s", program, output)
	}
	folder = t.TempDir()
	for name, mode := range map[string]os.FileMode{filepath.Dir(folder): 0o711, folder: 0o777} {
		if err := os.Chmod(name, mode); err != nil {
			t.Fatal(err)
		}
	}
	return func(arguments ...string) string {
		output, _ := run(prefix[0], slices.Concat(prefix[1:], []string{"env", "HOME=" + folder, "XDG_RUNTIME_DIR=" + folder, path}, arguments)...)
		return output
	}, folder
}

func write(t *testing.T, name, contents string) string {
	t.Helper()
	if err := os.WriteFile(name, []byte(contents), 0o644); err != nil {
		t.Fatal(err)
	}
	return name
}

func TestSkopeoLoadsTheSameRegistries(t *testing.T) {
	skopeo, folder := confined(t, "skopeo")
	random := rand.New(rand.NewPCG(4, 4))
	var c comparison
	for range 100 {
		// Mistakes are rare in each part, so that many inputs have only one.
		rarely := func(sound string, others ...string) string {
			return pick(random, sound, sound, pick(random, others...))
		}
		text := rarely("", "unqualified-search-registries = ['a.example.com:5000']", "unqualified-search-registries = ['a.example.com/b']",
			"unqualified-search-registries = 'a'", "short-name-mode = 'enforcing'", "short-name-mode = 'strict'", "[aliases]|a = 'a.example.com/a'", "[aliases]|a = 'a'",
			"[aliases]|'a:1' = 'a.example.com/a'", "[registries.insecure]|registries = ['a']")
		for range 1 + random.IntN(2) {
			text += "|[[registry]]|" + rarely("location = 'a.example.com'", "prefix = 'a.example.com'", "prefix = '*.example.com'", "prefix = '*.example.com/a'",
				"location = 'https://a.example.com'", "location = a.example.com", "Location = 'b.example.com/'")
			text += "|" + rarely("", "insecure = true", "insecure = 'true'", "blocked = true", "mirror-by-digest-only = true", "pull-from-mirror = 'all'", "other = 1")
			text += "|" + rarely("", "[[registry.mirror]]", "[registry.mirror]|location = 'm'", "[[registry.mirror]]|location = 'm'|pull-from-mirror = 'tag-only'",
				"[[registry.mirror]]|location = 'm'|pull-from-mirror = 'tags'")
		}
		output := skopeo("--registries-conf", write(t, folder+"/registries.conf", lines(text)), "inspect", "docker://localhost:1/a")
		c.agree(t, refuses(Check(poolOf(t, plain(mco.RegistriesConf, lines(text)))), registriesConfCheck), strings.Contains(output, "loading registries configuration"), text, output)
	}
	c.done(t)
}

func TestSkopeoLoadsTheSamePolicies(t *testing.T) {
	skopeo, folder := confined(t, "skopeo")
	random := rand.New(rand.NewPCG(5, 5))
	var c comparison
	for range 80 {
		list := func() string {
			const signed = `[{"type":"signedBy","keyType":"GPGKeys"`
			return pick(random, `[{"type":"reject"}]`, `[{"type":"insecureAcceptAnything"}]`, signed+`,"keyPath":"/a"}]`, pick(random,
				`[]`, `{"type":"reject"}`, `[{"type":"Reject"}]`, `[{"type":"reject","keyPath":"/a"}]`, `[{"type":"signedBy","keyPath":"/a"}]`, signed+`}]`,
				signed+`,"keyData":"YQ=="}]`, signed+`,"keyData":"-----BEGIN"}]`, signed+`,"keyPaths":"/a"}]`, signed+`,"keyPath":["/a"]}]`,
				signed+`,"keyPath":"/a","keyData":"YQ=="}]`, signed+`,"keyPath":"/a","signedIdentity":{"type":"matchRepository"}}]`,
				signed+`,"keyPath":"/a","signedIdentity":{"type":"exactRepository"}}]`,
				signed+`,"keyPath":"/a","signedIdentity":{"type":"remapIdentity","prefix":"a.example.com","signedPrefix":"b.example.com"}}]`,
				signed+`,"keyPath":"/a","signedIdentity":{"type":"any"}}]`, `[{"type":"sigstoreSigned","keyPath":"/a"}]`, `[{"type":"reject"},]`))
		}
		docker := `"transports":{"docker":{"a.example.com":` + list()
		text := `{"default":` + list() + pick(random, "", ","+docker+"}}", ","+docker+`,"":`+list()+"}}",
			pick(random, `,"Transports":{}`, `,"default":`+list(), ","+docker+`,"a.example.com":`+list()+"}}", ",")) + "}"
		output := skopeo("--policy", write(t, folder+"/policy.json", text), "copy", "dir:"+folder+"/none", "dir:"+folder+"/copy")
		c.agree(t, refuses(Check(poolOf(t, plain(policyJSON, text))), policyJSONCheck), strings.Contains(output, "invalid policy"), text, output)
	}
	c.done(t)
}

func TestVisudoTakesTheSameRules(t *testing.T) {
	installed.Need(t, "visudo")
	random, folder := rand.New(rand.NewPCG(6, 6)), t.TempDir()
	var c comparison
	for range 80 {
		text := pick(random, "", "Defaults !requiretty|", "Defaults:ops env_keep += \"A B\"|", "Cmnd_Alias A = /bin/a, \\|  /bin/b|", "# a = b|") +
			pick(random, "ops ALL=", "%ops ALL = ", "ops, core\tALL=", "ops ALL=", pick(random, "ops=", "ops ALL ")) +
			pick(random, "", "(ALL) ", "(ALL:ALL)", "(root) ", pick(random, "(ALL ", "")) +
			pick(random, "", "NOPASSWD: ", "NOPASSWD:SETENV:", "NOPASSWD : ", "NOPASSWD ") +
			pick(random, "ALL", "/bin/a b", "ALL, !/bin/a # b", "sudoedit /etc/a", "ALL\r", "/bin/a\r", "/bin/a b\r", "/bin/a, ALL\r", "systemctl restart a")
		output, ok := run("visudo", "--check", "--strict", "--file", write(t, folder+"/sudoers", lines(text)))
		c.agree(t, refuses(Check(poolOf(t, plain("/etc/sudoers.d/a", lines(text)))), sudoersCheck), !ok, text, output)
	}
	c.done(t)
}

// The kubelet validates its settings, and then stops at the missing container runtime. It never gets to start its managers, so
// the rules for those, for eviction and for unsafe sysctls are not tested here.
func TestTheKubeletTakesTheSameSettings(t *testing.T) {
	kubelet, folder := confined(t, "kubelet")
	var c comparison
	for _, settings := range []string{
		"maxPods: 0, podsPerCore: 0, eventRecordQPS: 0, kubeAPIBurst: 0, nodeStatusMaxImages: -1, oomScoreAdj: -1000, readOnlyPort: 0, healthzPort: 0",
		"maxPods: -1", "eventBurst: -1", "registryPullQPS: -1", "oomScoreAdj: 1001", "readOnlyPort: 65536", "nodeStatusMaxImages: -2", "maxOpenFiles: -1",
		"imageGCHighThresholdPercent: 81", "imageGCHighThresholdPercent: 80", "imageGCLowThresholdPercent: 0", "imageMaximumGCAge: 1m",
		"maxParallelImagePulls: 0", "maxParallelImagePulls: 2", "maxParallelImagePulls: 2, serializeImagePulls: true",
		"shutdownGracePeriod: 30s, shutdownGracePeriodCriticalPods: 30s", "shutdownGracePeriodCriticalPods: 30s", "shutdownGracePeriod: 500ms",
		"shutdownGracePeriodByPodPriority: [{priority: 0, shutdownGracePeriodSeconds: 1}]",
		"shutdownGracePeriodByPodPriority: [{priority: 0, shutdownGracePeriodSeconds: 1}], shutdownGracePeriod: 1s",
		"tlsCipherSuites: [TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305, TLS_AES_128_GCM_SHA256]", "tlsCipherSuites: [ECDHE-RSA-AES128-GCM-SHA256]", "tlsMinVersion: TLS12",
		"topologyManagerPolicy: single-numa-node, topologyManagerScope: pod, hairpinMode: none", "topologyManagerScope: node", "hairpinMode: veth",
		"memorySwap: {swapBehavior: Limited}", "logging: {format: yaml}", "podLogsDir: var/log/pods", "podLogsDir: /var/log/pods/",
		"enforceNodeAllocatable: [none]", "enforceNodeAllocatable: [none, pods]", "enforceNodeAllocatable: [pod]", "enforceNodeAllocatable: [kube-reserved]",
		"enforceNodeAllocatable: [system-reserved]", "enforceNodeAllocatable: [system-reserved], systemReservedCgroup: /system.slice",
		"reservedSystemCPUs: '0'", "reservedSystemCPUs: 1-0", "reservedSystemCPUs: '0', systemReservedCgroup: /system.slice",
		"reservedMemory: [{numaNode: 0, limits: {memory: 1Gi}}]", "reservedMemory: [{numaNode: 0, limits: {cpu: 1}}]", "reservedMemory: [{numaNode: 0, limits: {memory: 0}}]",
		"registerWithTaints: [{key: a, effect: NoSchedule}]", "registerWithTaints: [{key: a, effect: Never}]",
	} {
		config := write(t, folder+"/kubelet.conf", "---\n{kind: KubeletConfiguration, apiVersion: kubelet.config.k8s.io/v1beta1, "+settings+
			", authentication: {webhook: {enabled: false}}, authorization: {mode: AlwaysAllow}, containerRuntimeEndpoint: 'unix://"+folder+"/none'}")
		output := kubelet("--config", config, "--root-dir", folder+"/root", "--cert-dir", folder+"/certs", "--hostname-override", "a")
		c.agree(t, refuses(kubeletFindings(t, settings, release.Oldest()), kubeletSettingCheck), !strings.Contains(output, "validate service connection"), settings, output)
	}
	c.done(t)
}
