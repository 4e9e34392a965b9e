// Package probe inspects a node from a pod on that node, before and after a change. The probe only reads. Its report never
// holds a file's contents, and holds only the hashes that the request asks for.
package probe

import (
	"context"
	"fmt"
	"io"
	"os"
	"slices"

	securejoin "github.com/cyphar/filepath-securejoin"

	"nodeperch.dev/perch/api/v1alpha1"
)

// Host is a node as the probe sees it.
type Host struct {
	// Root is the folder that holds the node's files, /proc and /sys included.
	Root string
	// Units returns the state of each unit that the node's systemd has loaded.
	Units func(context.Context) (map[string]UnitState, error)
	// Label returns the SELinux context of a path below Root, which is empty if it has none.
	Label func(path string) (string, error)
}

// NewHost returns the node whose filesystems are mounted at root.
func NewHost(root string) Host {
	host := Host{Root: root, Label: selinuxLabel}
	host.Units = host.askSystemd
	return host
}

// Run answers an encoded Request with an encoded Report.
func Run(ctx context.Context, host Host, encoded io.Reader) ([]byte, error) {
	request, err := decodeRequest(encoded)
	if err != nil {
		return nil, err
	}
	units, err := host.Units(ctx)
	if err != nil {
		return nil, fmt.Errorf("asking systemd: %w", err)
	}

	var report Report
	for _, path := range request.Fingerprint {
		fingerprint, mode, _ := host.fingerprint(path) // One that cannot be read stays empty; checkFiles says why.
		// The config may replace a secret of the node's own, which no plan knows to mask.
		if !fingerprint.Absent && mode&0o004 == 0 && !slices.Contains(request.EvenIfPrivate, path) {
			fingerprint = v1alpha1.Fingerprint{}
		}
		report.Fingerprints = append(report.Fingerprints, fingerprint)
	}
	expect := request.Expect
	if expect == nil {
		report.FailedUnits = failedUnits(units)
		return report.encode()
	}
	report.Findings = []Finding{host.checkFiles(expect.Files), checkUnits(units, expect)}
	for _, check := range expect.Checks {
		report.Findings = append(report.Findings, host.check(check, units))
	}
	return report.encode()
}

// passed returns a passing Finding without a message, to save room in the report.
func passed() Finding { return Finding{Verdict: v1alpha1.Pass} }

func (h Host) check(check v1alpha1.Check, units map[string]UnitState) Finding {
	switch {
	case check.Mount != nil:
		return h.checkMount(*check.Mount)
	case check.SELinux != nil:
		return h.checkLabel(*check.SELinux)
	case check.Unit != nil:
		return checkUnit(units, *check.Unit)
	case check.Sysctl != nil:
		return h.checkSysctl(*check.Sysctl)
	case check.KernelArgument != nil:
		return h.checkKernelArgument(*check.KernelArgument)
	case check.Module != nil:
		return h.checkModule(*check.Module)
	}
	return Inconclusive("the probe does not know this kind of check")
}

// resolve follows symbolic links as the node would, where an absolute one starts at Root.
func (h Host) resolve(path string) (string, error) { return securejoin.SecureJoin(h.Root, path) }

func (h Host) stat(path string) (resolved string, info os.FileInfo, err error) {
	if resolved, err = h.resolve(path); err == nil {
		info, err = os.Stat(resolved)
	}
	return resolved, info, err
}

func (h Host) read(path string) (string, error) {
	resolved, err := h.resolve(path)
	if err != nil {
		return "", err
	}
	data, err := os.ReadFile(resolved)
	return string(data), err
}
