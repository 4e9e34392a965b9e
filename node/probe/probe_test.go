package probe_test

import (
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
	"time"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/node/host"
	"nodeperch.dev/perch/node/probe"
	"nodeperch.dev/perch/render/mco"
)

type unitStates = map[string]probe.Unit

// node is a Host in a temporary folder.
type node struct {
	probe.Host
	t *testing.T
}

func newNode(t *testing.T, units unitStates) node {
	n := node{probe.NewHost(host.New(t.TempDir())), t}
	n.Units = func(context.Context) (unitStates, error) { return units, nil }
	n.write("/proc/sys/kernel/random/boot_id", "boot-1\n", 0o444)
	return n
}

func (n node) write(path, contents string, mode fs.FileMode) {
	path = filepath.Join(n.Root, path)
	must(n.t, errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(contents), mode), os.Chmod(path, mode)))
}

func (n node) link(path, target string) {
	path = filepath.Join(n.Root, path)
	must(n.t, errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.Symlink(target, path)))
}

func run(t *testing.T, host probe.Host, request probe.Request) (report probe.Report) {
	t.Helper()
	encoded, err := probe.Run(t.Context(), host, request)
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

func written(path, contents string, mode fs.FileMode) mco.PathChange {
	return mco.PathChange{Path: path, After: new(mco.FileEntry([]byte(contents), mode))}
}

func removed(path, contents string) mco.PathChange {
	return mco.PathChange{Path: path, Before: new(mco.FileEntry([]byte(contents), 0o644))}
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
		file mco.PathChange
		want string
	}{
		{"as expected", written("/etc/a", "new\n", 0o644), "Pass"},
		{"behind a relative link", written("/usr/local/bin/tool", "new\n", 0o755), "Pass"},
		{"behind an absolute link", written("/opt/bin/tool", "new\n", 0o755), "Pass"},
		{"other contents", written("/etc/a", "new", 0o644), "Fail: /etc/a has other contents than the config gives it"},
		{"other mode", written("/etc/a", "new\n", 0o600), "Fail: /etc/a has mode 0644, not 0600"},
		{"missing", written("/etc/b", "", 0o644), "Fail: /etc/b is missing"},
		{"below a file", written("/etc/a/b", "", 0o644), "Fail: /etc/a/b is missing"},
		{"a folder", written("/etc", "", 0o644), "Fail: /etc is not a regular file"},
		{"removed and gone", removed("/etc/b", "old\n"), "Pass"},
		{"removed and restored", removed("/etc/stock", "old\n"), "Pass"},
		{"removed, and equal to the stock file", removed("/etc/stock", "stock\n"), "Pass"},
		{"removed and masked", removed("/etc/masked", "old\n"), "Pass"},
		{"masked", mco.PathChange{Path: "/etc/masked", After: &mco.DiskEntry{Mask: true}}, "Pass"},
		{"not masked", mco.PathChange{Path: "/etc/a", After: &mco.DiskEntry{Mask: true}}, "Fail: /etc/a is not masked"},
		{"unmasked", mco.PathChange{Path: "/etc/b", Before: &mco.DiskEntry{Mask: true}}, "Pass"},
		{"unmasked, but the mask is there", mco.PathChange{Path: "/etc/masked", Before: &mco.DiskEntry{Mask: true}}, "Fail: /etc/masked is still masked"},
		{"removed, but there", removed("/etc/a", "new\n"), "Fail: /etc/a was removed, but is still there"},
	} {
		report := run(t, n.Host, probe.Request{Expect: &probe.Expectation{Change: mco.DiskChange{Files: []mco.PathChange{test.file}}}})
		if got := describe(report.Findings[0]); got != test.want {
			t.Errorf("%s: got %s, want %s", test.name, got, test.want)
		}
	}
}

func TestBaseline(t *testing.T) {
	n := newNode(t, unitStates{
		"b.service": {State: probe.Failed}, "a.mount": {State: probe.Failed}, "crio-1f.scope": {State: probe.Failed},
		"loop.service":    {State: probe.Active, Crashes: 9, Age: time.Minute},
		"settled.service": {State: probe.Active, Crashes: 9, Age: time.Hour, AtBoot: true, LongRunning: true},
		"x.service":       {AtBoot: true, After: []string{"y.service"}}, "y.service": {AtBoot: true, After: []string{"x.service"}},
	})
	n.write("/etc/a", "one\ntwo\nthree", 0o644)
	want := probe.Report{
		Fingerprints: []v1alpha1.Fingerprint{{SHA256: sum("one\ntwo\nthree"), Lines: 2}, {Absent: true}},
		Baseline: v1alpha1.NodeBaseline{
			FailedUnits: []string{"a.mount", "b.service", "loop.service"}, RunningServices: []string{"settled.service"}, OrderingCycles: []string{"x.service", "y.service"},
		},
		Crashes: v1alpha1.Crashes{BootID: "boot-1", Units: map[string]int32{"loop.service": 9, "settled.service": 9}},
	}
	if diff := cmp.Diff(want, run(t, n.Host, probe.Request{Fingerprint: []string{"/etc/a", "/etc/b"}})); diff != "" {
		t.Error(diff)
	}
}

func TestDrift(t *testing.T) {
	const config = `{"spec": {"kernelArguments": ["nosmt hugepages=16"], "config": {"ignition": {"version": "3.4.0"},
		"storage": {"files": [{"path": "/etc/a", "contents": {"source": "data:,a"}}, {"path": "/etc/kubernetes/kubelet-ca.crt", "contents": {"source": "data:,old"}}]},
		"systemd": {"units": [{"name": "masked.service", "mask": true}, {"name": "a.service", "enabled": true, "contents": "a"}]}}}}`
	for _, test := range []struct {
		contents, arguments string
		err                 error
		want                string
	}{
		{"a", "rw hugepages=16 nosmt\n", nil, ""},
		{"by hand", "rw nosmt hugepages=16", nil, "/etc/a has other contents than the config gives it"},
		{"a", "rw nosmt", nil, "the kernel argument hugepages=16 is missing"},
		{"a", "", fs.ErrNotExist, ""},
		{"a", "disabled", fs.ErrNotExist, "the unit a.service is disabled"},
	} {
		n := newNode(t, nil)
		n.Run = func(context.Context, string, ...string) (string, error) { return test.arguments, test.err }
		n.write(mco.CurrentConfigFile, config, 0o644)
		n.write("/etc/a", test.contents, 0o644)
		n.write(mco.UnitDir+"a.service", "a", 0o644)
		if got := run(t, n.Host, probe.Request{}).Drift; got != test.want {
			t.Errorf("%+v: got %q", test, got)
		}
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
		"mount: {path: /}": "Inconclusive",
		"kernelArgument: {name: nosmt, absent: true}": "Inconclusive",
		"module: {name: wdat_wdt, absent: true}":      "Inconclusive",
	})
	if _, err := probe.Run(t.Context(), probe.NewHost(host.New(t.TempDir())), probe.Request{}); err == nil || !strings.Contains(err.Error(), "asking systemd") {
		t.Errorf("a node without systemd gave %v", err)
	}
}

func TestTheLargestReportKeepsEachVerdict(t *testing.T) {
	n := newNode(t, nil)
	request := probe.Request{Expect: &probe.Expectation{}}
	for i := range 2000 {
		path := fmt.Sprintf("/etc/%s/%d", strings.Repeat("<é>", 50), i)
		request.Expect.Change.Files = append(request.Expect.Change.Files, written(path, "secret", 0o644))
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
		units[fmt.Sprintf("backup@%d.service", i)] = probe.Unit{State: probe.Failed}
	}
	if _, err := probe.Run(t.Context(), newNode(t, units).Host, probe.Request{}); err == nil || !strings.Contains(err.Error(), "300 units have failed already") {
		t.Errorf("got %v", err)
	}
}
