package probe

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"nodeperch.dev/perch/api/v1alpha1"
)

// Request tells the probe what to look at. It holds hashes of secret files, so it travels in a Secret.
type Request struct {
	// Fingerprint lists the files whose fingerprints may be shown, at most MaxFingerprints.
	Fingerprint []string `json:"fingerprint,omitempty"`
	// EvenIfPrivate lists the paths in Fingerprint that get a fingerprint even if only their owner may read them.
	EvenIfPrivate []string `json:"evenIfPrivate,omitempty"`
	// Expect is unset before the change, when the probe only takes the baseline.
	Expect *Expectation `json:"expect,omitempty"`
}

// Expectation is what must hold once the node has the change.
type Expectation struct {
	// Files are those that the change writes or removes.
	Files []File `json:"files,omitempty"`
	// Units are the systemd units whose files the change writes or removes.
	Units []string `json:"units,omitempty"`
	// Baseline is unset for a node that was not seen before the change.
	Baseline *v1alpha1.NodeBaseline `json:"baseline,omitempty"`
	// Checks are the entries of the Rollout's spec.checks that the probe runs.
	Checks []v1alpha1.Check `json:"checks,omitempty"`
}

// File is a file that a change writes or removes.
type File struct {
	Path string `json:"path"`
	// SHA256 is the hash of the new contents. For a removed file, it is the hash of the old contents.
	SHA256  string      `json:"sha256"`
	Mode    fs.FileMode `json:"mode,omitempty"`
	Removed bool        `json:"removed,omitempty"`
}

// Encode compresses the request, so that the largest change fits into a Secret.
func (r Request) Encode() ([]byte, error) {
	var buffer bytes.Buffer
	compressor, _ := gzip.NewWriterLevel(&buffer, gzip.BestSpeed) // The level is valid.
	err := errors.Join(json.NewEncoder(compressor).Encode(r), compressor.Close())
	return buffer.Bytes(), err
}

func decodeRequest(encoded io.Reader) (Request, error) {
	plain, err := gzip.NewReader(encoded)
	if err != nil {
		return Request{}, fmt.Errorf("reading the request: %w", err)
	}
	var request Request
	decoder := json.NewDecoder(plain)
	decoder.DisallowUnknownFields() // A probe must not pass what it does not understand.
	if err := decoder.Decode(&request); err != nil {
		return Request{}, fmt.Errorf("reading the request: %w; use the controller's version as the probe's image", err)
	}
	return request, nil
}
