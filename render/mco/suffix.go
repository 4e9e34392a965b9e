package mco

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/render"
)

// maxSuffix is the MCO's limit. Beyond it, names would no longer sort by age.
const maxSuffix = 9

// suffixes chooses each generator's suffix: the live object's suffix, else the suffix from Git if that is free, else the
// next free one.
func (c *Cluster) suffixes(wanted []render.Object, live render.Index, pools []*mcfgv1.MachineConfigPool) map[render.Key]string {
	names := generatedNames{pools: pools, holder: map[string]render.Key{}}
	for _, generator := range c.Live.Generators() {
		// A generator that has no suffix and gets none here goes by the plain name.
		isWanted := func(other render.Object) bool { return render.KeyOf(other) == render.KeyOf(generator) }
		if suffix, has := suffixOf(generator); has || !slices.ContainsFunc(wanted, isWanted) {
			names.take(generator, suffix)
		}
	}
	suffixes := map[render.Key]string{}
	for _, choose := range []func(render.Object) (string, bool){
		func(generator render.Object) (string, bool) {
			return suffixOf(cmp.Or[render.Object](live[render.KeyOf(generator)], &mcfgv1.KubeletConfig{}))
		},
		func(generator render.Object) (string, bool) {
			suffix, has := suffixOf(generator)
			return suffix, has && names.free(generator, suffix)
		},
		func(generator render.Object) (string, bool) { return names.next(generator), true },
	} {
		for _, generator := range slices.SortedFunc(slices.Values(wanted), render.ByName) {
			if _, done := suffixes[render.KeyOf(generator)]; done {
				continue
			}
			if suffix, chosen := choose(generator); chosen {
				suffixes[render.KeyOf(generator)] = suffix
				names.take(generator, suffix)
			}
		}
	}
	return suffixes
}

func withSuffix(generator render.Object, suffix string) render.Object {
	annotated := generator.DeepCopyObject().(render.Object)
	annotations := map[string]string{}
	maps.Copy(annotations, generator.GetAnnotations())
	annotations[machineconfig.SuffixAnnotation] = suffix
	annotated.SetAnnotations(annotations)
	return annotated
}

// generatedNames records which generator holds the name of each generated config.
type generatedNames struct {
	pools  []*mcfgv1.MachineConfigPool
	holder map[string]render.Key
}

func (n generatedNames) take(generator render.Object, suffix string) {
	for _, pool := range SelectedPools(generator, n.pools) {
		n.holder[generatedName(generator, pool, suffix)] = render.KeyOf(generator)
	}
}

func (n generatedNames) free(generator render.Object, suffix string) bool {
	return !slices.ContainsFunc(SelectedPools(generator, n.pools), func(pool string) bool {
		holder, held := n.holder[generatedName(generator, pool, suffix)]
		return held && holder != render.KeyOf(generator)
	})
}

// next returns the suffix after the highest in use, so that the newest generator wins, or else the last gap. If no suffix is
// free, it returns one that is taken, and the plan then refuses the change.
func (n generatedNames) next(generator render.Object) string {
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
