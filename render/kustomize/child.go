package kustomize

import (
	"encoding/gob"
	"fmt"
	"io"
	"net/http"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"slices"
	"time"

	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/openapi"

	"nodeperch.dev/perch/render"
)

const childArgument = "--be-kustomize"

const (
	exitNoParent = 1
	// exitCrashed is the Go runtime's code for a panic or a stack overflow.
	exitCrashed     = 2
	exitOutOfMemory = 3
)

// Any program that links this package can be the child, test binaries included, and needs no hook in its main.
func init() {
	if len(os.Args) == 2 && os.Args[1] == childArgument {
		os.Exit(serve())
	}
}

func serve() int {
	var job Job
	if gob.NewDecoder(os.Stdin).Decode(&job) != nil {
		return exitNoParent
	}
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		os.Exit(exitNoParent)
	}()
	go watchMemory(job.Limits.Memory)
	http.DefaultTransport = offline{}
	if job.NoSchema {
		openapi.SuppressBuiltInSchemaUse()
	}
	output := os.Stdout
	os.Stdout = os.Stderr // Nothing that kustomize prints may get into the answer.
	if gob.NewEncoder(output).Encode(build(job)) != nil {
		return exitNoParent
	}
	return 0
}

func build(job Job) response {
	options := krusty.MakeDefaultOptions()
	options.LoadRestrictions = types.LoadRestrictionsNone // The job's files are the restriction.
	files := newFileSystem(job.Files)
	var reply response
	size := 0
	for _, folder := range job.Folders {
		built, err := krusty.MakeKustomizer(options).Run(files, absolute(folder))
		if err != nil {
			reply.Problems = append(reply.Problems, explain(folder, err))
			continue
		}
		for _, resource := range built.Resources() {
			object := Object{APIVersion: resource.GetApiVersion(), Kind: resource.GetKind(), Name: resource.GetName()}
			if slices.Contains(job.Groups, resource.GetGvk().Group) {
				if object.JSON, err = resource.MarshalJSON(); err != nil {
					problem := explain(folder, err)
					problem.Object = render.Key{Kind: object.Kind, Name: object.Name}
					reply.Problems = append(reply.Problems, problem)
				}
			} else if slices.Contains(job.Kinds, object.Kind) {
				object.JSON, _ = resource.MarshalJSON() // Perch skips the object, so it is not Perch's to refuse.
			}
			if size += len(object.JSON) + len(object.Name); size > job.Limits.Output {
				return response{Problems: limitExceeded(fmt.Sprintf("%d MiB for its output", job.Limits.Output>>20))}
			}
			reply.Objects = append(reply.Objects, object)
		}
	}
	return reply
}

// watchMemory ends the process at the limit. Go's own limit is soft: it only makes the collector work harder.
func watchMemory(limit int) {
	debug.SetMemoryLimit(int64(limit) * 3 / 4)
	debug.SetMaxStack(limit / 4)
	heap := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	for range time.Tick(10 * time.Millisecond) {
		if metrics.Read(heap); float64(heap[0].Value.Uint64()) > float64(limit) {
			os.Exit(exitOutOfMemory)
		}
	}
}

// offline stands in for the network, for a URL that only appears in the course of the build.
type offline struct{}

func (offline) RoundTrip(*http.Request) (*http.Response, error) { return nil, errOffline }
