package plan

import (
	"fmt"
	"slices"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/render"
	"nodeperch.dev/perch/render/mco"
	"nodeperch.dev/perch/render/release"
)

// finding is a problem, with the releases that have it.
type finding struct {
	render.Problem
	releases []release.Release
}

// findByRelease asks for the problems of the cluster's release, or of each release if the cluster's is unknown.
// A problem that several releases have comes once, with the fix of the newest.
func findByRelease(c *mco.Cluster, find func(release.Release) render.Problems) (findings []finding, asked int) {
	releases := []release.Release{c.Release}
	if !c.Release.Known() {
		releases = release.All()
	}
	for _, r := range releases {
		for _, problem := range find(r) {
			i := slices.IndexFunc(findings, func(f finding) bool {
				return f.Object == problem.Object && f.Field == problem.Field && f.Cause == problem.Cause
			})
			if i < 0 {
				i, findings = len(findings), append(findings, finding{})
			}
			findings[i] = finding{problem, append(findings[i].releases, r)}
		}
	}
	return findings, len(releases)
}

// refuseByRelease refuses what is certain to fail on the cluster's release. It warns of what fails on only some of
// the releases that the cluster may run, and of what a release newer than Perch may well accept.
func (p *builder) refuseByRelease(find func(release.Release) render.Problems) {
	findings, asked := findByRelease(p.cluster, find)
	for _, f := range findings {
		switch {
		case len(f.releases) < asked:
			p.warnOfReleases(f)
		case release.Newest().Before(p.cluster.Release):
			f.Cause += fmt.Sprintf(" (by the rules of OpenShift %s, the newest that this Perch knows)", release.Newest())
			p.warn(f.Problem)
		default:
			p.problems = append(p.problems, f.Problem)
		}
	}
}

// warnByRelease is refuseByRelease for problems that are only worth a warning.
func (p *builder) warnByRelease(find func(release.Release) render.Problems) {
	findings, asked := findByRelease(p.cluster, find)
	for _, f := range findings {
		if len(f.releases) < asked {
			p.warnOfReleases(f)
		} else {
			p.warn(f.Problem)
		}
	}
}

func (p *builder) warnOfReleases(f finding) {
	f.Cause = fmt.Sprintf("on OpenShift %s: %s (--openshift names your release)", release.Describe(f.releases), f.Cause)
	p.warn(f.Problem)
}

// noteOlderDisruption warns where the plan spares a reboot, and the default policies of some releases would not.
func (p *builder) noteOlderDisruption(pool string, planned mco.Change, before, after *poolRender) {
	if p.cluster.Release.Known() || planned.Empty || planned.Disruption == v1alpha1.DisruptionReboot {
		return
	}
	p.warnByRelease(func(r release.Release) render.Problems {
		if change, _ := mco.DisruptUnchecked(before.NodeConfig, after.NodeConfig, p.cluster.PolicyOf(r)); change.Disruption == v1alpha1.DisruptionReboot {
			return render.Problems{{Cause: change.Cause + " reboots the nodes of pool " + pool}}
		}
		return nil
	})
}

// checkInheritedCompression refuses a plain file that overrides a compressed one, where the merge keeps the word gzip.
func (p *builder) checkInheritedCompression(after *poolRender) {
	var problems render.Problems
	for _, path := range p.after.merger.InheritingFiles(after.sources) {
		problem := p.after.blameFile(after, path)
		problem.Cause = path + " inherits the compression of the file that it overrides, so the MCO would fail to write it"
		problem.Fix = `add compression: "" to its contents`
		problems = append(problems, problem)
	}
	p.refuseByRelease(func(r release.Release) render.Problems {
		if r.Has(release.InheritsCompression) {
			return problems
		}
		return nil
	})
}
