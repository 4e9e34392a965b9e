package guard

import (
	"fmt"
	"hash/crc32"
	"maps"
	"slices"
	"strings"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/render"
	"nodeperch.dev/perch/render/mco"
)

const (
	added, changed, removed = "added", "changed", "removed"

	// These limits keep the status small. All pools share the bytes for versions, and the changes of a pool that would exceed its
	// part are rolled out without their names.
	maxVersionBytes, maxChangedSources = 256 << 10, 20
)

// foreignSources returns the MachineConfigs of a pool that no Rollout has written, directly or through a generator.
func (m *Manager) foreignSources(pool *mcfgv1.MachineConfigPool) []*mcfgv1.MachineConfig {
	return slices.DeleteFunc(mco.Sources(pool, m.Cluster.Live.MachineConfigs), func(source *mcfgv1.MachineConfig) bool {
		origin := m.originOf(source)
		return render.Owns(origin.GetLabels()[v1alpha1.OwnerLabel], origin)
	})
}

// originOf returns the object that a person or a tool has written: a config's generator, or else the config itself.
func (m *Manager) originOf(source *mcfgv1.MachineConfig) render.Object {
	if generator := m.Live[mco.Origin(source)]; generator != nil {
		return generator
	}
	return source
}

// versionOf changes with an object's spec, and when the object is created anew. It is far cheaper than a hash of the contents.
func versionOf(source metav1.Object) string {
	return fmt.Sprintf("%04x.%d", uint16(crc32.ChecksumIEEE([]byte(source.GetUID()))), source.GetGeneration())
}

// noteVersions records what a pool's nodes are kept on, so that a later change can be traced to its sources.
func (m *Manager) noteVersions(guard *v1alpha1.GuardedPool, pool *mcfgv1.MachineConfigPool) {
	guard.Versions = m.versionsOf(m.foreignSources(pool))
	// The MCO starts its build a moment after an edit, and until then the edited MachineOSConfig still has the earlier image.
	if osConfig := m.Cluster.OSConfigOf(pool.Name); osConfig != nil && guard.OSConfigVersion == "" {
		guard.OSConfigVersion = versionOf(osConfig)
	}
}

func (m *Manager) versionsOf(sources []*mcfgv1.MachineConfig) string {
	pairs := make([]string, len(sources))
	for i, source := range sources {
		pairs[i] = source.Name + "=" + versionOf(source)
	}
	slices.Sort(pairs)
	if versions := strings.Join(pairs, " "); len(versions) <= maxVersionBytes/len(m.Status.Guarded) {
		return versions
	}
	return ""
}

// changedSources compares a pool's sources with their earlier versions, and reports whether a changed one is marked as one-way.
func (m *Manager) changedSources(versions string, sources []*mcfgv1.MachineConfig) (all []v1alpha1.ChangedSource, oneWay bool) {
	if versions == "" {
		return nil, false
	}
	earlier := map[string]string{}
	for pair := range strings.FieldsSeq(versions) {
		name, version, _ := strings.Cut(pair, "=")
		earlier[name] = version
	}
	for _, source := range sources {
		action := changed
		switch earlier[source.Name] {
		case versionOf(source):
			continue
		case "":
			action = added
		}
		origin := m.originOf(source)
		all = append(all, v1alpha1.ChangedSource{Object: render.KeyOf(origin).String(), Action: action, Manager: managerOf(origin)})
		oneWay = oneWay || render.IsIrreversible(origin)
	}
	for _, name := range slices.Sorted(maps.Keys(earlier)) {
		if key := (render.Key{Kind: render.MachineConfigKind, Name: name}); m.Live[key] == nil {
			all = append(all, v1alpha1.ChangedSource{Object: key.String(), Action: removed})
		}
	}
	return all[:min(len(all), maxChangedSources)], oneWay
}

// managerOf says who is behind an object, as exactly as the object tells.
func managerOf(object render.Object) string {
	owner := metav1.GetControllerOf(object)
	if config, isConfig := object.(*mcfgv1.MachineConfig); isConfig && mco.IsGenerated(config) {
		return "the MCO, from the cluster's settings"
	}
	if owner != nil {
		return owner.Kind + " " + owner.Name
	}
	if manager := render.Manager(object, ""); manager != "" {
		return fmt.Sprintf("%.200s", manager)
	}
	return writerOf(object)
}

// writerOf names the Helm release of an object, or else the client that last wrote to it. The MCO's own writes say nothing.
func writerOf(object metav1.Object) string {
	if release := object.GetAnnotations()["meta.helm.sh/release-name"]; release != "" {
		return fmt.Sprintf("Helm release %.100s", release)
	}
	for _, entry := range slices.Backward(object.GetManagedFields()) {
		switch name := entry.Manager; {
		case name == "config-policy-controller":
			return "an ACM policy"
		case !strings.HasPrefix(name, "machine-config-") && !strings.HasPrefix(name, "machine-os-"):
			return name
		}
	}
	return ""
}
