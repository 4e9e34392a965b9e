package probe

import (
	"errors"
	"strings"
	"syscall"
)

func selinuxLabel(path string) (string, error) {
	value := make([]byte, 4096)
	size, err := syscall.Getxattr(path, "security.selinux", value)
	switch {
	case errors.Is(err, syscall.ENODATA) || errors.Is(err, syscall.ENOTSUP):
		return "", nil
	case err != nil:
		return "", err
	}
	return strings.TrimRight(string(value[:size]), "\x00"), nil
}
