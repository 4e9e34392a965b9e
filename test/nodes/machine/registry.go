//go:build linux

package machine

import (
	"archive/tar"
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
)

// The images that nodes can pull. With the tag latest, the kubelet would pull them for each pod.
const (
	PerchImage = "registry.test/perch:v1"
	// StandInImage runs until it is stopped. It also has the program machine-config-daemon.
	StandInImage = "registry.test/standin:v1"
)

// RegistrySettings is the file that tells a node's runtime where the registry is.
const RegistrySettings = "/etc/containers/certs.d/registry.test/hosts.toml"

// registry serves the part of the OCI distribution API that a pull needs.
type registry struct {
	// contents has blobs and manifests by their digest, and the top manifest of each image by the image's name.
	contents map[string][]byte
}

func serveRegistry(sources Sources) error {
	r := registry{contents: map[string][]byte{}}
	if err := errors.Join(r.addLayout(PerchImage, sources.PerchImage), r.addStandIn(sources.StandIn)); err != nil {
		return err
	}
	listener, err := net.Listen("tcp", Gateway+":5000")
	if err != nil {
		return err
	}
	mux := http.NewServeMux()
	mux.Handle("GET /v2/{image}/{kind}/{reference}", r)
	go func() { _ = http.Serve(listener, mux) }() // It serves until the process ends.
	return nil
}

func (r registry) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	key := request.PathValue("reference")
	if !strings.HasPrefix(key, "sha256:") {
		key = "registry.test/" + request.PathValue("image") + ":" + key
	}
	content, found := r.contents[key]
	if !found {
		http.NotFound(w, request)
		return
	}
	var manifest struct{ MediaType string }
	if request.PathValue("kind") == "manifests" && json.Unmarshal(content, &manifest) == nil {
		w.Header().Set("Content-Type", manifest.MediaType)
	}
	w.Header().Set("Docker-Content-Digest", digest(content))
	w.Header().Set("Content-Length", strconv.Itoa(len(content)))
	_, _ = w.Write(content) // A node may go down in the middle of a pull.
}

func digest(content []byte) string { return fmt.Sprintf("sha256:%x", sha256.Sum256(content)) }

// add stores content, and returns its descriptor as JSON.
func (r registry) add(mediaType string, content []byte) string {
	r.contents[digest(content)] = content
	return fmt.Sprintf(`{"mediaType": %q, "digest": %q, "size": %d}`, mediaType, digest(content), len(content))
}

func (r registry) addLayout(image, dir string) error {
	blobs, err := filepath.Glob(filepath.Join(dir, "blobs/sha256/*"))
	if err != nil {
		return err
	}
	var content []byte
	for _, path := range append(blobs, filepath.Join(dir, "index.json")) {
		if content, err = os.ReadFile(path); err != nil {
			return err
		}
		r.contents[digest(content)] = content
	}
	r.contents[image] = content
	return nil
}

func (r registry) addStandIn(path string) error {
	program, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	var files bytes.Buffer
	archive := tar.NewWriter(&files)
	err = archive.WriteHeader(&tar.Header{Name: "bin/pause", Mode: 0o755, Size: int64(len(program))})
	_, errWrite := archive.Write(program)
	link := &tar.Header{Name: "bin/machine-config-daemon", Typeflag: tar.TypeSymlink, Linkname: "pause"}
	if err := errors.Join(err, errWrite, archive.WriteHeader(link), archive.Close()); err != nil {
		return err
	}
	const oci = "application/vnd.oci.image."
	config := fmt.Appendf(nil, `{"os": "linux", "architecture": %q, "config": {"Entrypoint": ["/bin/pause"], "Env": ["PATH=/bin"]},
		"rootfs": {"type": "layers", "diff_ids": [%q]}}`, runtime.GOARCH, digest(files.Bytes()))
	manifest := fmt.Appendf(nil, `{"schemaVersion": 2, "mediaType": %q, "config": %s, "layers": [%s]}`,
		oci+"manifest.v1+json", r.add(oci+"config.v1+json", config), r.add(oci+"layer.v1.tar", files.Bytes()))
	r.contents[StandInImage], r.contents[digest(manifest)] = manifest, manifest
	return nil
}
