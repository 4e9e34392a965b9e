package mco

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"sync"

	configv1 "github.com/openshift/api/config/v1"
	operatorv1alpha1 "github.com/openshift/api/operator/v1alpha1"

	"nodeperch.dev/perch/render"
)

const tagOnly = "tag-only"

// MirrorRule is one entry of a mirror set: the mirrors of one source, which is a registry or a part of one.
type MirrorRule struct {
	// Object and Field say where the entry stands.
	Object  render.Key
	Field   string
	Source  string
	Mirrors []string
	Policy  configv1.MirrorSourcePolicy
	// pull is digestOnly or tagOnly.
	pull string
}

// MirrorRules returns the entries of mirror sets.
func MirrorRules(sets ...render.Object) (rules []MirrorRule) {
	for _, set := range sets {
		add := func(list string, i int, rule MirrorRule) {
			rule.Object, rule.Field = render.KeyOf(set), "spec."+list+"."+strconv.Itoa(i)
			rules = append(rules, rule)
		}
		switch set := set.(type) {
		case *configv1.ImageDigestMirrorSet:
			for i, e := range set.Spec.ImageDigestMirrors {
				add("imageDigestMirrors", i, MirrorRule{Source: e.Source, Mirrors: asStrings(e.Mirrors), Policy: e.MirrorSourcePolicy, pull: digestOnly})
			}
		case *configv1.ImageTagMirrorSet:
			for i, e := range set.Spec.ImageTagMirrors {
				add("imageTagMirrors", i, MirrorRule{Source: e.Source, Mirrors: asStrings(e.Mirrors), Policy: e.MirrorSourcePolicy, pull: tagOnly})
			}
		case *operatorv1alpha1.ImageContentSourcePolicy:
			for i, e := range set.Spec.RepositoryDigestMirrors {
				add("repositoryDigestMirrors", i, MirrorRule{Source: e.Source, Mirrors: e.Mirrors, pull: digestOnly})
			}
		}
	}
	return rules
}

func asStrings(mirrors []configv1.ImageMirror) (names []string) {
	for _, mirror := range mirrors {
		names = append(names, string(mirror))
	}
	return names
}

// IsIgnored reports whether the entry names no mirror but its own source. The MCO then ignores its policy too.
func (r MirrorRule) IsIgnored() bool {
	return !slices.ContainsFunc(r.Mirrors, func(mirror string) bool { return mirror != r.Source })
}

const hostLabel = `[a-zA-Z0-9]([a-zA-Z0-9-]*[a-zA-Z0-9])?`

var (
	repositoryPattern = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^` + hostLabel + `(\.` + hostLabel + `)*(:[0-9]+)?(/[a-z0-9]+(([._]|__|-+)[a-z0-9]+)*)*$`)
	})
	wildcardPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\*(\.` + hostLabel + `)+$`) })
)

// Problems returns what makes the MCO refuse the entry by itself. The messages quote no value, which could hold a password.
func (r MirrorRule) Problems() (problems render.Problems) {
	const form = "write host[:port][/path], with the path in lower case, and without a scheme, tag, digest or closing slash"
	refuse := func(field, cause, fix string) {
		problems = append(problems, render.Problem{Object: r.Object, Field: r.Field + "." + field, Cause: cause, Fix: fix})
	}
	if !repositoryPattern().MatchString(r.Source) && !wildcardPattern().MatchString(r.Source) {
		refuse("source", "this is not a registry or repository", form)
	}
	for i, mirror := range r.Mirrors {
		switch field := "mirrors." + strconv.Itoa(i); {
		case !repositoryPattern().MatchString(mirror):
			refuse(field, "this is not a registry or repository", form)
		case mirror == r.Source && r.Policy == configv1.NeverContactSource:
			refuse(field, "the source is among its own mirrors, although it is never to be contacted", "remove this mirror, or the mirrorSourcePolicy")
		}
	}
	return problems
}

// mirrorProblems returns why the MCO would generate nothing from some entries. It then keeps the old configs, and only logs that.
func mirrorProblems(rules []MirrorRule) (problems render.Problems) {
	first := map[string]MirrorRule{}
	for _, rule := range rules {
		problems = append(problems, rule.Problems()...)
		rule.Policy = cmp.Or(rule.Policy, configv1.AllowContactingSource)
		other, seen := first[rule.Source]
		if !seen {
			first[rule.Source] = rule
		} else if other.Policy != rule.Policy {
			// Either of the two may be the one that is in Git.
			problems = append(problems, policyConflict(rule, other), policyConflict(other, rule))
		}
	}
	return problems
}

func policyConflict(rule, other MirrorRule) render.Problem {
	return render.Problem{
		Object: rule.Object, Field: rule.Field + ".source",
		Cause: fmt.Sprintf("this source has the policy %s here, and %s in %s, so the MCO would apply no mirror set any more", rule.Policy, other.Policy, other.Object),
		Fix:   "give both the same mirrorSourcePolicy",
	}
}

// mergeOrders joins several lists of one source's mirrors into the order that the MCO gives them. A mirror comes after
// each that precedes it in some list, and ties and contradictions go by name. The source itself is tried last in any case.
func mergeOrders(source string, lists [][]string) []string {
	followers, awaited := map[string][]string{}, map[string]int{}
	for _, list := range lists {
		if !slices.Contains(list, source) {
			list = append(slices.Clip(list), source)
		}
		awaited[list[0]] += 0
		for i, name := range list[1:] {
			if !slices.Contains(followers[list[i]], name) {
				followers[list[i]] = append(followers[list[i]], name)
				awaited[name]++
			}
		}
	}
	names := slices.Sorted(maps.Keys(awaited))
	order := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return awaited[name] > 0 })
	for i := range names {
		if i == len(order) {
			unplaced := names[slices.IndexFunc(names, func(name string) bool { return awaited[name] > 0 })]
			order, awaited[unplaced] = append(order, unplaced), 0
		}
		for _, name := range slices.Sorted(slices.Values(followers[order[i]])) {
			if awaited[name]--; awaited[name] == 0 {
				order = append(order, name)
			}
		}
	}
	if order[len(order)-1] == source {
		return order[:len(order)-1]
	}
	return order
}
