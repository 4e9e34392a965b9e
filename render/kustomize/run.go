// Package kustomize runs kustomize in a child process.
//
// As a library, kustomize keeps global state, cannot be cancelled, may panic or eat all memory, and
// reaches for the network and for git past the file system that it is given. The child is this same
// program. It sees only the files in its Job, inherits no environment, and is killed at its limits.
package kustomize

import (
	"bytes"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime/debug"
	"time"

	"nodeperch.dev/perch/render"
)

// Job is all that the child gets to see.
type Job struct {
	// Files are keyed by their slash-separated path from the root.
	Files map[string][]byte
	// Folders are the kustomizations to build.
	Folders []string
	// Groups are the API groups whose objects are wanted whole.
	Groups []string
	// Kinds are further kinds whose objects are wanted whole, if JSON can hold them.
	Kinds []string
	// NoSchema spares the load of Kubernetes' OpenAPI schema, which only merging its own kinds needs.
	NoSchema bool
	Limits   Limits
}

// Limits end a build that goes past them.
type Limits struct {
	Time time.Duration
	// Memory and Output are in bytes.
	Memory, Output int
}

// Object is one object of kustomize's output.
type Object struct {
	APIVersion, Kind, Name string
	// JSON is set for the Job's Groups and Kinds.
	JSON []byte
}

// response is what the child writes back.
type response struct {
	Objects  []Object
	Problems render.Problems
}

// Run builds the job's folders. The error is render.Problems when the files are at fault,
// and their File is then the folder of a kustomization, or empty.
func Run(ctx context.Context, job Job) ([]Object, error) {
	limited, cancel := context.WithTimeout(ctx, job.Limits.Time)
	defer cancel()

	output, err := runChild(limited, job)
	exit, exited := errors.AsType[*exec.ExitError](err)
	switch {
	case err == nil:
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case limited.Err() != nil:
		return nil, limitExceeded(job.Limits.Time.String())
	case exited && exit.ExitCode() == exitOutOfMemory:
		return nil, limitExceeded(fmt.Sprintf("%d MiB of memory", job.Limits.Memory>>20))
	case exited && exit.ExitCode() == exitCrashed:
		return nil, crashed()
	default:
		return nil, fmt.Errorf("run kustomize: %w", err)
	}
	var reply response
	if err := gob.NewDecoder(bytes.NewReader(output)).Decode(&reply); err != nil {
		return nil, fmt.Errorf("read kustomize's output: %w", err)
	}
	if len(reply.Problems) > 0 {
		return nil, reply.Problems
	}
	return reply.Objects, nil
}

func runChild(ctx context.Context, job Job) ([]byte, error) {
	program, err := os.Executable()
	if err != nil {
		return nil, err
	}
	var output bytes.Buffer
	child := exec.CommandContext(ctx, program, childArgument)
	// A nil Env would inherit the environment. Without PATH, kustomize finds no git or helm to run.
	child.Env = []string{}
	child.Stdout = &output
	// The pipe stays open until the child has ended, which is how the child knows that its parent lives.
	input, err := child.StdinPipe()
	if err != nil {
		return nil, err
	}
	if err := child.Start(); err != nil {
		return nil, err
	}
	sent := gob.NewEncoder(input).Encode(job)
	// Memory peaks while the child runs, and this process has nothing else to do, so it hands back what loading the files has left.
	debug.FreeOSMemory()
	if err := child.Wait(); err != nil {
		return nil, err
	}
	return output.Bytes(), sent
}

func limitExceeded(limit string) render.Problems {
	return render.Problems{{
		Cause: "kustomize needs more than " + limit,
		Fix:   "look for a patch or replacement that multiplies its input, or split the folder between Rollouts",
	}}
}

func crashed() render.Problems {
	return render.Problems{{Cause: "kustomize crashed on this input", Fix: "run kustomize build to see where"}}
}
