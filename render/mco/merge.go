package mco

import (
	"cmp"
	"slices"
	"sync"

	// Unlike the standard library, this leaves empty structs out. The MCO writes its configs with it.
	sparsejson "github.com/clarketm/json"
	ign "github.com/coreos/ignition/v2/config/v3_5/types"
	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/render"
	"nodeperch.dev/perch/render/release"
)

// MergeOptions are what a merge depends on beside the sources.
type MergeOptions struct {
	Release release.Release
	// OSImage and ExtensionsImage are what a pool runs unless a MachineConfig names others.
	OSImage, ExtensionsImage string
}

// Merge returns the spec that the MCO renders from a pool's sources. The error is Problems.
func Merge(configs []*mcfgv1.MachineConfig, options MergeOptions) (mcfgv1.MachineConfigSpec, error) {
	return new(Merger).Merge(configs, options)
}

// Merger caches each Ignition config that it has parsed, because parsing is most of the work of merging and comparing. It
// never evicts an entry, so a long-lived process must replace it now and then. The zero value is ready to use, also
// concurrently.
type Merger struct {
	mutex  sync.Mutex
	parsed map[string]func() (ign.Config, error)
	// OnPlatform merges as on a cluster, where the platform's config comes first. The MCO treats the first one differently.
	OnPlatform bool
}

// Parse is render.ParseIgnition with a cache. Callers share the result, and must not change it.
func (m *Merger) Parse(raw []byte) (ign.Config, error) {
	m.mutex.Lock()
	parse, known := m.parsed[string(raw)]
	if !known {
		if m.parsed == nil {
			m.parsed = map[string]func() (ign.Config, error){}
		}
		parse = sync.OnceValues(func() (ign.Config, error) { return render.ParseIgnition(raw) })
		m.parsed[string(raw)] = parse
	}
	m.mutex.Unlock()
	return parse()
}

// Merge is the package's Merge function, with the Merger's cache.
func (m *Merger) Merge(configs []*mcfgv1.MachineConfig, options MergeOptions) (mcfgv1.MachineConfigSpec, error) {
	merged := m.MergeUnchecked(configs, options)
	if problems := append(m.ValidateAll(configs), CheckKernel(merged, configs)...); len(problems) > 0 {
		return mcfgv1.MachineConfigSpec{}, problems
	}
	return merged.Encode()
}

// NodeConfig is a rendered spec with its Ignition config parsed.
type NodeConfig struct {
	mcfgv1.MachineConfigSpec
	Ignition ign.Config
}

// Encode returns the config as a rendered spec.
func (c NodeConfig) Encode() (mcfgv1.MachineConfigSpec, error) {
	var err error
	c.Config.Raw, err = sparsejson.Marshal(c.Ignition)
	return c.MachineConfigSpec, err
}

// Decode parses a spec's Ignition config.
func (m *Merger) Decode(spec mcfgv1.MachineConfigSpec) (NodeConfig, error) {
	ignition, err := m.Parse(spec.Config.Raw)
	spec.Config.Raw = nil
	spec.KernelType = cmp.Or(spec.KernelType, render.DefaultKernel)
	return NodeConfig{spec, ignition}, err
}

// MergeUnchecked validates nothing, so that it also serves for configs that a newer MCO has accepted. A config that does not parse adds no files.
func (m *Merger) MergeUnchecked(configs []*mcfgv1.MachineConfig, options MergeOptions) NodeConfig {
	merged := NodeConfig{MachineConfigSpec: mcfgv1.MachineConfigSpec{
		OSImageURL:                     options.OSImage,
		BaseOSExtensionsContainerImage: options.ExtensionsImage,
		KernelType:                     render.DefaultKernel,
		KernelArguments:                []string{},
		Extensions:                     []string{},
	}}
	layers := ignitionMerger{inheritCompression: options.Release.Has(release.InheritsCompression)}
	if m.OnPlatform {
		layers.add(ign.Config{})
	}
	for i, config := range InMergeOrder(configs) {
		if ignition, _ := m.Parse(config.Spec.Config.Raw); i == 0 || len(config.Spec.Config.Raw) > 0 {
			layers.add(ignition)
		}
		merged.addFields(config, options.Release)
	}
	merged.Ignition = layers.flatten()
	merged.Ignition.Ignition.Version = options.Release.Ignition().String()
	return merged
}

func (c *NodeConfig) addFields(config *mcfgv1.MachineConfig, r release.Release) {
	c.FIPS = c.FIPS || config.Spec.FIPS
	c.KernelArguments = append(c.KernelArguments, config.Spec.KernelArguments...)
	c.Extensions = append(c.Extensions, config.Spec.Extensions...)
	if hasOwnKernel(config) {
		c.KernelType = config.Spec.KernelType
	}
	if SetsImage(config, r) {
		c.OSImageURL = config.Spec.OSImageURL
	}
	if !IsGenerated(config) {
		c.BaseOSExtensionsContainerImage = cmp.Or(config.Spec.BaseOSExtensionsContainerImage, c.BaseOSExtensionsContainerImage)
	}
}

func hasOwnKernel(config *mcfgv1.MachineConfig) bool {
	return cmp.Or(config.Spec.KernelType, render.DefaultKernel) != render.DefaultKernel
}

// SetsImage reports whether a config overrides the pool's default OS image. Where the platform's own configs
// name an image, they name the default, and so take back the image of any config that merges before them.
func SetsImage(config *mcfgv1.MachineConfig, r release.Release) bool {
	return config.Spec.OSImageURL != "" && !IsGenerated(config) && (!r.Has(release.PlatformSetsImage) || !PrecedesPlatform(config))
}

// IsGenerated reports whether one of the MCO's controllers wrote the config.
func IsGenerated(config *mcfgv1.MachineConfig) bool {
	return config.Annotations[machineconfig.GeneratedByAnnotation] != ""
}

// InMergeOrder returns the configs as the MCO merges them: those of role worker by name, then the others by name.
func InMergeOrder(configs []*mcfgv1.MachineConfig) []*mcfgv1.MachineConfig {
	var workers, others []*mcfgv1.MachineConfig
	for _, config := range configs {
		if config.Labels[machineconfig.RoleLabel] == machineconfig.Worker {
			workers = append(workers, config)
		} else {
			others = append(others, config)
		}
	}
	slices.SortStableFunc(workers, render.ByName)
	slices.SortStableFunc(others, render.ByName)
	return append(workers, others...)
}

// PrecedesPlatform reports whether a config merges before the last of the platform's templates.
func PrecedesPlatform(config *mcfgv1.MachineConfig) bool {
	role := config.Labels[machineconfig.RoleLabel]
	return machineconfig.IsBuiltIn(role) && !IsGenerated(config) && config.Name < "01-"+role+"-kubelet"
}
