package controlplane

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
)

// A watchdog is a named pipe that only this process holds open for writing. However the process ends, the pipe's readers
// get an end of file, and kill the servers.
type watchdog struct {
	dir  string
	pipe *os.File
}

func newWatchdog(dir string) (*watchdog, error) {
	path := filepath.Join(dir, "watchdog")
	if err := syscall.Mkfifo(path, 0o600); err != nil {
		return nil, fmt.Errorf("making the pipe %s: %w", path, err)
	}
	pipe, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	return &watchdog{dir: dir, pipe: pipe}, nil
}

// launcher leaves a watcher behind and becomes the server, so $$ is the server's process.
// envtest first asks each server for its --help, which takes long and is not needed.
const launcher = `#!/bin/sh
[ "$1" = --help ] && exit
dir=%s
exec 3<"$dir/watchdog"
(trap '' TERM; read -r _ <&3; kill -KILL $$; sleep 1; rm -rf "$dir") &
exec %s "$@" >"$0.log" 2>&1
`

// wrap returns a program that runs binary until the watchdog is closed.
func (w *watchdog) wrap(binary string) (string, error) {
	if _, err := exec.LookPath(binary); err != nil {
		return "", err
	}
	path := filepath.Join(w.dir, "run-"+filepath.Base(binary))
	return path, os.WriteFile(path, fmt.Appendf(nil, launcher, quote(w.dir), quote(binary)), 0o700)
}

func (w *watchdog) close() error { return w.pipe.Close() }

func quote(word string) string { return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'" }
