package mco

import (
	"slices"

	"github.com/BurntSushi/toml"
	configv1 "github.com/openshift/api/config/v1"
	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/render"
)

// From all of a cluster's mirror sets and its Image, the MCO generates one MachineConfig for each built-in pool.
// Custom pools inherit the workers'.

// RegistriesName returns the name of that config for a built-in pool.
func RegistriesName(pool string) string { return "99-" + pool + "-generated-registries" }

// RegistriesRoles names the built-in pools whose generated registries config is among a pool's sources.
func RegistriesRoles(pool *mcfgv1.MachineConfigPool, pools []*mcfgv1.MachineConfigPool) (roles []string) {
	for _, parent := range pools {
		if machineconfig.IsBuiltIn(parent.Name) && selectsRole(pool, parent.Name) {
			roles = append(roles, parent.Name)
		}
	}
	return roles
}

// RegistriesText returns the registries.conf that the MCO generates from mirror sets and the cluster's Image, which may be nil.
// It is empty if those configure nothing, and the MCO then leaves the file out. The problems say why the MCO would fail.
func RegistriesText(sets []render.Object, image *configv1.Image) (string, render.Problems) {
	list, problems := mergeRegistries(sets, image)
	if len(problems) > 0 || !hasRegistriesFile(sets, image) {
		return "", problems
	}
	// The file starts from the platform's own, which has been the same in every supported release.
	file := registries{Search: []string{"registry.access.redhat.com", "docker.io"}}
	for _, entry := range list.entries {
		file.List = append(file.List, *entry)
	}
	text, err := toml.Marshal(file)
	return string(text), render.AsProblems(err)
}

// hasRegistriesFile reports whether the MCO generates the file at all. It does so for an empty list of insecure registries too.
func hasRegistriesFile(sets []render.Object, image *configv1.Image) bool {
	settings := registrySources(image)
	return len(sets) > 0 || len(settings.BlockedRegistries) > 0 || settings.InsecureRegistries != nil
}

// PredictRegistries returns a stand-in for a built-in pool's generated config, with a text from RegistriesText.
// It keeps the other files of the live config, which may be nil.
func PredictRegistries(pool, text string, live *mcfgv1.MachineConfig) (*mcfgv1.MachineConfig, error) {
	files := map[string]string{}
	if live != nil {
		ignition, _ := render.ParseIgnition(live.Spec.Config.Raw) // The MCO wrote it.
		for _, file := range ignition.Storage.Files {
			contents, _ := render.Contents(file.Contents)
			files[file.Path] = string(contents)
		}
	}
	if files[RegistriesConf] = text; text == "" {
		delete(files, RegistriesConf)
	}
	return predictedConfig(RegistriesName(pool), pool, files)
}

// ReflectsMirrors reports whether a generated config, which may be nil, has exactly the mirrors of these mirror sets.
// Nothing else tells that the MCO has processed a mirror set. The problems say why it never will.
func ReflectsMirrors(config *mcfgv1.MachineConfig, sets []render.Object, image *configv1.Image) (bool, render.Problems) {
	want, problems := mergeRegistries(sets, image)
	if len(problems) > 0 {
		return false, problems
	}
	have, generated := generatedRegistries(config)
	if generated && !hasRegistriesFile(sets, image) || !generated && len(sets) > 0 {
		return false, nil
	}
	entries := render.IndexEntries(have.List)
	if slices.ContainsFunc(want.sources, func(rule MirrorRule) bool { return entries[rule.Source] == nil }) {
		return false, nil
	}
	// The MCO does not block the registry of the cluster's own release unless it has a mirror. So a scope that only the Image
	// names may be missing, and what the Image blocks is not compared.
	blocked := registrySources(image).BlockedRegistries
	return !slices.ContainsFunc(have.List, func(entry registry) bool {
		wanted := want.byScope[entry.Key()]
		return wanted == nil || !slices.Equal(entry.Mirrors, wanted.Mirrors) || entry.Blocked != wanted.Blocked && !isWithinAny(entry.Key(), blocked)
	}), nil
}

func generatedRegistries(config *mcfgv1.MachineConfig) (parsed registries, found bool) {
	if config == nil {
		return parsed, false
	}
	ignition, _ := render.ParseIgnition(config.Spec.Config.Raw) // The MCO wrote it.
	parsed, err := readRegistries(ignition)
	return parsed, err == nil && render.FindFile(ignition, RegistriesConf).Contents.Source != nil
}
