package content

import (
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"

	strictjson "sigs.k8s.io/json"

	"nodeperch.dev/perch/render"
)

const (
	policyJSON = "/etc/containers/policy.json"
	noPolicy   = "no image can be pulled"
)

// policy is the file of containers-policy.json(5), whose reader refuses unknown and repeated keys.
type policy struct {
	Default    []requirement                       `json:"default"`
	Transports map[string]map[string][]requirement `json:"transports"`
}

// requirement has keys that depend on its type.
type requirement map[string]json.RawMessage

func (r requirement) text(key string) (value string) {
	_ = json.Unmarshal(r[key], &value) // What is not text is none of the values that callers look for.
	return value
}

func (c *checker) checkPolicy(f *file, t *text) {
	if syntax, isSyntax := errors.AsType[*json.SyntaxError](json.Unmarshal([]byte(t.data), &struct{}{})); isSyntax {
		c.refuse(policyJSONCheck, t.unparsable(t.lineAt(int(syntax.Offset)-1)), "this is not JSON, so "+noPolicy,
			"look for a missing or extra comma, a comment, or a byte order mark")
		return
	}
	var p policy
	switch strict, err := strictjson.UnmarshalStrict([]byte(t.data), &p); {
	case err != nil:
		c.refuse(policyJSONCheck, t.unparsable(0), "a value has the wrong type, so "+noPolicy,
			`give "default" and each scope of a transport a list such as [{"type": "reject"}]`)
		return
	case len(strict) > 0:
		c.refuse(policyJSONCheck, t.unparsable(0), "a key is unknown or there twice, so "+noPolicy,
			`keep to "default" and "transports" at the top, and list each scope once`)
		return
	}
	flaws := requirementFlaws(`"default"`, p.Default)
	for _, transport := range slices.Sorted(maps.Keys(p.Transports)) {
		for _, scope := range slices.Sorted(maps.Keys(p.Transports[transport])) {
			flaws = append(flaws, requirementFlaws(`"`+scope+`"`, p.Transports[transport][scope])...)
		}
	}
	c.refuseFlaws(policyJSONCheck, t, noPolicy, flaws)
	if len(flaws) == 0 && f.Path == policyJSON {
		c.checkReleaseAccepted(p, t)
	}
}

func requirementFlaws(scope string, requirements []requirement) (flaws []flaw) {
	if len(requirements) == 0 {
		return []flaw{{scope, `"default" is missing, or a list of requirements is empty`, `write [{"type": "insecureAcceptAnything"}] or [{"type": "reject"}]`}}
	}
	for _, r := range requirements {
		if cause, fix := r.mistake(); cause != "" {
			flaws = append(flaws, flaw{scope, cause, fix})
		}
	}
	return flaws
}

func (r requirement) mistake() (cause, fix string) {
	keysOfType := map[string]string{
		"insecureAcceptAnything": "type",
		"reject":                 "type",
		"signedBaseLayer":        "type baseLayerIdentity",
		"signedBy":               "type keyType keyPath keyPaths keyData signedIdentity",
		"sigstoreSigned": `type keyPath keyPaths keyData keyDatas fulcio pki signedIdentity
			rekorPublicKeyPath rekorPublicKeyPaths rekorPublicKeyData rekorPublicKeyDatas`,
	}
	kind, types := r.text("type"), slices.Sorted(maps.Keys(keysOfType))
	known, signers := strings.Fields(keysOfType[kind]), 0
	if len(known) == 0 {
		return "a requirement has an unknown type", render.Suggest(kind, types, "use one of "+strings.Join(types, ", "))
	}
	for _, key := range slices.Sorted(maps.Keys(r)) {
		if !slices.Contains(known, key) {
			return "a requirement of type " + kind + " has an unknown key", render.Suggest(key, known, "keep to "+strings.Join(known, ", "))
		}
		if slices.Contains([]string{"keyPath", "keyPaths", "keyData", "keyDatas", "fulcio", "pki"}, key) {
			signers++
		}
	}
	switch {
	case kind == "signedBy" && !slices.Contains([]string{"GPGKeys", "signedByGPGKeys", "X509Certificates", "signedByX509CAs"}, r.text("keyType")):
		return "a signedBy requirement has no valid keyType", `add "keyType": "GPGKeys"`
	case slices.Contains(known, "keyPath") && signers != 1:
		return "a " + kind + " requirement does not name exactly one source of keys", "give one of keyPath, keyPaths and keyData"
	case r["signedIdentity"] != nil && !isIdentity(r["signedIdentity"]):
		return "a signedIdentity has an unknown type", "use matchRepoDigestOrExact, matchRepository, exactRepository or remapIdentity"
	}
	return "", ""
}

func isIdentity(raw json.RawMessage) bool {
	var identity requirement
	types := []string{"matchExact", "matchRepoDigestOrExact", "matchRepository", "exactReference", "exactRepository", "remapIdentity"}
	return json.Unmarshal(raw, &identity) == nil && slices.Contains(types, identity.text("type"))
}

// checkReleaseAccepted only warns, because a cluster may take its release from other repositories. A mirror makes no difference:
// the policy goes by the name that was asked for.
func (c *checker) checkReleaseAccepted(p policy, t *text) {
	const release = "quay.io/openshift-release-dev"
	var rejected []string
	if p.rejects("docker", release+"/ocp-release", release, "quay.io", "*.io") || p.rejects("docker", release+"/ocp-v4.0-art-dev", release, "quay.io", "*.io") {
		rejected = append(rejected, "the release's images in "+release)
	}
	if len(p.Transports["containers-storage"]) == 0 && p.rejects("containers-storage") {
		rejected = append(rejected, "the transport containers-storage")
	}
	if len(rejected) > 0 {
		c.warn(policyRejectsCheck, t.find(`"reject"`), "the policy rejects "+strings.Join(rejected, " and ")+", so later pulls and OS updates fail",
			"accept what it rejects, or set allowedRegistries in the cluster's Image object instead")
	}
}

// rejects reports whether the policy rejects an image. The scopes are those that the image lies in, the narrowest first.
func (p policy) rejects(transport string, scopes ...string) bool {
	requirements := p.Default
	for _, scope := range slices.Backward(append(scopes, "")) {
		if narrower, found := p.Transports[transport][scope]; found {
			requirements = narrower
		}
	}
	return slices.ContainsFunc(requirements, func(r requirement) bool { return r.text("type") == "reject" })
}
