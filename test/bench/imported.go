package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"

	"nodeperch.dev/perch/internal/sandbox/gitserver"
)

// imported is a served repository that git fast-import writes to. It has no work tree, which for 100,000 files would take minutes.
type imported struct {
	*gitserver.Repo
	// revision is the last commit.
	revision string
}

// startImported serves 200 configs, and if asked 1 GB of other files in the same commit.
func startImported(ctx context.Context, dir string, large bool) (*imported, error) {
	server, err := gitserver.Start(ctx, dir)
	if err != nil {
		return nil, err
	}
	r := &imported{Repo: server}
	for _, setting := range []string{"uploadpack.allowFilter", "uploadpack.allowAnySHA1InWant"} {
		_, configErr := r.Git(ctx, "config", setting, "true")
		err = errors.Join(err, configErr)
	}
	if err = errors.Join(err, r.commit(ctx, repo{200}.files(), nil)); err == nil && large {
		err = r.commit(ctx, nil, writeOtherFiles)
	}
	if err != nil {
		server.Stop()
	}
	return r, err
}

// writeOtherFiles writes 100,000 files of random bytes: one of 70 MB, and the others of 10 kB in 1,000 folders.
func writeOtherFiles(stream io.Writer) {
	random := rand.NewChaCha8([32]byte{})
	file := func(name string, size int64) {
		fmt.Fprintf(stream, "M 100644 inline %s\ndata %d\n", name, size)
		_, _ = io.CopyN(stream, random, size) // The stream keeps its first error.
	}
	file("video.mp4", 70_000_000)
	for i := range 99_999 {
		file(fmt.Sprintf("apps/%03d/%02d.bin", i/100, i%100), 10_000)
	}
}

// commit adds files to the branch, and whatever more writes in fast-import's format, if it is not nil.
func (r *imported) commit(ctx context.Context, files gitserver.Files, more func(io.Writer)) error {
	dir, err := r.Git(ctx, "rev-parse", "--absolute-git-dir")
	if err != nil {
		return err
	}
	args := []string{"--git-dir", dir, "fast-import", "--quiet"}
	if more != nil { // Random bytes neither compress nor make deltas, and trying would take most of the time.
		args = append([]string{"-c", "core.compression=0"}, append(args, "--depth=0")...)
	}
	command := exec.CommandContext(ctx, "git", args...)
	command.Env, command.Stderr = []string{"GIT_CONFIG_NOSYSTEM=1"}, os.Stderr
	pipe, err := command.StdinPipe()
	if err := errors.Join(err, command.Start()); err != nil {
		return err
	}
	stream := bufio.NewWriterSize(pipe, 1<<16)
	fmt.Fprintf(stream, "commit refs/heads/%s\ncommitter Bench <bench@example.com> 0 +0000\ndata 7\nChange\n", gitserver.Branch)
	if r.revision != "" {
		fmt.Fprintf(stream, "from %s\n", r.revision)
	}
	for name, contents := range files {
		fmt.Fprintf(stream, "M 100644 inline %s\ndata %d\n%s\n", name, len(contents), contents)
	}
	if more != nil {
		more(stream)
	}
	if err := errors.Join(stream.Flush(), pipe.Close(), command.Wait()); err != nil {
		return err
	}
	r.revision, err = r.Git(ctx, "rev-parse", gitserver.Branch)
	return err
}
