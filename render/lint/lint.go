// Package lint checks one node object at a time for what the API server or the Machine Config
// Operator (MCO) would refuse, would choke on later, or would silently ignore. It needs no cluster.
package lint

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"sync/atomic"

	configv1 "github.com/openshift/api/config/v1"
	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	operatorv1 "github.com/openshift/api/operator/v1"
	operatorv1alpha1 "github.com/openshift/api/operator/v1alpha1"

	"nodeperch.dev/perch/render"
	"nodeperch.dev/perch/render/fields"
)

// maxObjectSize is what etcd stores under one key.
const maxObjectSize = 1536 << 10

// Checker checks the objects of one build. The zero value is ready, also for concurrent use.
type Checker struct {
	decompressed atomic.Int64
}

// Report is the outcome for one object. Its problems and warnings have Object and Field set.
type Report struct {
	// Object is as the API server would return it, without the server's fields and Perch's marks.
	Object   render.Object
	Problems render.Problems
	Warnings []render.Problem
}

// Check decodes and checks a manifest for which IsNodeObject holds. It changes the manifest.
func (c *Checker) Check(manifest map[string]any) Report {
	name, _ := manifest["kind"].(string)
	kind, err := render.KindNamed(name)
	if err != nil {
		return Report{Problems: render.AsProblems(err)}
	}
	r := Report{Object: kind.New()}
	c.check(&r, manifest)
	for _, problems := range [][]render.Problem{r.Problems, r.Warnings} {
		for i := range problems {
			problems[i].Object = render.KeyOf(r.Object)
		}
	}
	return r
}

func (c *Checker) check(r *Report, manifest map[string]any) {
	defer func() {
		// The MCO reads configs with the same libraries, and what crashes them must not crash the controller.
		if crash := recover(); crash != nil {
			r.refuse("", fmt.Sprintf("checking the object crashed: %v", crash), "look for an unusual or empty field")
		}
	}()
	clean(manifest)
	shape{report: r}.check(manifest, reflect.TypeOf(r.Object), "")

	// The values of the wrong shape have been removed, so the rest can be checked in the same run.
	spec, _ := manifest["spec"].(map[string]any)
	config, _ := spec["config"].(map[string]any)
	kubelet, _ := spec["kubeletConfig"].(map[string]any)
	if config != nil {
		checkIgnitionShape(r, config)
	}
	if kubelet != nil {
		checkKubeletShape(r, kubelet)
	}
	if _, isSettings := r.Object.(*operatorv1.MachineConfiguration); isSettings {
		keepOnlyPolicy(r, spec)
	}
	if size := decode(r, manifest, r.Object); size > maxObjectSize {
		r.refuse("", fmt.Sprintf("the object has %d bytes, and a cluster stores at most %d", size, maxObjectSize),
			"gzip its files, or ship them in an image")
	}
	checkMetadata(r)
	switch object := r.Object.(type) {
	case *mcfgv1.MachineConfig:
		c.checkMachineConfig(r, object, config)
	case *mcfgv1.MachineConfigPool:
		checkPool(r, object)
	case *mcfgv1.KubeletConfig:
		checkKubeletConfig(r, object, kubelet)
	case *mcfgv1.ContainerRuntimeConfig:
		checkRuntimeConfig(r, object)
	case *configv1.ImageDigestMirrorSet, *configv1.ImageTagMirrorSet, *operatorv1alpha1.ImageContentSourcePolicy:
		checkMirrorSet(r)
	case *operatorv1.MachineConfiguration:
		checkDisruptionPolicy(r, object)
	default:
		r.refuse("kind", "Perch has no checks for this kind", "")
	}
}

// decode goes by way of JSON, which leaves embedded objects compact and sorted as the API server does.
func decode(r *Report, value, into any) (size int) {
	data, err := json.Marshal(value)
	if err == nil {
		err = json.Unmarshal(data, into)
	}
	if err != nil {
		r.refuse("", "cannot be decoded: "+err.Error(), "")
	}
	return len(data)
}

// refuse keeps the first problem of a field: a later one follows from it.
func (r *Report) refuse(field, cause, fix string) {
	if field == "" || !r.refused(field) {
		r.add(render.Problem{Field: field, Cause: cause, Fix: fix})
	}
}

// maxProblems keeps one garbled object from flooding the output, and the search for repeats short.
const maxProblems = 100

func (r *Report) add(problem render.Problem) {
	if len(r.Problems) < maxProblems {
		r.Problems = append(r.Problems, problem)
	}
}

func (r *Report) refused(field string) bool {
	return slices.ContainsFunc(r.Problems, func(p render.Problem) bool { return p.Field == field })
}

func (r *Report) warn(field, cause, fix string) {
	if len(r.Warnings) < maxProblems {
		r.Warnings = append(r.Warnings, render.Problem{Field: field, Cause: cause, Fix: fix})
	}
}

func join(field, key string) string { return fields.Join(field, key) }

func index(field string, i int) string { return field + "." + strconv.Itoa(i) }
