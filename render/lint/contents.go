package lint

import (
	"bytes"
	"fmt"
	"strings"

	ign "github.com/coreos/ignition/v2/config/v3_5/types"
	"k8s.io/utils/ptr"

	"nodeperch.dev/perch/render"
)

// maxDecompressed bounds all files of a build together.
const maxDecompressed = 256 << 20

// checkContents reads a file as the MCO's daemon will, which is after it has drained the node.
func (c *Checker) checkContents(r *Report, field, path string, contents ign.Resource) {
	compression := ptr.Deref(contents.Compression, "")
	oneOf(r, field+".compression", compression, "gzip")
	if contents.Source == nil || r.refused(field+".compression") {
		return
	}
	if !strings.HasPrefix(*contents.Source, "data:") {
		r.refuse(field+".source", "the source is not a data: URL, and the MCO reads no other",
			"embed the contents as data:;base64,..., or write data:, for an empty file")
		return
	}
	if c.decompressed.Load() > maxDecompressed {
		return // The file that went past the limit has the problem.
	}
	data, err := render.Contents(contents)
	size := len(data)
	if err != nil && compression != "" && strings.Contains(err.Error(), "more than") {
		size = render.MaxFileSize
	}
	switch {
	case c.decompressed.Add(int64(size)) > maxDecompressed:
		r.refuse(field+".source", fmt.Sprintf("with this file, the build holds more than %d MiB once decompressed", maxDecompressed>>20), "ship large files in an image")
	case err != nil:
		r.refuse(field+".source", err.Error(), sourceFix(*contents.Source, err))
	default:
		checkHash(r, field+".verification.hash", contents.Verification, data)
		if bytes.HasPrefix(data, []byte("\x1f\x8b\x08")) && !strings.HasSuffix(path, "gz") {
			r.warn(field, "the file would be written gzipped", "set compression: gzip")
		}
	}
}

func sourceFix(source string, err error) string {
	header, _, _ := strings.Cut(source, ",")
	switch {
	case strings.Contains(err.Error(), "more than"):
		return "ship large files in an image"
	case strings.Contains(err.Error(), "gunzip"):
		return "gzip the contents before encoding them, or remove compression"
	case strings.HasSuffix(header, "base64"):
		return "write data:;base64, and then the whole output of base64 -w0, on one line"
	}
	return "write data:, and percent-encode the contents, spaces and line ends included, or use data:;base64,"
}

// checkHash matters to new machines only: the daemon ignores the hash, and Ignition fails the boot.
func checkHash(r *Report, field string, verification ign.Verification, data []byte) {
	// The right hash is not named: that of a short secret would give it away.
	if !render.Verifies(verification, data) {
		r.refuse(field, "the hash is not that of the contents, so new machines would fail to boot",
			"write sha512- and the sha512sum of the uncompressed file, or remove the hash")
	}
}
