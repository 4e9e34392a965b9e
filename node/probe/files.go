package probe

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"
	"syscall"

	"nodeperch.dev/perch/api/v1alpha1"
)

var errNotAFile = errors.New("is not a regular file")

func (h Host) checkFiles(files []File) Finding {
	var wrong, unread []string
	for _, file := range files {
		switch fault, err := h.fileMismatch(file); {
		case err != nil:
			unread = append(unread, err.Error())
		case fault != "":
			wrong = append(wrong, file.Path+" "+fault)
		}
	}
	switch {
	case len(wrong) > 0:
		return Fail("%s", firstFew(wrong, "; "))
	case len(unread) > 0:
		return Inconclusive("%s", firstFew(unread, "; "))
	}
	return passed()
}

// fileMismatch says how a file differs from what is expected. It names no hash, since the file may be secret.
func (h Host) fileMismatch(file File) (string, error) {
	found, mode, err := h.fingerprint(file.Path)
	switch {
	case err != nil && !errors.Is(err, errNotAFile):
		return "", err
	case file.Removed:
		if found.SHA256 == file.SHA256 && !h.isFactoryDefault(file) {
			return "was removed, but is still there", nil
		}
	case err != nil:
		return err.Error(), nil
	case found.Absent:
		return "is missing", nil
	case found.SHA256 != file.SHA256:
		return "has other contents than the config gives it", nil
	case mode != file.Mode:
		return fmt.Sprintf("has mode %04o, not %04o", mode, file.Mode), nil
	}
	return "", nil
}

// isFactoryDefault reports whether the OS ships these very contents, so that restoring the file changed nothing.
func (h Host) isFactoryDefault(file File) bool {
	shipped, _, _ := h.fingerprint(path.Join("/usr", file.Path))
	return strings.HasPrefix(file.Path, "/etc/") && shipped.SHA256 == file.SHA256
}

func (h Host) fingerprint(path string) (v1alpha1.Fingerprint, fs.FileMode, error) {
	resolved, info, err := h.stat(path)
	switch {
	case isAbsent(err):
		return v1alpha1.Fingerprint{Absent: true}, 0, nil
	case err != nil:
		return v1alpha1.Fingerprint{}, 0, err
	case !info.Mode().IsRegular(): // Reading a pipe or a device might never end.
		return v1alpha1.Fingerprint{}, 0, errNotAFile
	}
	file, err := os.Open(resolved)
	if err != nil {
		return v1alpha1.Fingerprint{}, 0, err
	}
	defer func() { _ = file.Close() }()

	hash, lines := sha256.New(), new(lineCounter)
	if _, err := io.Copy(io.MultiWriter(hash, lines), file); err != nil {
		return v1alpha1.Fingerprint{}, 0, err
	}
	return v1alpha1.Fingerprint{SHA256: hex.EncodeToString(hash.Sum(nil)), Lines: int32(*lines)}, info.Mode().Perm(), nil
}

func isAbsent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

type lineCounter int

func (c *lineCounter) Write(data []byte) (int, error) {
	*c += lineCounter(bytes.Count(data, []byte{'\n'}))
	return len(data), nil
}
