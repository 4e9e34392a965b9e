package render

import (
	"cmp"
	"slices"
	"sync"

	// Unlike the standard library, this leaves empty structs out. The MCO writes its configs with it.
	sparsejson "github.com/clarketm/json"
	ign "github.com/coreos/ignition/v2/config/v3_5/types"
	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"

	"nodeperch.dev/perch/api/mco"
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

// Merger remembers each Ignition config that it has parsed, which is most of the work of merging and comparing.
// It forgets nothing, so it suits one job and not a long-lived process. The zero value is ready, also for concurrent use.
type Merger struct {
	mutex  sync.Mutex
	parsed map[string]func() (ign.Config, error)
	// onPlatform merges as on a cluster, where the platform's config comes first. The MCO treats the first one differently.
	onPlatform bool
}

// Parse is ParseIgnition. Callers share the result, and must not change it.
func (m *Merger) Parse(raw []byte) (ign.Config, error) {
	m.mutex.Lock()
	parse, known := m.parsed[string(raw)]
	if !known {
		if m.parsed == nil {
			m.parsed = map[string]func() (ign.Config, error){}
		}
		parse = sync.OnceValues(func() (ign.Config, error) { return ParseIgnition(raw) })
		m.parsed[string(raw)] = parse
	}
	m.mutex.Unlock()
	return parse()
}

// Merge is the function of that name.
func (m *Merger) Merge(configs []*mcfgv1.MachineConfig, options MergeOptions) (mcfgv1.MachineConfigSpec, error) {
	merged := m.merge(configs, options)
	if problems := append(m.validateAll(configs), checkKernel(merged, configs)...); len(problems) > 0 {
		return mcfgv1.MachineConfigSpec{}, problems
	}
	return merged.encode()
}

// nodeConfig is all that a node is told: a rendered spec, with its Ignition config parsed.
type nodeConfig struct {
	mcfgv1.MachineConfigSpec
	ignition ign.Config
}

// encode returns the config as a rendered spec.
func (c nodeConfig) encode() (mcfgv1.MachineConfigSpec, error) {
	var err error
	c.Config.Raw, err = sparsejson.Marshal(c.ignition)
	return c.MachineConfigSpec, err
}

// decode parses a spec's Ignition config.
func (m *Merger) decode(spec mcfgv1.MachineConfigSpec) (nodeConfig, error) {
	ignition, err := m.Parse(spec.Config.Raw)
	spec.Config.Raw = nil
	spec.KernelType = cmp.Or(spec.KernelType, defaultKernel)
	return nodeConfig{spec, ignition}, err
}

// merge validates nothing, so that it also serves for configs that a newer MCO has accepted. A config that does not parse adds no files.
func (m *Merger) merge(configs []*mcfgv1.MachineConfig, options MergeOptions) nodeConfig {
	merged := nodeConfig{MachineConfigSpec: mcfgv1.MachineConfigSpec{
		OSImageURL:                     options.OSImage,
		BaseOSExtensionsContainerImage: options.ExtensionsImage,
		KernelType:                     defaultKernel,
		KernelArguments:                []string{},
		Extensions:                     []string{},
	}}
	layers := layers{inheritCompression: options.Release.Has(release.InheritsCompression)}
	if m.onPlatform {
		layers.add(ign.Config{})
	}
	for i, config := range InMergeOrder(configs) {
		if ignition, _ := m.Parse(config.Spec.Config.Raw); i == 0 || len(config.Spec.Config.Raw) > 0 {
			layers.add(ignition)
		}
		merged.addFields(config, options.Release)
	}
	merged.ignition = layers.flatten()
	merged.ignition.Ignition.Version = options.Release.Ignition().String()
	return merged
}

func (c *nodeConfig) addFields(config *mcfgv1.MachineConfig, r release.Release) {
	c.FIPS = c.FIPS || config.Spec.FIPS
	c.KernelArguments = append(c.KernelArguments, config.Spec.KernelArguments...)
	c.Extensions = append(c.Extensions, config.Spec.Extensions...)
	if hasOwnKernel(config) {
		c.KernelType = config.Spec.KernelType
	}
	if setsImage(config, r) {
		c.OSImageURL = config.Spec.OSImageURL
	}
	if !isGenerated(config) {
		c.BaseOSExtensionsContainerImage = cmp.Or(config.Spec.BaseOSExtensionsContainerImage, c.BaseOSExtensionsContainerImage)
	}
}

func hasOwnKernel(config *mcfgv1.MachineConfig) bool {
	return cmp.Or(config.Spec.KernelType, defaultKernel) != defaultKernel
}

// setsImage reports whether a config overrides the pool's default OS image. Where the platform's own configs
// name an image, they name the default, and so take back the image of any config that merges before them.
func setsImage(config *mcfgv1.MachineConfig, r release.Release) bool {
	return config.Spec.OSImageURL != "" && !isGenerated(config) && (!r.Has(release.PlatformSetsImage) || !precedesPlatform(config))
}

// isGenerated reports whether one of the MCO's controllers wrote the config.
func isGenerated(config *mcfgv1.MachineConfig) bool {
	return config.Annotations[mco.GeneratedByAnnotation] != ""
}

// InMergeOrder returns the configs as the MCO merges them: those of role worker by name, then the others by name.
func InMergeOrder(configs []*mcfgv1.MachineConfig) []*mcfgv1.MachineConfig {
	var workers, others []*mcfgv1.MachineConfig
	for _, config := range configs {
		if config.Labels[mco.RoleLabel] == mco.Worker {
			workers = append(workers, config)
		} else {
			others = append(others, config)
		}
	}
	slices.SortStableFunc(workers, ByName)
	slices.SortStableFunc(others, ByName)
	return append(workers, others...)
}

// precedesPlatform reports whether a config merges before the last of the platform's templates.
func precedesPlatform(config *mcfgv1.MachineConfig) bool {
	role := config.Labels[mco.RoleLabel]
	return mco.IsBuiltIn(role) && !isGenerated(config) && config.Name < "01-"+role+"-kubelet"
}
