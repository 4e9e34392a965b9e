package mco

import (
	"cmp"
	"errors"
	"reflect"
	"slices"

	"github.com/BurntSushi/toml"
	ign "github.com/coreos/ignition/v2/config/v3_5/types"

	"nodeperch.dev/perch/render"
)

// RegistriesConf is the path of the file that lists a node's image registries and their mirrors.
const RegistriesConf = "/etc/containers/registries.conf"

const digestOnly = "digest-only"

// registries holds the parts of registries.conf that the MCO generates, and that decide whether a change needs a drain.
type registries struct {
	Search []string   `toml:"unqualified-search-registries"`
	List   []registry `toml:"registry,omitempty"`
}

type registry struct {
	Prefix     string   `toml:"prefix"`
	Location   string   `toml:"location,omitempty"`
	Insecure   bool     `toml:"insecure,omitempty"`
	Pull       string   `toml:"pull-from-mirror,omitempty"`
	Blocked    bool     `toml:"blocked,omitempty"`
	DigestOnly bool     `toml:"mirror-by-digest-only,omitempty"`
	Mirrors    []mirror `toml:"mirror,omitempty"`
}

func (r registry) Key() string { return cmp.Or(r.Prefix, r.Location) }

type mirror struct {
	Location string `toml:"location"`
	Insecure bool   `toml:"insecure,omitempty"`
	Pull     string `toml:"pull-from-mirror,omitempty"`
}

// registriesStaySafe reports whether every image name still means the same image, so that pods may stay.
func registriesStaySafe(from, to ign.Config) (bool, error) {
	before, err := readRegistries(from)
	if err != nil {
		return false, err
	}
	after, err := readRegistries(to)
	if err != nil {
		return false, err
	}
	if len(after.Search) < len(before.Search) || !slices.Equal(before.Search, after.Search[:len(before.Search)]) {
		return false, nil
	}
	earlier, later := render.IndexEntries(before.List), render.IndexEntries(after.List)
	for scope, old := range earlier {
		if later[scope] == nil || !later[scope].extends(*old) {
			return false, nil
		}
	}
	for scope, added := range later {
		if earlier[scope] == nil && !added.pullsByDigest() {
			return false, nil
		}
	}
	return true, nil
}

func readRegistries(config ign.Config) (registries, error) {
	file := render.FindFile(config, RegistriesConf)
	// The daemon does not decompress the file for this.
	text, err := render.Contents(ign.Resource{Source: file.Contents.Source})
	var parsed registries
	if err != nil || toml.Unmarshal(text, &parsed) != nil {
		return parsed, errors.New("the MCO's daemon would degrade on " + RegistriesConf + ", which it reads as uncompressed TOML before and after a change")
	}
	return parsed, nil
}

func (r registry) pullsByDigest() bool {
	if len(r.Mirrors) == 0 {
		return r.DigestOnly
	}
	return !slices.ContainsFunc(r.Mirrors, func(m mirror) bool { return m.Pull != digestOnly })
}

// extends reports whether the registry differs from the old one only by mirrors that serve digests.
func (r registry) extends(old registry) bool {
	if reflect.DeepEqual(r, old) {
		return true
	}
	if r.Prefix != old.Prefix || r.Location != old.Location || r.Blocked != old.Blocked || r.Insecure != old.Insecure {
		return false
	}
	removed := func(m mirror) bool { return r.mirrorAt(m.Location) == nil }
	servesNewTags := func(m mirror) bool {
		if was := old.mirrorAt(m.Location); was != nil {
			return m.Pull != digestOnly && m.Pull != was.Pull
		}
		return m.Pull != digestOnly && !r.DigestOnly
	}
	return !slices.ContainsFunc(old.Mirrors, removed) && !slices.ContainsFunc(r.Mirrors, servesNewTags)
}

// mirrorAt returns the first mirror at a location. A digest and a tag mirror set may each list it.
func (r registry) mirrorAt(location string) *mirror {
	if i := slices.IndexFunc(r.Mirrors, func(m mirror) bool { return m.Location == location }); i >= 0 {
		return &r.Mirrors[i]
	}
	return nil
}
