//go:build !linux

package host

import (
	"io/fs"
	"os"
	"syscall"
)

// Nodes run Linux. These functions only let the CLI and the sandbox compile elsewhere.

// Label finds no SELinux context.
func Label(string) (string, error) { return "", nil }

func labelOf(*os.File) (string, error) { return "", nil }

func setLabel(*os.File, string) error { return nil }

func owner(fs.FileInfo) (uid, gid int) { return SameOwner, SameOwner }

func chroot(string) *syscall.SysProcAttr { return nil }
