package host

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
)

// EncodeRequest compresses a request for a program on a node, so that the largest change fits into a Secret.
func EncodeRequest[T any](request T) ([]byte, error) {
	var buffer bytes.Buffer
	compressor, _ := gzip.NewWriterLevel(&buffer, gzip.BestSpeed) // The level is valid.
	err := errors.Join(json.NewEncoder(compressor).Encode(request), compressor.Close())
	return buffer.Bytes(), err
}

// DecodeRequest reads what EncodeRequest wrote.
func DecodeRequest[T any](encoded io.Reader) (request T, err error) {
	plain, err := gzip.NewReader(encoded)
	if err != nil {
		return request, fmt.Errorf("reading the request: %w", err)
	}
	decoder := json.NewDecoder(plain)
	decoder.DisallowUnknownFields() // A program must not answer for what it does not understand.
	if err := decoder.Decode(&request); err != nil {
		return request, fmt.Errorf("reading the request: %w; use the controller's version as the probe's image", err)
	}
	return request, nil
}
