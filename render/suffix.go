package render

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"

	"nodeperch.dev/perch/api/mco"
)

// maxSuffix is the MCO's limit. Beyond it, names would no longer sort by age.
const maxSuffix = 9

// suffixes chooses each generator's suffix: its live one, else its own if that is free, else the next.
func (c *Cluster) suffixes(wanted []Object, live Index, pools []*mcfgv1.MachineConfigPool) map[Key]string {
	names := generatedNames{pools: pools, holder: map[string]Key{}}
	for _, generator := range c.Live.Generators() {
		if suffix, has := suffixOf(generator); has {
			names.take(generator, suffix)
		}
	}
	suffixes := map[Key]string{}
	for _, choose := range []func(Object) (string, bool){
		func(generator Object) (string, bool) {
			return suffixOf(cmp.Or[Object](live[KeyOf(generator)], &mcfgv1.KubeletConfig{}))
		},
		func(generator Object) (string, bool) {
			suffix, has := suffixOf(generator)
			return suffix, has && names.free(generator, suffix)
		},
		func(generator Object) (string, bool) { return names.next(generator), true },
	} {
		for _, generator := range slices.SortedFunc(slices.Values(wanted), ByName) {
			if _, done := suffixes[KeyOf(generator)]; done {
				continue
			}
			if suffix, chosen := choose(generator); chosen {
				suffixes[KeyOf(generator)] = suffix
				names.take(generator, suffix)
			}
		}
	}
	return suffixes
}

func withSuffix(generator Object, suffix string) Object {
	annotated := generator.DeepCopyObject().(Object)
	annotations := map[string]string{}
	maps.Copy(annotations, generator.GetAnnotations())
	annotations[mco.SuffixAnnotation] = suffix
	annotated.SetAnnotations(annotations)
	return annotated
}

// generatedNames records which generator holds the name of each generated config.
type generatedNames struct {
	pools  []*mcfgv1.MachineConfigPool
	holder map[string]Key
}

func (n generatedNames) take(generator Object, suffix string) {
	for _, pool := range Targets(generator, n.pools) {
		n.holder[generatedName(generator, pool, suffix)] = KeyOf(generator)
	}
}

func (n generatedNames) free(generator Object, suffix string) bool {
	return !slices.ContainsFunc(Targets(generator, n.pools), func(pool string) bool {
		holder, held := n.holder[generatedName(generator, pool, suffix)]
		return held && holder != KeyOf(generator)
	})
}

// next returns the suffix after the highest in use, so that the newest wins, or else the last gap.
// With none free it returns one that is taken, which Plan refuses.
func (n generatedNames) next(generator Object) string {
	choice, found := "", false
	for i := maxSuffix; i >= 0; i-- {
		suffix := ""
		if i > 0 {
			suffix = strconv.Itoa(i)
		}
		if n.free(generator, suffix) {
			choice, found = suffix, true
		} else if found {
			break
		}
	}
	return choice
}
