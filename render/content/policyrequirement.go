package content

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"nodeperch.dev/perch/render"
)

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
	}
	return r.signatureMistake()
}

func (r requirement) signatureMistake() (cause, fix string) {
	if r["fulcio"] != nil && !slices.ContainsFunc(slices.Collect(maps.Keys(r)), func(key string) bool { return strings.HasPrefix(key, "rekorPublicKey") }) {
		return "a requirement has fulcio without a key for Rekor", "add rekorPublicKeyPath or rekorPublicKeyData"
	}
	if r["signedIdentity"] == nil {
		return "", ""
	}
	// Each type needs all of its keys, and takes no others.
	keysOfType := map[string]string{
		"matchExact": "type", "matchRepoDigestOrExact": "type", "matchRepository": "type",
		"exactReference": "dockerReference, type", "exactRepository": "dockerRepository, type", "remapIdentity": "prefix, signedPrefix, type",
	}
	var identity requirement
	_ = json.Unmarshal(r["signedIdentity"], &identity) // What is no object has no type.
	switch kind := identity.text("type"); keysOfType[kind] {
	case "":
		return "a signedIdentity has an unknown type", "use matchRepoDigestOrExact, matchRepository, exactRepository or remapIdentity"
	case strings.Join(slices.Sorted(maps.Keys(identity)), ", "):
		return "", ""
	default:
		return "a signedIdentity of type " + kind + " lacks a key, or has an unknown one", "give it exactly these: " + keysOfType[kind]
	}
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
