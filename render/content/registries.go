package content

import (
	"cmp"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"
)

const (
	registriesDropIns = "/etc/containers/registries.conf.d/"
	noPulls           = "CRI-O pulls no image and does not start at the next boot"
)

// registriesConf is the file of containers-registries.conf(5).
type registriesConf struct {
	Search        []string          `toml:"unqualified-search-registries"`
	Helpers       []string          `toml:"credential-helpers"`
	ShortNameMode string            `toml:"short-name-mode"`
	Aliases       map[string]string `toml:"aliases"`
	Registries    []registry        `toml:"registry"`
	// V1 is the syntax of version 1.
	V1 struct{ Search, Insecure, Block struct{ Registries []string } } `toml:"registries"`
}

type registry struct {
	endpoint
	Prefix     string
	Blocked    bool
	DigestOnly bool       `toml:"mirror-by-digest-only"`
	Mirrors    []endpoint `toml:"mirror"`
}

type endpoint struct {
	Location string
	Insecure bool
	Pull     string `toml:"pull-from-mirror"`
}

func (c *checker) checkRegistries(f *file, t *text) {
	var conf registriesConf
	// The types are left to the struct, because the library gives one type for a key that several tables of a list have.
	format := tomlFormat{registriesConfCheck, noPulls, tomlKeys(map[string]string{
		" Any":                "unqualified-search-registries credential-helpers short-name-mode additional-layer-store-auth-helper",
		"registry Any":        "prefix location insecure blocked mirror-by-digest-only mirror",
		"registry.mirror Any": "location insecure pull-from-mirror",
	})}
	if !c.decodeTOML(t, format, &conf) {
		return
	}
	flaws := slices.Concat(conf.versionFlaws(strings.HasPrefix(f.Path, registriesDropIns)), conf.nameFlaws(), conf.registryFlaws())
	c.refuseFlaws(registriesConfCheck, t, noPulls, flaws)
	c.checkReleaseUnblocked(conf, t)
}

// checkReleaseUnblocked only warns, because a mirror set may give the release's images an entry of their own.
func (c *checker) checkReleaseUnblocked(conf registriesConf, t *text) {
	blocked, narrowest := slices.Contains(conf.V1.Block.Registries, "quay.io"), ""
	for _, r := range conf.Registries {
		scope := strings.TrimRight(cmp.Or(r.Prefix, r.Location), "/")
		if len(scope) > len(narrowest) && (scope == "quay.io" || strings.HasPrefix(scope+"/", releaseImages+"/")) {
			blocked, narrowest = r.Blocked && len(r.Mirrors) == 0, scope
		}
	}
	if blocked {
		c.warn(policyRejectsCheck, t.find("quay.io"), "this blocks the release's images in "+releaseImages+", so later pulls and OS updates fail unless they have a mirror",
			"unblock them, or give them a mirror")
	}
}

func (conf registriesConf) versionFlaws(isDropIn bool) []flaw {
	const fix = "write [[registry]] tables and unqualified-search-registries in place of [registries.*]"
	hasV2 := conf.Search != nil || conf.Helpers != nil || conf.ShortNameMode != "" || conf.Aliases != nil || conf.Registries != nil
	switch {
	case conf.V1.Search.Registries == nil && conf.V1.Insecure.Registries == nil && conf.V1.Block.Registries == nil:
		return nil
	case isDropIn:
		return []flaw{{"[registries", "a drop-in cannot have the v1 syntax", fix}}
	case hasV2:
		return []flaw{{"[registries", "the file mixes the v1 and the v2 syntax", fix}}
	}
	return nil
}

func (conf registriesConf) nameFlaws() (flaws []flaw) {
	host := regexp.MustCompile(`^([a-zA-Z0-9]([a-zA-Z0-9.-]*[a-zA-Z0-9])?|\[[a-fA-F0-9:]+\])(:[0-9]+)?/*$`)
	for _, name := range slices.Concat(conf.Search, conf.V1.Search.Registries) {
		if !host.MatchString(name) {
			flaws = append(flaws, flaw{name, "a search registry is not a host name", "give only a host and perhaps a port"})
		}
	}
	locations := slices.Concat(conf.V1.Insecure.Registries, conf.V1.Block.Registries)
	for _, r := range conf.Registries {
		locations = append(locations, r.Prefix, r.Location)
		for _, mirror := range r.Mirrors {
			locations = append(locations, mirror.Location)
		}
	}
	for _, location := range locations {
		if strings.HasPrefix(location, "http://") || strings.HasPrefix(location, "https://") {
			flaws = append(flaws, flaw{location, "a registry is given as a URL", "remove the http:// or https://"})
		}
	}
	if !slices.Contains([]string{"", "enforcing", "permissive", "disabled"}, conf.ShortNameMode) {
		flaws = append(flaws, flaw{"short-name-mode", "there is no such short-name-mode", "use enforcing, permissive or disabled"})
	}
	for _, short := range slices.Sorted(maps.Keys(conf.Aliases)) {
		if full := conf.Aliases[short]; hasRegistry(short) || hasVersion(short) || full != "" && (!hasRegistry(full) || hasVersion(full)) {
			flaws = append(flaws, flaw{short, "an alias is not valid", "map a name without a registry to one with a registry, and give no tag or digest"})
		}
	}
	return flaws
}

func hasRegistry(image string) bool {
	host, _, found := strings.Cut(image, "/")
	return found && (strings.ContainsAny(host, ".:") || host == "localhost")
}

func hasVersion(image string) bool {
	return strings.ContainsAny(image[strings.LastIndexByte(image, '/')+1:], ":@")
}

func (conf registriesConf) registryFlaws() (flaws []flaw) {
	first := map[string]registry{}
	for _, r := range conf.Registries {
		name, scope := strings.TrimRight(cmp.Or(r.Location, r.Prefix), "/"), strings.TrimRight(cmp.Or(r.Prefix, r.Location), "/")
		wildcard := strings.HasPrefix(scope, "*.")
		earlier, repeated := first[name]
		switch {
		case r.Location == "" && !wildcard:
			flaws = append(flaws, flaw{cmp.Or(r.Prefix, "[[registry]]"), "a registry has no location", "add one; only a prefix such as *.example.com needs none"})
		case wildcard && strings.ContainsAny(scope, "/@:"):
			flaws = append(flaws, flaw{scope, "a prefix with a wildcard has a port or a path", "write it like *.example.com"})
		case r.Pull != "":
			flaws = append(flaws, flaw{"pull-from-mirror", "pull-from-mirror is set on a registry", "move it below [[registry.mirror]]"})
		case repeated && (earlier.Insecure != r.Insecure || earlier.Blocked != r.Blocked):
			flaws = append(flaws, flaw{name, "a registry is listed twice, and insecure or blocked differs", "make the two agree"})
		}
		first[name] = r
		flaws = append(flaws, r.mirrorFlaws()...)
	}
	return flaws
}

func (r registry) mirrorFlaws() (flaws []flaw) {
	for _, mirror := range r.Mirrors {
		switch {
		case mirror.Location == "":
			flaws = append(flaws, flaw{"[[registry.mirror]]", "a mirror has no location", "add one"})
		case mirror.Pull != "" && r.DigestOnly:
			flaws = append(flaws, flaw{"mirror-by-digest-only", "a registry has both mirror-by-digest-only and pull-from-mirror", "keep one of them"})
		case !slices.Contains([]string{"", "all", "digest-only", "tag-only"}, mirror.Pull):
			flaws = append(flaws, flaw{mirror.Pull, "there is no such value of pull-from-mirror", "use all, digest-only or tag-only"})
		}
	}
	return flaws
}

// checkSignatureLookup reads a file of containers-registries.d(5). Every pull from any registry reads them all.
func (c *checker) checkSignatureLookup(_ *file, t *text) {
	type lookup struct {
		Lookaside, Sigstore string
		Attachments         bool `json:"use-sigstore-attachments"`
	}
	var conf struct {
		Default *lookup `json:"default-docker"`
		Docker  map[string]lookup
	}
	const fix = "below docker:, map each registry to settings such as lookaside"
	if data, err := yaml.YAMLToJSON([]byte(t.data)); err != nil {
		c.refuse(registriesDCheck, t.unparsable(lineInError(err)), "this is not YAML, so CRI-O pulls no image", fix)
	} else if json.Unmarshal(data, &conf) != nil {
		// The YAML libraries of different releases convert different types.
		c.warn(registriesDCheck, t.unparsable(0), "a value has the wrong type, on which image pulls are likely to fail", fix)
	}
}
