package mco

import (
	"bytes"
	"cmp"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"

	ign "github.com/coreos/ignition/v2/config/v3_5/types"
	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/json"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/render"
)

// Resolve returns the set as it is to be written to this cluster:
//   - a file whose bytes are live already keeps its live encoding, because the daemon would reboot for another;
//   - kubelet settings that are live already keep the live keys that the MCO ignores, so there is nothing to write;
//   - each KubeletConfig and ContainerRuntimeConfig has its suffix, so the names of its generated configs are known;
//   - a built-in pool keeps what the set leaves out.
func (c *Cluster) Resolve(s render.Set) render.Set {
	live := c.Live.Index()
	files := sync.OnceValue(c.liveFiles)
	resolved := s.Map(func(object render.Object) render.Object {
		switch o := object.(type) {
		case *mcfgv1.MachineConfigPool:
			return c.completed(o)
		case *mcfgv1.KubeletConfig:
			return keepIgnoredKeys(o, render.Named(c.Live.KubeletConfigs, o.Name))
		case *mcfgv1.MachineConfig:
			current, _ := live[render.KeyOf(o)].(*mcfgv1.MachineConfig)
			if raw := keepEncodings(o, current, files); !bytes.Equal(raw, o.Spec.Config.Raw) {
				o = o.DeepCopy()
				o.Spec.Config.Raw = raw
			}
			return o
		}
		return object
	})
	pools := Overlay(render.Set{Pools: c.Live.Pools}, resolved.Index(), resolved).Pools
	suffixes := c.suffixes(s.Generators(), live, pools)
	return resolved.Map(func(object render.Object) render.Object {
		if suffix, isGenerator := suffixes[render.KeyOf(object)]; isGenerator {
			return withSuffix(object, suffix)
		}
		return object
	})
}

func (c *Cluster) completed(pool *mcfgv1.MachineConfigPool) *mcfgv1.MachineConfigPool {
	if live := render.Named(c.Live.Pools, pool.Name); live != nil && machineconfig.IsBuiltIn(pool.Name) {
		return CompletePool(pool, live)
	}
	return pool
}

// CompletePool returns a built-in pool with what it leaves out taken from the live one, but for labels that have left Git.
func CompletePool(pool, live *mcfgv1.MachineConfigPool) *mcfgv1.MachineConfigPool {
	pool, live = pool.DeepCopy(), live.DeepCopy()
	if labels := foreignLabels(live); live.Labels != nil {
		maps.Copy(labels, pool.Labels)
		pool.Labels = labels
	}
	spec := &pool.Spec
	spec.MachineConfigSelector = cmp.Or(spec.MachineConfigSelector, live.Spec.MachineConfigSelector)
	spec.NodeSelector = cmp.Or(spec.NodeSelector, live.Spec.NodeSelector)
	spec.MaxUnavailable = cmp.Or(spec.MaxUnavailable, live.Spec.MaxUnavailable)
	spec.OSImageStream = cmp.Or(spec.OSImageStream, live.Spec.OSImageStream)
	if spec.PinnedImageSets == nil {
		spec.PinnedImageSets = live.Spec.PinnedImageSets
	}
	return pool
}

// liveFile is one live config's entry for a path.
type liveFile struct {
	config   *mcfgv1.MachineConfig
	contents ign.Resource
}

// liveFiles lists the entries for each path, those that win first.
func (c *Cluster) liveFiles() map[string][]liveFile {
	files := map[string][]liveFile{}
	for _, config := range slices.Backward(InMergeOrder(c.Live.MachineConfigs)) {
		ignition, _ := render.ParseIgnition(config.Spec.Config.Raw) // One that does not parse offers nothing.
		for _, file := range ignition.Storage.Files {
			if !render.InPlayground(config) && file.Contents.Source != nil {
				files[file.Path] = append(files[file.Path], liveFile{config, file.Contents})
			}
		}
	}
	return files
}

// keepEncodings returns the spec.config to write in place of config's.
func keepEncodings(config, current *mcfgv1.MachineConfig, files func() map[string][]liveFile) []byte {
	raw := config.Spec.Config.Raw
	if current != nil && (bytes.Equal(raw, current.Spec.Config.Raw) || render.ConfigFingerprint(raw) == render.ConfigFingerprint(current.Spec.Config.Raw)) {
		return current.Spec.Config.Raw
	}
	if len(files()) == 0 {
		return raw
	}
	ignition, _ := render.ParseIgnition(raw) // Plan refuses one that does not parse.
	kept := map[string]ign.Resource{}
	for _, file := range ignition.Storage.Files {
		if contents, found := liveEncoding(config, file, files()[file.Path]); found && !reflect.DeepEqual(contents, file.Contents) {
			kept[file.Path] = contents
		}
	}
	return reencode(raw, kept)
}

// liveEncoding finds a file's bytes in its own config, else in one of the same role, else in one that a custom role inherits.
func liveEncoding(config *mcfgv1.MachineConfig, file ign.File, candidates []liveFile) (ign.Resource, bool) {
	if len(candidates) == 0 || file.Contents.Source == nil {
		return ign.Resource{}, false
	}
	want, err := render.Contents(file.Contents)
	role := config.Labels[machineconfig.RoleLabel]
	for _, related := range []func(*mcfgv1.MachineConfig) bool{
		func(live *mcfgv1.MachineConfig) bool { return live.Name == config.Name },
		func(live *mcfgv1.MachineConfig) bool { return live.Labels[machineconfig.RoleLabel] == role },
		func(live *mcfgv1.MachineConfig) bool {
			return live.Labels[machineconfig.RoleLabel] == machineconfig.Worker && !machineconfig.IsBuiltIn(role)
		},
	} {
		for _, candidate := range candidates {
			if !related(candidate.config) {
				continue
			}
			if have, liveErr := render.Contents(candidate.contents); cmp.Or(err, liveErr) == nil && bytes.Equal(have, want) {
				return candidate.contents, true
			}
		}
	}
	return ign.Resource{}, false
}

// reencode edits the JSON itself, so that the config keeps its Ignition version.
func reencode(raw []byte, contents map[string]ign.Resource) []byte {
	var config map[string]any
	if len(contents) == 0 || json.Unmarshal(raw, &config) != nil {
		return raw
	}
	list, _, _ := unstructured.NestedFieldNoCopy(config, "storage", "files")
	files, _ := list.([]any)
	for _, item := range files {
		file, _ := item.(map[string]any)
		path, _ := file["path"].(string)
		fields, _ := file["contents"].(map[string]any)
		if kept, found := contents[path]; found && fields != nil {
			fields["source"] = *kept.Source
			delete(fields, "compression")
			if kept.Compression != nil {
				fields["compression"] = *kept.Compression
			}
		}
	}
	edited, err := json.Marshal(config)
	if err != nil {
		return raw
	}
	return edited
}

// AsWritten returns a set as the cluster would have it once Perch has written it. An object keeps the labels
// that others gave it, and those decide which pools a config reaches and which generators reach a pool.
func (c *Cluster) AsWritten(s render.Set) render.Set {
	index := c.Live.Index()
	return s.Map(func(object render.Object) render.Object {
		if pool, isPool := object.(*mcfgv1.MachineConfigPool); isPool && machineconfig.IsBuiltIn(pool.Name) {
			return c.completed(pool)
		}
		if live := index[render.KeyOf(object)]; live != nil {
			return withForeignLabels(object, live)
		}
		return object
	})
}

func withForeignLabels(object, live render.Object) render.Object {
	labels := foreignLabels(live)
	if maps.Copy(labels, object.GetLabels()); len(labels) == len(object.GetLabels()) {
		return object
	}
	labelled := object.DeepCopyObject().(render.Object)
	labelled.SetLabels(labels)
	return labelled
}

// foreignLabels returns the labels of a live object that did not come from Git.
func foreignLabels(live render.Object) map[string]string {
	labels := map[string]string{}
	maps.Copy(labels, live.GetLabels())
	for key := range strings.SplitSeq(live.GetAnnotations()[v1alpha1.LabelsAnnotation], ",") {
		delete(labels, key)
	}
	return labels
}
