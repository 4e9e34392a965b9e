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
	policyJSON    = "/etc/containers/policy.json"
	releaseImages = "quay.io/openshift-release-dev"
	noPolicy      = "no image can be pulled"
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
			if transport == "docker" && strings.Contains(scope, "://") {
				c.warn(policyJSONCheck, t.find(scope), "a scope is given as a URL, and so matches no image", "start it with the registry's host")
			}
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
		if want := wantedValue(key, r[key]); want != "" {
			return key + " has a wrong value", "write " + want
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

// wantedValue says what a key of a requirement takes, if its value is something else.
func wantedValue(key string, value json.RawMessage) string {
	switch {
	case strings.HasSuffix(key, "Path") && json.Unmarshal(value, new(string)) != nil:
		return "one path in quotes"
	case strings.HasSuffix(key, "Paths") && json.Unmarshal(value, new([]string)) != nil:
		return "a list of paths in [ and ]"
	case strings.HasSuffix(key, "Data") && json.Unmarshal(value, new([]byte)) != nil:
		return "the output of base64 -w0 for the key's file"
	case strings.HasSuffix(key, "Datas") && json.Unmarshal(value, new([][]byte)) != nil:
		return "a list with the output of base64 -w0 for each key's file"
	}
	return ""
}

func isIdentity(raw json.RawMessage) bool {
	var identity requirement
	types := []string{"matchExact", "matchRepoDigestOrExact", "matchRepository", "exactReference", "exactRepository", "remapIdentity"}
	return json.Unmarshal(raw, &identity) == nil && slices.Contains(types, identity.text("type"))
}

// checkReleaseAccepted only warns, because a cluster may take its release from other repositories. A mirror makes no difference:
// the policy goes by the name that was asked for.
func (c *checker) checkReleaseAccepted(p policy, t *text) {
	const fix = "accept what it rejects, or set allowedRegistries in the cluster's Image object instead"
	images := p.rejects("docker", releaseImages+"/ocp-release", releaseImages, "quay.io", "*.io") ||
		p.rejects("docker", releaseImages+"/ocp-v4.0-art-dev", releaseImages, "quay.io", "*.io")
	storage := len(p.Transports["containers-storage"]) == 0 && p.rejects("containers-storage")
	switch at, cause := t.find(`"reject"`), "the policy rejects the release's images in "+releaseImages; {
	case images && storage:
		c.warn(policyRejectsCheck, at, cause+" and the transport containers-storage, so later pulls and OS updates fail", fix)
	case images:
		c.warn(policyRejectsCheck, at, cause+", so later pulls and OS updates fail", fix)
	case storage:
		// Pulls do not use this transport, and newer releases of the MCO lift the rule while they update the OS.
		c.warn(policyRejectsCheck, at, "the policy rejects the transport containers-storage, so in some releases an OS update fails if its image is already on the node",
			`add "containers-storage": {"": [{"type": "insecureAcceptAnything"}]} to "transports"`)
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
