package content

import (
	"encoding/json"
	"errors"
	"maps"
	"regexp"
	"slices"
	"strings"

	strictjson "sigs.k8s.io/json"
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
	p, ok := c.decodePolicy(t)
	if !ok {
		return
	}
	flaws := requirementFlaws(`"default"`, p.Default)
	for _, transport := range slices.Sorted(maps.Keys(p.Transports)) {
		if hasRegistry(transport + "/") {
			c.warn(policyJSONCheck, t.find(`"`+transport+`"`), "a registry stands in place of a transport, and so matches no image", `move it below "docker"`)
		}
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

func (c *checker) decodePolicy(t *text) (p policy, ok bool) {
	if syntax, isSyntax := errors.AsType[*json.SyntaxError](json.Unmarshal([]byte(t.data), &struct{}{})); isSyntax {
		c.refuse(policyJSONCheck, t.unparsable(t.lineAt(int(syntax.Offset)-1)), "this is not JSON, so "+noPolicy,
			"look for a missing or extra comma, a comment, or a byte order mark")
		return p, false
	}
	strict, err := strictjson.UnmarshalStrict([]byte(t.data), &p)
	if mismatch, isMismatch := errors.AsType[*json.UnmarshalTypeError](err); isMismatch {
		c.refuse(policyJSONCheck, t.unparsable(t.lineAt(int(mismatch.Offset)-1)), "a value has the wrong type, so "+noPolicy,
			`give "default" and each scope of a transport a list such as [{"type": "reject"}]`)
	} else if len(strict) > 0 {
		c.refuse(policyJSONCheck, t.unparsable(t.lineAt(strayKeyOffset(t.data))), "a key is unknown or there twice, so "+noPolicy,
			`keep to "default" and "transports" at the top, and list each scope once`)
	}
	return p, err == nil && len(strict) == 0
}

// strayKeyOffset returns where a policy, which must be JSON, first has a key twice or an unknown one at the top.
func strayKeyOffset(data string) int {
	// Each open object has the keys that it has had so far.
	var objects []map[string]bool
	for _, at := range regexp.MustCompile(`("(?:[^"\\]|\\.)*")\s*(:?)|[{}]`).FindAllStringSubmatchIndex(data, -1) {
		switch {
		case data[at[0]] == '{':
			objects = append(objects, map[string]bool{})
		case data[at[0]] == '}':
			objects = objects[:len(objects)-1]
		case at[5] > at[4]:
			key, seen := data[at[2]:at[3]], objects[len(objects)-1]
			if seen[key] || len(objects) == 1 && key != `"default"` && key != `"transports"` {
				return at[0]
			}
			seen[key] = true
		}
	}
	return 0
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
