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
	"slices"
	"strings"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/node/host"
	"nodeperch.dev/perch/render/mco"
)

var errNotAFile = errors.New("is not a regular file")

func (h Host) checkFiles(files []mco.PathChange) Finding {
	switch wrong, unread := h.mismatches(files); {
	case len(wrong) > 0:
		return Fail("%s", firstFew(wrong, "; "))
	case len(unread) > 0:
		return Inconclusive("%s", firstFew(unread, "; "))
	}
	return passed()
}

func (h Host) mismatches(files []mco.PathChange) (wrong, unread []string) {
	for _, file := range files {
		switch fault, err := h.mismatch(file); {
		case err != nil:
			unread = append(unread, err.Error())
		case fault != "":
			wrong = append(wrong, file.Path+" "+fault)
		}
	}
	return wrong, unread
}

// mismatch says how a path differs from what is expected. It names no hash, since the file may be secret.
func (h Host) mismatch(file mco.PathChange) (string, error) {
	wanted := file.After
	switch {
	case wanted == nil:
		return h.leftover(file.Path, *file.Before)
	case wanted.Mask && h.isMask(file.Path):
		return "", nil
	case wanted.Mask:
		return "is not masked", nil
	}
	switch found, mode, err := h.fingerprint(file.Path); {
	case errors.Is(err, errNotAFile):
		return err.Error(), nil
	case err != nil:
		return "", err
	case found.Absent:
		return "is missing", nil
	case found.SHA256 != wanted.SHA256:
		return "has other contents than the config gives it", nil
	case mode != wanted.Mode:
		return fmt.Sprintf("has mode %04o, not %04o", mode, wanted.Mode), nil
	}
	return "", nil
}

// leftover says whether a path still has what the config no longer gives it.
func (h Host) leftover(name string, removed mco.DiskEntry) (string, error) {
	if removed.Mask {
		if h.isMask(name) {
			return "is still masked", nil
		}
		return "", nil
	}
	found, _, err := h.fingerprint(name)
	if err != nil && !errors.Is(err, errNotAFile) {
		return "", err
	}
	// If the OS ships these very contents, restoring the file has changed nothing.
	shipped, _, _ := h.fingerprint(path.Join("/usr", name))
	if found.SHA256 != removed.SHA256 || strings.HasPrefix(name, "/etc/") && shipped.SHA256 == removed.SHA256 {
		return "", nil
	}
	return "was removed, but is still there", nil
}

func (h Host) isMask(name string) bool {
	entry, _ := h.Get(name) // What cannot be read as a link is no mask.
	return entry.Is(mco.DiskEntry{Mask: true})
}

func (h Host) fingerprints(request Request) (fingerprints []v1alpha1.Fingerprint) {
	for _, name := range request.Fingerprint {
		fingerprint, mode, _ := h.fingerprint(name) // One that cannot be read stays empty; checkFiles says why.
		// The config may replace a secret of the node's own, which no plan knows to mask.
		if !fingerprint.Absent && mode&0o004 == 0 && !slices.Contains(request.EvenIfPrivate, name) {
			fingerprint = v1alpha1.Fingerprint{}
		}
		fingerprints = append(fingerprints, fingerprint)
	}
	return fingerprints
}

func (h Host) fingerprint(path string) (v1alpha1.Fingerprint, fs.FileMode, error) {
	resolved, info, err := h.stat(path)
	switch {
	case host.IsAbsent(err):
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

type lineCounter int

func (c *lineCounter) Write(data []byte) (int, error) {
	*c += lineCounter(bytes.Count(data, []byte{'\n'}))
	return len(data), nil
}
