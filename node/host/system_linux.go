package host

import (
	"errors"
	"io/fs"
	"os"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

const labelAttribute = "security.selinux"

// Label returns the SELinux context of a path, which is empty if it has none.
func Label(path string) (string, error) {
	return readLabel(func(value []byte) (int, error) { return unix.Getxattr(path, labelAttribute, value) })
}

func labelOf(file *os.File) (string, error) {
	return readLabel(func(value []byte) (int, error) { return unix.Fgetxattr(int(file.Fd()), labelAttribute, value) })
}

func readLabel(get func(value []byte) (int, error)) (string, error) {
	value := make([]byte, 4096)
	size, err := get(value)
	switch {
	case errors.Is(err, unix.ENODATA) || errors.Is(err, unix.ENOTSUP):
		return "", nil
	case err != nil:
		return "", err
	}
	return strings.TrimRight(string(value[:size]), "\x00"), nil
}

func setLabel(file *os.File, label string) error {
	if label == "" {
		return nil
	}
	return unix.Fsetxattr(int(file.Fd()), labelAttribute, []byte(label+"\x00"), 0)
}

func owner(info fs.FileInfo) (uid, gid int) {
	stat := info.Sys().(*syscall.Stat_t)
	return int(stat.Uid), int(stat.Gid)
}

func chroot(root string) *syscall.SysProcAttr { return &syscall.SysProcAttr{Chroot: root} }
