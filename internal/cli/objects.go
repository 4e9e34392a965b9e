package cli

import (
	"bufio"
	"encoding/json"
	"io"
	"maps"

	operatorv1 "github.com/openshift/api/operator/v1"
	"go.yaml.in/yaml/v2"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"nodeperch.dev/perch/render"
)

// printObjects writes what oc apply reads: a YAML stream, or a JSON List.
func printObjects(out io.Writer, format string, objects []render.Object) error {
	manifests := make([]map[string]any, len(objects))
	for i, object := range objects {
		var err error
		if manifests[i], err = manifestOf(object); err != nil {
			return err
		}
	}
	if format == "json" {
		return printJSONManifest(out, map[string]any{"apiVersion": "v1", "kind": "List", "items": manifests})
	}
	return printYAMLManifests(out, manifests...)
}

// printYAMLManifests uses version 2 of the YAML library, which lays out a document as oc does.
// sigs.k8s.io/yaml does so too, but it goes through JSON, and fails on some control characters in a string.
func printYAMLManifests(out io.Writer, manifests ...map[string]any) error {
	buffered := bufio.NewWriter(out)
	encoder := yaml.NewEncoder(buffered)
	for _, manifest := range manifests {
		if err := encoder.Encode(manifest); err != nil {
			return err
		}
	}
	return buffered.Flush()
}

func printJSONManifest(out io.Writer, manifest map[string]any) error {
	encoder := json.NewEncoder(out)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(manifest)
}

// manifestOf leaves out what Go's types add to an object and its author did not write.
func manifestOf(object render.Object) (map[string]any, error) {
	manifest, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
	if err != nil {
		return nil, err
	}
	kind, err := render.KindOf(object)
	if err != nil {
		return nil, err
	}
	manifest["apiVersion"], manifest["kind"] = kind.APIVersion, kind.Name
	delete(manifest, "status")
	unstructured.RemoveNestedField(manifest, "spec", "configuration")
	spec, _ := manifest["spec"].(map[string]any)
	if settings, ok := object.(*operatorv1.MachineConfiguration); ok {
		manifest["spec"] = map[string]any{"nodeDisruptionPolicy": policyOf(settings)}
	}
	maps.DeleteFunc(spec, func(field string, value any) bool {
		// A false that a pointer holds, such as autoSizingReserved, was written and means something.
		return value == nil || value == "" || value == false && (field == "fips" || field == "paused")
	})
	return manifest, nil
}

// policyOf leaves out the empty parts of a node disruption policy. The API server refuses an sshkey without actions.
func policyOf(settings *operatorv1.MachineConfiguration) map[string]any {
	policy := settings.Spec.NodeDisruptionPolicy
	parts, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(&policy) // The whole object has converted.
	rules := map[string]int{"files": len(policy.Files), "units": len(policy.Units), "sshkey": len(policy.SSHKey.Actions)}
	maps.DeleteFunc(parts, func(part string, _ any) bool { return rules[part] == 0 })
	return parts
}
