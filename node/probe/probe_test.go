package probe_test

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/node/probe"
)

type unitStates = map[string]probe.UnitState

// node is a Host in a temporary folder.
type node struct {
	probe.Host
	t *testing.T
}

func newNode(t *testing.T, units unitStates) node {
	host := probe.NewHost(t.TempDir())
	host.Units = func(context.Context) (unitStates, error) { return units, nil }
	return node{host, t}
}

func (n node) write(path, contents string, mode fs.FileMode) {
	path = filepath.Join(n.Root, path)
	must(n.t, errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(contents), mode), os.Chmod(path, mode)))
}

func (n node) link(path, target string) {
	path = filepath.Join(n.Root, path)
	must(n.t, errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.Symlink(target, path)))
}

func runRaw(t *testing.T, host probe.Host, request probe.Request) ([]byte, error) {
	t.Helper()
	encoded, err := request.Encode()
	must(t, err)
	return probe.Run(t.Context(), host, bytes.NewReader(encoded))
}

func run(t *testing.T, host probe.Host, request probe.Request) (report probe.Report) {
	t.Helper()
	encoded, err := runRaw(t, host, request)
	must(t, err)
	if len(encoded) > 4096 {
		t.Fatalf("the report has %d bytes, more than the kubelet keeps", len(encoded))
	}
	must(t, json.Unmarshal(encoded, &report))
	return report
}

func describe(found probe.Finding) string {
	return strings.TrimSuffix(string(found.Verdict)+": "+found.Message, ": ")
}

func parseCheck(t *testing.T, text string) (check v1alpha1.Check) {
	t.Helper()
	must(t, yaml.UnmarshalStrict([]byte(text), &check))
	return check
}

// expectChecks runs checks, written as in a Rollout, and compares the start of each finding.
func expectChecks(t *testing.T, host probe.Host, want map[string]string) {
	t.Helper()
	for text, want := range want {
		report := run(t, host, probe.Request{Expect: &probe.Expectation{Checks: []v1alpha1.Check{parseCheck(t, text)}}})
		if got := describe(report.Findings[2]); !strings.HasPrefix(got, want) {
			t.Errorf("%s\n got %s\nwant %s", text, got, want)
		}
	}
}

func sum(contents string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(contents))) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestFiles(t *testing.T) {
	n := newNode(t, nil)
	n.write("/etc/a", "new\n", 0o644)
	n.write("/etc/stock", "stock\n", 0o644)
	n.write("/usr/etc/stock", "stock\n", 0o644)
	n.write("/var/usrlocal/bin/tool", "new\n", 0o755)
	n.link("/usr/local", "../var/usrlocal")
	n.link("/opt", "/var/usrlocal")
	n.link("/etc/masked", "/dev/null")

	for _, test := range []struct {
		name string
		file probe.File
		want string
	}{
		{"as expected", probe.File{Path: "/etc/a", SHA256: sum("new\n"), Mode: 0o644}, "Pass"},
		{"behind a relative link", probe.File{Path: "/usr/local/bin/tool", SHA256: sum("new\n"), Mode: 0o755}, "Pass"},
		{"behind an absolute link", probe.File{Path: "/opt/bin/tool", SHA256: sum("new\n"), Mode: 0o755}, "Pass"},
		{"other contents", probe.File{Path: "/etc/a", SHA256: sum("new"), Mode: 0o644}, "Fail: /etc/a has other contents than the config gives it"},
		{"other mode", probe.File{Path: "/etc/a", SHA256: sum("new\n"), Mode: 0o600}, "Fail: /etc/a has mode 0644, not 0600"},
		{"missing", probe.File{Path: "/etc/b", SHA256: sum("")}, "Fail: /etc/b is missing"},
		{"below a file", probe.File{Path: "/etc/a/b", SHA256: sum("")}, "Fail: /etc/a/b is missing"},
		{"a folder", probe.File{Path: "/etc", SHA256: sum("")}, "Fail: /etc is not a regular file"},
		{"removed and gone", probe.File{Path: "/etc/b", SHA256: sum("old\n"), Removed: true}, "Pass"},
		{"removed and restored", probe.File{Path: "/etc/stock", SHA256: sum("old\n"), Removed: true}, "Pass"},
		{"removed, and equal to the stock file", probe.File{Path: "/etc/stock", SHA256: sum("stock\n"), Removed: true}, "Pass"},
		{"removed and masked", probe.File{Path: "/etc/masked", SHA256: sum("old\n"), Removed: true}, "Pass"},
		{"removed, but there", probe.File{Path: "/etc/a", SHA256: sum("new\n"), Removed: true}, "Fail: /etc/a was removed, but is still there"},
	} {
		report := run(t, n.Host, probe.Request{Expect: &probe.Expectation{Files: []probe.File{test.file}}})
		if got := describe(report.Findings[0]); got != test.want {
			t.Errorf("%s: got %s, want %s", test.name, got, test.want)
		}
	}
}

func TestBaseline(t *testing.T) {
	n := newNode(t, unitStates{"b.service": probe.Failed, "a.mount": probe.Failed, "crio-1f.scope": probe.Failed, "c.service": probe.Active})
	n.write("/etc/a", "one\ntwo\nthree", 0o644)
	want := probe.Report{
		Fingerprints: []v1alpha1.Fingerprint{{SHA256: sum("one\ntwo\nthree"), Lines: 2}, {Absent: true}},
		FailedUnits:  []string{"a.mount", "b.service"},
	}
	if diff := cmp.Diff(want, run(t, n.Host, probe.Request{Fingerprint: []string{"/etc/a", "/etc/b"}})); diff != "" {
		t.Error(diff)
	}
}

func TestAPrivateFileHasNoFingerprintUnlessAskedFor(t *testing.T) {
	n := newNode(t, nil)
	n.write("/etc/key", "key", 0o600)
	n.write("/etc/group-key", "key", 0o640)
	n.write("/etc/listed", "listed", 0o600)
	report := run(t, n.Host, probe.Request{Fingerprint: []string{"/etc/key", "/etc/group-key", "/etc/listed"}, EvenIfPrivate: []string{"/etc/listed"}})
	if diff := cmp.Diff([]v1alpha1.Fingerprint{{}, {}, {SHA256: sum("listed")}}, report.Fingerprints); diff != "" {
		t.Error(diff)
	}
}

func TestNewlyFailedUnits(t *testing.T) {
	seen := &v1alpha1.NodeBaseline{FailedUnits: []string{"old.service"}}
	mayFail := []v1alpha1.Check{parseCheck(t, "unit: {name: a@.service, mayFail: true}"), parseCheck(t, "unit: {name: b.service, mayFail: true}")}
	for _, test := range []struct {
		name   string
		units  unitStates
		expect probe.Expectation
		want   string
	}{
		{"failed before", unitStates{"old.service": probe.Failed}, probe.Expectation{Baseline: seen}, "Pass"},
		{"failed since", unitStates{"old.service": probe.Failed, "b.service": probe.Failed}, probe.Expectation{Baseline: seen}, "Fail: newly failed: b.service"},
		{"may fail", unitStates{"a@1.service": probe.Failed, "b.service": probe.Failed}, probe.Expectation{Baseline: seen, Checks: mayFail}, "Pass"},
		{"another may fail", unitStates{"ab@1.service": probe.Failed}, probe.Expectation{Baseline: seen, Checks: mayFail}, "Fail: newly failed: ab@1.service"},
		{"new machine, changed unit", unitStates{"a@1.service": probe.Failed}, probe.Expectation{Units: []string{"a@.service"}}, "Fail: newly failed: a@1.service"},
		{"new machine, other unit", unitStates{"b.service": probe.Failed}, probe.Expectation{}, "Inconclusive: failed on a node that was not seen before the change: b.service"},
		{"changed unit starting", unitStates{"b.service": probe.Starting}, probe.Expectation{Baseline: seen, Units: []string{"b.service"}}, "Inconclusive: still starting"},
		{"other unit starting", unitStates{"b.service": probe.Starting}, probe.Expectation{Baseline: seen}, "Pass"},
	} {
		report := run(t, newNode(t, test.units).Host, probe.Request{Expect: &test.expect})
		if got := describe(report.Findings[1]); !strings.HasPrefix(got, test.want) {
			t.Errorf("%s: got %s, want %s", test.name, got, test.want)
		}
	}
}

func TestChecks(t *testing.T) {
	n := newNode(t, nil)
	n.write("/proc/1/mountinfo", `25 1 252:4 /ostree/deploy / rw,relatime shared:1 - xfs /dev/vda4 rw,seclabel
90 25 0:40 / /var/lib/etcd rw - tmpfs  rw
91 90 259:1 / /var/lib/etcd rw,noatime shared:40 master:2 - xfs /dev/nvme1n1 rw,seclabel,logbufs=8,prjquota
92 25 252:4 /x /var/mnt/my\040data ro - xfs /dev/vda4 rw
`, 0o444)
	n.link("/mnt", "var/mnt")
	n.write("/proc/cmdline", "BOOT_IMAGE=(hd0,gpt3)/vmlinuz nosmt hugepages=16 intel-iommu=on dyndbg=\"file a.c +p\"\n", 0o444)
	n.write("/proc/sys/net/ipv4/ip_local_port_range", "32768\t60999\n", 0o644)
	n.write("/proc/sys/net/ipv4/tcp_fastopen_key", "c0ffee\n", 0o600)
	n.write("/proc/sys/net/ipv4/conf/eth0.1/rp_filter", "2\n", 0o644)
	n.write("/proc/sys/kernel/osrelease", "5.14.0\n", 0o444)
	n.write("/sys/module/br_netfilter/initstate", "live\n", 0o444)
	n.write("/usr/lib/modules/5.14.0/modules.builtin", "kernel/crypto/sha256-generic.ko\n", 0o444)

	expectChecks(t, n.Host, map[string]string{
		"mount: {path: /var/lib/etcd/, type: xfs, options: [prjquota, noatime, logbufs=8]}": "Pass",

		"mount: {path: /var/lib/etcd, type: tmpfs}":             "Fail: /var/lib/etcd is of type xfs, not tmpfs",
		"mount: {path: /var/lib/etcd, options: [rw, usrquota]}": "Fail: /var/lib/etcd is mounted without usrquota",
		"mount: {path: /var/lib}":                               "Fail: /var/lib is not a mount point",
		"mount: {path: /mnt/my data, options: [ro]}":            "Pass",
		"mount: {path: /mnt/my data, options: [rw]}":            "Fail: /mnt/my data is mounted without rw",
		"mount: {path: /}":                                      "Pass",

		"sysctl: {name: net.ipv4.ip_local_port_range, value: 32768 60999}": "Pass",
		"sysctl: {name: net.ipv4.conf.eth0/1.rp_filter, value: 2}":         "Pass",
		"sysctl: {name: net/ipv4/conf/eth0.1/rp_filter, value: '1'}":       `Fail: net/ipv4/conf/eth0.1/rp_filter is "2", not "1"`,
		"sysctl: {name: net.ipv4.tcp_fastopen_key, value: 0}":              "Fail: net.ipv4.tcp_fastopen_key has another value",
		"sysctl: {name: net.nothing, value: 0}":                            "Fail: the kernel has no net.nothing",

		"kernelArgument: {name: nosmt}":                   "Pass",
		"kernelArgument: {name: hugepages}":               "Pass",
		"kernelArgument: {name: intel_iommu=on}":          "Pass",
		"kernelArgument: {name: dyndbg=file a.c +p}":      "Pass",
		"kernelArgument: {name: a.c, absent: true}":       "Pass",
		"kernelArgument: {name: hugepages=1}":             "Fail: the kernel runs without hugepages=1",
		"kernelArgument: {name: hugepages, absent: true}": "Fail: the kernel runs with hugepages",

		"module: {name: br-netfilter}":               "Pass",
		"module: {name: sha256_generic}":             "Pass",
		"module: {name: wdat_wdt, absent: true}":     "Pass",
		"module: {name: generic}":                    "Fail: generic is not loaded",
		"module: {name: br_netfilter, absent: true}": "Fail: br_netfilter is loaded",
	})
}

func TestWhatCannotBeReadNeverPasses(t *testing.T) {
	expectChecks(t, newNode(t, nil).Host, map[string]string{
		"mount: {path: /}":                            "Inconclusive",
		"sysctl: {name: vm.swappiness, value: 0}":     "Inconclusive",
		"kernelArgument: {name: nosmt, absent: true}": "Inconclusive",
		"module: {name: wdat_wdt, absent: true}":      "Inconclusive",
	})
	if _, err := runRaw(t, probe.NewHost(t.TempDir()), probe.Request{}); err == nil || !strings.Contains(err.Error(), "asking systemd") {
		t.Errorf("a node without systemd gave %v", err)
	}
}

func TestTheLargestReportKeepsEachVerdict(t *testing.T) {
	n := newNode(t, nil)
	request := probe.Request{Expect: &probe.Expectation{}}
	for i := range 2000 {
		path := fmt.Sprintf("/etc/%s/%d", strings.Repeat("<é>", 50), i)
		request.Expect.Files = append(request.Expect.Files, probe.File{Path: path, SHA256: sum("secret")})
		if i < probe.MaxFingerprints {
			n.write(path, strings.Repeat("\n", 100_000), 0o644)
			request.Fingerprint = append(request.Fingerprint, path)
		}
		if i < 32 {
			request.Expect.Checks = append(request.Expect.Checks, parseCheck(t, "selinux: {label: a, path: "+path+"/x}"))
		}
	}
	report := run(t, n.Host, request)
	if len(report.Findings) != 34 || len(report.Fingerprints) != probe.MaxFingerprints || report.Findings[33].Verdict != v1alpha1.Fail {
		t.Errorf("got %+v", report)
	}
}

func TestABaselineIsNeverCutShort(t *testing.T) {
	units := unitStates{}
	for i := range 300 {
		units[fmt.Sprintf("backup@%d.service", i)] = probe.Failed
	}
	if _, err := runRaw(t, newNode(t, units).Host, probe.Request{}); err == nil || !strings.Contains(err.Error(), "300 units have failed already") {
		t.Errorf("got %v", err)
	}
}
