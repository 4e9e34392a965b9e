package mco

import (
	"maps"
	"slices"

	ign "github.com/coreos/ignition/v2/config/v3_5/types"
	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	"k8s.io/utils/ptr"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/render"
	"nodeperch.dev/perch/render/release"
)

const imageOverriddenAnnotation = "machineconfiguration.openshift.io/os-image-url-overridden"

// IsRenderOf reports whether a rendered config is the MCO's merge of exactly these sources, which tells a fresh render from
// a stale or half-applied one. It does not validate the sources, and fails only for a config that cannot be read.
func (m *Merger) IsRenderOf(rendered *mcfgv1.MachineConfig, sources []*mcfgv1.MachineConfig) (bool, error) {
	for _, source := range sources {
		if _, err := m.Parse(source.Spec.Config.Raw); err != nil {
			_, problems := m.Validate(source)
			return false, problems
		}
	}
	have, err := m.Decode(rendered.Spec)
	if err != nil {
		return false, err
	}
	made, _ := release.Parse(rendered.Annotations[machineconfig.ReleaseAnnotation]) // Without a version, the newest rules hold.
	want := m.MergeUnchecked(sources, MergeOptions{Release: made, ExtensionsImage: have.BaseOSExtensionsContainerImage})
	// The default image is not among the sources, but the MCO marks a config that departs from it.
	if want.OSImageURL == "" && rendered.Annotations[imageOverriddenAnnotation] != "true" {
		want.OSImageURL = have.OSImageURL
	}
	if bootField(have, want) != "" || have.FIPS != want.FIPS || have.BaseOSExtensionsContainerImage != want.BaseOSExtensionsContainerImage {
		return false, nil
	}
	// The fix for inherited compression may be backported, so either way of merging counts on any release.
	other := release.Oldest()
	if made.Has(release.InheritsCompression) {
		other = release.Newest()
	}
	actual := entriesFingerprint(have.Ignition)
	return actual == entriesFingerprint(want.Ignition) || actual == entriesFingerprint(m.MergeUnchecked(sources, MergeOptions{Release: other}).Ignition), nil
}

// InheritingFiles returns the paths of the files that override a compressed one with plain contents, and state no compression.
func (m *Merger) InheritingFiles(sources []*mcfgv1.MachineConfig) []string {
	compressed, inheriting := map[string]bool{}, map[string]bool{}
	for _, source := range InMergeOrder(sources) {
		ignition, _ := m.Parse(source.Spec.Config.Raw)
		for _, file := range ignition.Storage.Files {
			if compression := file.Contents.Compression; compression != nil {
				compressed[file.Path] = *compression != ""
				delete(inheriting, file.Path)
			} else if compressed[file.Path] && file.Contents.Source != nil {
				_, err := render.Contents(ign.Resource{Source: file.Contents.Source, Compression: new("gzip")})
				inheriting[file.Path] = err != nil
			}
		}
	}
	maps.DeleteFunc(inheriting, func(_ string, unreadable bool) bool { return !unreadable })
	return slices.Sorted(maps.Keys(inheriting))
}

// entriesFingerprint depends on encodings and order, as the MCO's hash does. It ignores the Ignition version and the
// spelling of an unset compression, which differ between releases.
func entriesFingerprint(config ign.Config) string {
	config.Ignition.Version = ""
	config.Storage.Files = slices.Clone(config.Storage.Files)
	for i := range config.Storage.Files {
		contents := &config.Storage.Files[i].Contents
		contents.Compression = new(ptr.Deref(contents.Compression, ""))
	}
	return render.Fingerprint(config)
}
