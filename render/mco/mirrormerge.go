package mco

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	configv1 "github.com/openshift/api/config/v1"

	"nodeperch.dev/perch/render"
)

// registryList is the registries of a registries.conf, in the order in which the MCO writes them.
type registryList struct {
	entries []*registry
	byScope map[string]*registry
	// sources has the first rule of each source that has mirrors.
	sources []MirrorRule
}

// mergeRegistries merges mirror sets and the settings of the cluster's Image, which may be nil, as the MCO does.
func mergeRegistries(sets []render.Object, image *configv1.Image) (registryList, render.Problems) {
	list, rules := registryList{byScope: map[string]*registry{}}, MirrorRules(sets...)
	if problems := mirrorProblems(rules); len(problems) > 0 {
		return list, problems
	}
	list.addMirrors(rules, digestOnly)
	list.addMirrors(rules, tagOnly)
	settings := registrySources(image)
	for _, scope := range slices.Concat(settings.BlockedRegistries, settings.InsecureRegistries) {
		list.entry(scope)
	}
	for _, entry := range list.entries {
		entry.Insecure = isWithinAny(entry.Key(), settings.InsecureRegistries)
		entry.Blocked = entry.Blocked || isWithinAny(entry.Key(), settings.BlockedRegistries)
		for i := range entry.Mirrors {
			entry.Mirrors[i].Insecure = isWithinAny(entry.Mirrors[i].Location, settings.InsecureRegistries)
		}
	}
	return list, list.inheritMirrors()
}

func registrySources(image *configv1.Image) configv1.RegistrySources {
	return cmp.Or(image, &configv1.Image{}).Spec.RegistrySources
}

// entry returns the registry of a scope, and adds it if need be.
func (l *registryList) entry(scope string) *registry {
	if l.byScope[scope] == nil {
		added := &registry{Location: scope}
		if isWildcard(scope) {
			added = &registry{Prefix: scope}
		}
		l.byScope[scope], l.entries = added, append(l.entries, added)
	}
	return l.byScope[scope]
}

func (l *registryList) addMirrors(rules []MirrorRule, pull string) {
	first, lists := map[string]MirrorRule{}, map[string][][]string{}
	for _, rule := range slices.Backward(rules) {
		if rule.pull == pull && !rule.IsIgnored() {
			first[rule.Source], lists[rule.Source] = rule, append(lists[rule.Source], rule.Mirrors)
		}
	}
	for _, source := range slices.Sorted(maps.Keys(lists)) {
		entry := l.entry(source)
		entry.Blocked = first[source].Policy == configv1.NeverContactSource // All rules of a source agree.
		for _, location := range mergeOrders(source, lists[source]) {
			entry.Mirrors = append(entry.Mirrors, mirror{Location: location, Pull: pull})
		}
		l.sources = append(l.sources, first[source])
	}
}

// inheritMirrors gives each scope that only the Image names the mirrors of a source around it, because a node goes by the most
// precise entry alone.
func (l *registryList) inheritMirrors() render.Problems {
	for _, entry := range l.entries {
		if len(entry.Mirrors) > 0 {
			continue
		}
		i := slices.IndexFunc(l.sources, func(rule MirrorRule) bool { return isWithin(entry.Key(), rule.Source) })
		if i < 0 {
			continue
		}
		around := l.sources[i]
		if isWildcard(around.Source) {
			return render.Problems{{
				Object: around.Object, Field: around.Field + ".source",
				Cause: "the cluster's Image names " + entry.Key() + ", which lies within this wildcard, so the MCO would apply no mirror set any more",
				Fix:   "add an entry with that source",
			}}
		}
		for _, inherited := range l.byScope[around.Source].Mirrors {
			inherited.Location += strings.TrimPrefix(entry.Key(), around.Source)
			entry.Mirrors = append(entry.Mirrors, inherited)
		}
	}
	return nil
}

func isWildcard(scope string) bool { return strings.HasPrefix(scope, "*.") }

// isWithin reports whether a scope is another one, a repository below it, or on a host that its wildcard matches.
func isWithin(scope, outer string) bool {
	if !isWildcard(outer) || scope == outer {
		return scope == outer || strings.HasPrefix(scope, outer+"/")
	}
	host, _, hasPort := strings.Cut(scope, ":")
	if !hasPort {
		host, _, _ = strings.Cut(scope, "/")
	}
	return strings.HasSuffix(host, outer[1:]) && !strings.Contains(host, "/")
}

func isWithinAny(scope string, outers []string) bool {
	return slices.ContainsFunc(outers, func(outer string) bool { return isWithin(scope, outer) })
}
