package mco_test

import (
	"strings"
	"testing"

	configv1 "github.com/openshift/api/config/v1"
	operatorv1alpha1 "github.com/openshift/api/operator/v1alpha1"
	"sigs.k8s.io/yaml"

	"nodeperch.dev/perch/render"
	"nodeperch.dev/perch/render/mco"
)

// mirrorInputs reads a cluster's mirror sets from the keys digest, tag and policy, and its Image from the key image.
func mirrorInputs(t *testing.T, text string) (sets []render.Object, image *configv1.Image) {
	t.Helper()
	var inputs struct {
		Digest []configv1.ImageDigestMirrors
		Tag    []configv1.ImageTagMirrors
		Policy []operatorv1alpha1.RepositoryDigestMirrors
		Image  configv1.RegistrySources
	}
	if err := yaml.UnmarshalStrict([]byte("{"+text+"}"), &inputs); err != nil {
		t.Fatal(err)
	}
	if inputs.Digest != nil {
		sets = append(sets, &configv1.ImageDigestMirrorSet{Spec: configv1.ImageDigestMirrorSetSpec{ImageDigestMirrors: inputs.Digest}})
	}
	if inputs.Tag != nil {
		sets = append(sets, &configv1.ImageTagMirrorSet{Spec: configv1.ImageTagMirrorSetSpec{ImageTagMirrors: inputs.Tag}})
	}
	if inputs.Policy != nil {
		sets = append(sets, &operatorv1alpha1.ImageContentSourcePolicy{Spec: operatorv1alpha1.ImageContentSourcePolicySpec{RepositoryDigestMirrors: inputs.Policy}})
	}
	return sets, &configv1.Image{Spec: configv1.ImageSpec{RegistrySources: inputs.Image}}
}

func TestRegistriesText(t *testing.T) {
	shorten := strings.NewReplacer(
		"[[registry]]", "|", "[[registry.mirror]]", ">", `prefix = ""`, "", "prefix =", "", "location =", "", "pull-from-mirror =", "", "-only", "", "= true", "", `"`, "")
	for _, test := range []struct{ inputs, want string }{
		{"digest: [{source: s, mirrors: [b, c]}], policy: [{source: s, mirrors: [a, b]}]", "| s > a digest > b digest > c digest"},
		{"digest: [{source: s, mirrors: [z, b]}, {source: s, mirrors: [c]}]", "| s > c digest > z digest > b digest"},
		{"digest: [{source: s, mirrors: [b, a]}, {source: s, mirrors: [a, b]}]", "| s > a digest > b digest"},
		{"digest: [{source: s, mirrors: [s, a]}]", "| s > s digest > a digest"},
		{"digest: [{source: t, mirrors: [a]}], tag: [{source: t, mirrors: [a]}, {source: s, mirrors: [b]}]", "| t > a digest > a tag | s > b tag"},
		{"digest: [{source: '*.s', mirrors: [a], mirrorSourcePolicy: NeverContactSource}, {source: t, mirrorSourcePolicy: NeverContactSource}]", "| *.s blocked > a digest"},
		{
			"digest: [{source: s, mirrors: [a.m/x]}], image: {blockedRegistries: [s/bad], insecureRegistries: ['*.m']}",
			"| s > a.m/x insecure digest | s/bad blocked > a.m/x/bad insecure digest | *.m insecure",
		},
		{"digest: [{source: s, mirrors: [a], mirrorSourcePolicy: NeverContactSource}], policy: [{source: s, mirrors: [b]}]", "the policy AllowContactingSource here"},
		{"digest: [{source: '*.s', mirrors: [a]}], image: {insecureRegistries: [x.s]}", "lies within this wildcard"},
		{"policy: [{source: s, mirrors: ['https://a']}]", "this is not a registry or repository"},
	} {
		text, problems := mco.RegistriesText(mirrorInputs(t, test.inputs))
		_, entries, _ := strings.Cut(text, "\n")
		got := strings.Join(strings.Fields(shorten.Replace(entries)), " ")
		if got != test.want && (len(problems) == 0 || !strings.Contains(problems.Error(), test.want)) {
			t.Errorf("%s gives %q and %v, want %q", test.inputs, got, problems, test.want)
		}
	}
}

func TestAGeneratedConfigReflectsOnlyItsOwnMirrorSets(t *testing.T) {
	states := []string{
		"",
		"digest: []",
		"digest: [{source: s, mirrors: [a]}]",
		"digest: [{source: s, mirrors: [a], mirrorSourcePolicy: NeverContactSource}]",
		"tag: [{source: s, mirrors: [a]}]",
		"digest: [{source: s, mirrors: [a, b]}]",
		"digest: [{source: s, mirrors: [b, a]}]",
		"digest: [{source: s, mirrors: [a]}, {source: s/x, mirrors: [b]}]",
		"digest: [{source: s, mirrors: [c]}], image: {blockedRegistries: [s/x]}",
		"digest: [{source: s, mirrors: [c]}, {source: s/x, mirrors: [b]}], image: {blockedRegistries: [s/x]}",
	}
	for _, generated := range states {
		text, problems := mco.RegistriesText(mirrorInputs(t, generated))
		config, err := mco.PredictRegistries("worker", text, nil)
		if len(problems) > 0 || err != nil {
			t.Fatal(problems, err)
		}
		for _, live := range states {
			sets, image := mirrorInputs(t, live)
			if got, _ := mco.ReflectsMirrors(config, sets, image); got != (live == generated) {
				t.Errorf("the config from {%s} reflects {%s}: %t", generated, live, got)
			}
		}
	}
}

// The MCO does not block the registry of the cluster's own release, which Perch does not know.
func TestAScopeThatTheMCODeclinesToBlockKeepsNoPoolWaiting(t *testing.T) {
	const sets = "tag: [{source: s, mirrors: [a]}]"
	text, _ := mco.RegistriesText(mirrorInputs(t, sets))
	config, _ := mco.PredictRegistries("worker", text, nil)
	for _, blocked := range []string{"s", "s/release", "t"} {
		live, image := mirrorInputs(t, sets+", image: {blockedRegistries: ["+blocked+"]}")
		if current, problems := mco.ReflectsMirrors(config, live, image); !current {
			t.Errorf("with %s blocked, the config never looks generated: %v", blocked, problems)
		}
	}
}

func TestTheFileStaysForAnEmptyListOfInsecureRegistries(t *testing.T) {
	text, _ := mco.RegistriesText(mirrorInputs(t, "digest: []"))
	config, _ := mco.PredictRegistries("worker", text, nil)
	none, image := mirrorInputs(t, "image: {insecureRegistries: []}")
	if current, _ := mco.ReflectsMirrors(config, none, image); !current {
		t.Error("after the last mirror set has gone, the config never looks generated")
	}
}
