package cluster

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"reflect"
	"regexp"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/yaml"

	"nodeperch.dev/perch/render/mco"
)

// ReadFile is Read for the output of oc get -o yaml or -o json. It also shows each object of a known kind to visit.
func ReadFile(name string, visit func(runtime.Object)) (*mco.Cluster, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()

	c := &mco.Cluster{}
	// PowerShell redirects output as UTF-16.
	documents := yaml.NewYAMLOrJSONDecoder(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), 4096)
	for {
		var document json.RawMessage
		err := documents.Decode(&document)
		if errors.Is(err, io.EOF) {
			// An oc get that fails leaves an empty file, and a plan against that would take the cluster for empty.
			if reflect.ValueOf(c).Elem().IsZero() {
				return nil, fmt.Errorf("%s holds no pool, config, node or other object that Perch reads; check that the oc get -o yaml that wrote it succeeded", name)
			}
			sort(c)
			return c, nil
		}
		if err == nil {
			err = addDocument(c, document, visit)
		} else {
			err = withoutValues(err)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w; give the output of oc get -o yaml", name, err)
		}
	}
}

// withoutValues keeps a decoder's message only if it gives a line or an offset. The others quote the file, which may hold a password.
func withoutValues(err error) error {
	if _, unread := errors.AsType[*fs.PathError](err); unread || regexp.MustCompile(`^(error converting YAML to JSON: yaml: line|json: offset) \d+: `).MatchString(err.Error()) {
		return err
	}
	return errors.New("it is not valid YAML or JSON")
}

func addDocument(c *mco.Cluster, document json.RawMessage, visit func(runtime.Object)) error {
	if len(document) == 0 || string(document) == "null" {
		return nil
	}
	var head struct {
		APIVersion, Kind string
		Items            []json.RawMessage
	}
	if json.Unmarshal(document, &head) != nil || head.Kind == "" {
		return errors.New("a document is not a Kubernetes object")
	}
	for _, item := range head.Items {
		if err := addDocument(c, item, visit); err != nil {
			return err
		}
	}
	kind := schema.FromAPIVersionAndKind(head.APIVersion, head.Kind)
	if kind.Kind == "OSImageStream" {
		kind.Version = "v1" // Its alpha version has the same fields.
	}
	if head.Items != nil || !Scheme().Recognizes(kind) {
		return nil
	}
	object, err := Scheme().New(kind)
	if err == nil {
		err = json.Unmarshal(document, object)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", head.Kind, err)
	}
	add(c, object)
	visit(object)
	return nil
}
