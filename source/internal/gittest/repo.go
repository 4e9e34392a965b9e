// Package gittest serves repositories to tests: the real git, behind HTTP, HTTPS and SSH on loopback.
package gittest

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// Files maps paths to contents.
type Files map[string]string

// Repo is a bare repository, and a working copy that pushes to it.
type Repo struct {
	t testing.TB
	// Bare and Work are their folders.
	Bare, Work string
}

// NewRepo returns an empty repository whose default branch is main.
func NewRepo(t testing.TB) *Repo {
	root := t.TempDir()
	r := &Repo{t: t, Bare: filepath.Join(root, "nodes.git"), Work: filepath.Join(root, "work")}
	Run(t, root, "git", "init", "--quiet", "--template=", "--bare", "--initial-branch=main", r.Bare)
	Run(t, root, "git", "init", "--quiet", "--template=", "--initial-branch=main", r.Work)
	return r
}

// Git runs git in the working copy.
func (r *Repo) Git(args ...string) string {
	r.t.Helper()
	return Run(r.t, r.Work, "git", args...)
}

// OnServer runs git in the bare repository.
func (r *Repo) OnServer(args ...string) string {
	r.t.Helper()
	return Run(r.t, r.Bare, "git", args...)
}

// Commit writes files, commits all changes, pushes, and returns the commit's hash.
func (r *Repo) Commit(message string, files Files, flags ...string) string {
	r.t.Helper()
	for name, content := range files {
		Write(r.t, filepath.Join(r.Work, name), content)
	}
	r.Git("add", "--all")
	r.Git(append([]string{"commit", "--quiet", "--allow-empty", "--message", message}, flags...)...)
	r.Push()
	return r.Git("rev-parse", "HEAD")
}

// Push forces the working copy's branch and tags onto the server.
func (r *Repo) Push() {
	r.t.Helper()
	r.Git("push", "--quiet", "--force", "--tags", r.Bare, "HEAD")
}

// AllowFilters lets clients fetch parts of a commit, with only the filters that large hosts allow.
func (r *Repo) AllowFilters() {
	r.t.Helper()
	r.OnServer("config", "uploadpack.allowFilter", "true")
	r.OnServer("config", "uploadpack.allowReachableSHA1InWant", "true")
	r.OnServer("config", "uploadpackfilter.tree.maxDepth", "0")
}

// Hook installs a shell script as one of the server's hooks.
func (r *Repo) Hook(name, script string) {
	r.t.Helper()
	path := filepath.Join(r.Bare, "hooks", name)
	Write(r.t, path, "#!/bin/sh\n"+script+"\n")
	Must(r.t, os.Chmod(path, 0o700))
}

// Run runs a program, out of reach of the user's Git settings, and returns what it prints.
func Run(t testing.TB, dir, program string, args ...string) string {
	t.Helper()
	command := exec.Command(program, args...)
	command.Dir, command.Env = dir, environment()
	var complaints strings.Builder
	command.Stderr = &complaints
	output, err := command.Output()
	if err != nil {
		t.Fatalf("%s %s: %v\n%s", program, strings.Join(args, " "), err, &complaints)
	}
	return strings.TrimSpace(string(output))
}

func environment() []string {
	return []string{
		"PATH=" + os.Getenv("PATH"), "GNUPGHOME=" + os.Getenv("GNUPGHOME"), "GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_CONFIG_NOSYSTEM=1",
		"GIT_AUTHOR_NAME=test", "GIT_AUTHOR_EMAIL=test@example.com", "GIT_COMMITTER_NAME=test", "GIT_COMMITTER_EMAIL=test@example.com",
	}
}

// Write writes a file, and the folders that it needs.
func Write(t testing.TB, path, content string) {
	t.Helper()
	Must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	Must(t, os.WriteFile(path, []byte(content), 0o600))
}

// Must ends the test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// WantError ends the test unless the error holds the text.
func WantError(t testing.TB, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("got error %v, want one with %q", err, text)
	}
}
