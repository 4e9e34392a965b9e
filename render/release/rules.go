package release

import (
	"slices"

	"github.com/coreos/go-semver/semver"
)

// span is the releases of OpenShift 4 in which something holds, by their minor versions. Both ends count.
type span struct{ first, last int }

// The minor versions whose source the table was read from.
const (
	oldest = 16
	newest = 22
)

// Rule is something that only some releases do.
type Rule string

// The rules. The table in Has says where each holds.
const (
	// ReadsIgnition35 means that the MCO reads and writes Ignition 3.5. Earlier releases stop at 3.4.
	ReadsIgnition35 Rule = "ReadsIgnition35"
	// InheritsCompression means that a file which states no compression keeps that of the file which it overrides.
	InheritsCompression Rule = "InheritsCompression"
	// PlatformSetsImage means that the platform's own configs name an OS image, which overrides that of earlier configs.
	PlatformSetsImage Rule = "PlatformSetsImage"
	// RefusesSwap means that a KubeletConfig may set neither failSwapOn nor memorySwap.swapBehavior.
	RefusesSwap Rule = "RefusesSwap"
	// ComparesReservedCgroup means that a KubeletConfig's systemReservedCgroup must equal its systemCgroups.
	ComparesReservedCgroup Rule = "ComparesReservedCgroup"
	// MergesEvictionDefaults means that the kubelet knows mergeDefaultEvictionSettings.
	MergesEvictionDefaults Rule = "MergesEvictionDefaults"
	// AdmitsPoolSelectors means that an admission policy requires a pool's selector to name the role worker.
	AdmitsPoolSelectors Rule = "AdmitsPoolSelectors"
	// RevertsPoolSelectors means that the operator puts back the selectors of the built-in pools.
	RevertsPoolSelectors Rule = "RevertsPoolSelectors"
	// HasImageStreams means that a pool can have spec.osImageStream.
	HasImageStreams Rule = "HasImageStreams"
	// HasAdditionalStores means that a ContainerRuntimeConfig can add layer, image and artifact stores.
	HasAdditionalStores Rule = "HasAdditionalStores"
	// HasDisruptionPolicies means that the daemon follows a cluster's own nodeDisruptionPolicy.
	HasDisruptionPolicies Rule = "HasDisruptionPolicies"
	// ReloadsForCRIOPolicies means that a file in /etc/crio/policies costs a reload and no reboot.
	ReloadsForCRIOPolicies Rule = "ReloadsForCRIOPolicies"
	// RestartsForCredentials means that the kubelet's credential providers and the internal release registry cost a restart and no reboot.
	RestartsForCredentials Rule = "RestartsForCredentials"
	// ValidatesEnablement means that the daemon refuses a disk on which a unit is enabled or disabled against its config.
	ValidatesEnablement Rule = "ValidatesEnablement"
	// CordonsEveryDrain means that the MCO cordons a node for a drain even if an earlier drain of that node was called back.
	CordonsEveryDrain Rule = "CordonsEveryDrain"
	// ReusesImages means that a layered pool keeps its OS image through a change that touches neither the OS nor kernel arguments.
	ReusesImages Rule = "ReusesImages"
	// RefusesRecursiveReadOnlyRoot means that CRI-O creates no container that mounts the host's / recursively read-only.
	RefusesRecursiveReadOnlyRoot Rule = "RefusesRecursiveReadOnlyRoot"
)

// Has reports whether a rule holds in the release. An unknown or later release is taken for the newest.
func (r Release) Has(rule Rule) bool {
	var holds span
	switch rule {
	case InheritsCompression:
		holds = span{oldest, 19}
	case PlatformSetsImage:
		holds = span{oldest, 20}
	case RevertsPoolSelectors:
		holds = span{oldest, 21}
	case HasDisruptionPolicies:
		holds = span{17, newest}
	case AdmitsPoolSelectors, ReloadsForCRIOPolicies, CordonsEveryDrain, ValidatesEnablement, RefusesRecursiveReadOnlyRoot:
		holds = span{18, newest}
	case ReadsIgnition35:
		holds = span{19, newest}
	case MergesEvictionDefaults, ReusesImages:
		holds = span{20, newest}
	case RefusesSwap, HasImageStreams:
		holds = span{21, newest}
	case ComparesReservedCgroup, HasAdditionalStores, RestartsForCredentials:
		holds = span{22, newest}
	}
	return r.within(holds)
}

// Extensions returns the extensions that the release's nodes can install, by name.
func (r Release) Extensions() []string {
	extensions := []string{"ipsec", "kerberos", "kernel-devel", "sandboxed-containers", "usbguard"}
	for name, holds := range map[string]span{"wasm": {oldest, 21}, "sysstat": {18, newest}, "two-node-ha": {19, newest}} {
		if r.within(holds) {
			extensions = append(extensions, name)
		}
	}
	slices.Sort(extensions)
	return extensions
}

// Ignition returns the highest version of Ignition that the release reads, which is the one that it writes.
func (r Release) Ignition() semver.Version {
	if r.Has(ReadsIgnition35) {
		return semver.Version{Major: 3, Minor: 5}
	}
	return semver.Version{Major: 3, Minor: 4}
}

func (r Release) within(s span) bool {
	minor := max(r.Minor, oldest)
	if !r.Known() || Newest().Before(r) {
		minor = newest
	}
	return s.first <= minor && minor <= s.last
}

// Oldest returns the first release that Perch supports.
func Oldest() Release { return Release{4, oldest} }

// Newest returns the last release whose rules Perch knows.
func Newest() Release { return Release{4, newest} }

// All returns each release whose rules Perch knows, in order.
func All() []Release {
	var all []Release
	for minor := oldest; minor <= newest; minor++ {
		all = append(all, Release{4, minor})
	}
	return all
}
