// Package probe inspects a node from a pod on that node, before and after a change. The probe only reads. Its report never
// holds a file's contents, and holds only the hashes that the request asks for.
package probe

import (
	"context"
	"fmt"
	"os"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/node/host"
)

// Host is a node as the probe sees it.
type Host struct {
	host.Host
	// Units returns each unit that the node's systemd has loaded.
	Units func(context.Context) (map[string]Unit, error)
	// Label returns the SELinux context of a path below Root, which is empty if it has none.
	Label func(path string) (string, error)
}

// NewHost returns a node whose real systemd and labels the probe reads.
func NewHost(node host.Host) Host {
	h := Host{Host: node, Label: host.Label}
	h.Units = h.askSystemd
	return h
}

// Run answers a Request with an encoded Report.
func Run(ctx context.Context, h Host, request Request) ([]byte, error) {
	units, err := h.Units(ctx)
	if err != nil {
		return nil, fmt.Errorf("asking systemd: %w", err)
	}
	bootID, err := h.BootID()
	if err != nil {
		return nil, err
	}
	expect := request.Expect
	if expect != nil {
		units = expect.withRepeatsAsCrashes(units)
	}
	report := Report{Fingerprints: h.fingerprints(request), Crashes: crashesOf(units, bootID)}
	if expect == nil {
		report.Baseline = baselineOf(units)
		if report.Drift, err = h.drift(ctx, request.Release); err != nil {
			return nil, fmt.Errorf("comparing the disk with its config: %w", err)
		}
		return report.encode()
	}
	report.Findings = []Finding{h.checkFiles(expect.Change.Files), h.checkUnits(units, expect, bootID)}
	for _, check := range expect.Checks {
		report.Findings = append(report.Findings, h.check(check, expect, units))
	}
	return report.encode()
}

// passed returns a passing Finding without a message, to save room in the report.
func passed() Finding { return Finding{Verdict: v1alpha1.Pass} }

func (h Host) check(check v1alpha1.Check, expect *Expectation, units map[string]Unit) Finding {
	switch {
	case check.Mount != nil:
		return h.checkMount(*check.Mount)
	case check.SELinux != nil:
		return h.checkLabel(*check.SELinux)
	case check.Unit != nil:
		return expect.checkUnit(units, *check.Unit)
	case check.Sysctl != nil:
		return h.checkSysctl(*check.Sysctl)
	case check.KernelArgument != nil:
		return h.checkKernelArgument(*check.KernelArgument)
	case check.Module != nil:
		return h.checkModule(*check.Module)
	}
	return Inconclusive("the probe does not know this kind of check")
}

func (h Host) stat(path string) (resolved string, info os.FileInfo, err error) {
	if resolved, err = h.Resolve(path); err == nil {
		info, err = os.Stat(resolved)
	}
	return resolved, info, err
}
