package main

import (
	"bytes"
	"encoding/pem"
	"fmt"
	"io"
	"strings"
	"testing/fstest"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"golang.org/x/crypto/x509roots/fallback/bundle"
)

// OpenShift's integrated registry is pushed to through a route, and pulled from through its service.
const (
	integratedRoute   = "default-route-openshift-image-registry."
	integratedService = "image-registry.openshift-image-registry.svc:5000"
)

func writeImage(dir string, paths []string) error {
	var index v1.ImageIndex = empty.Index
	for _, path := range paths {
		b, err := readBinary(path)
		if err != nil {
			return err
		}
		image, err := newImage(b)
		if err != nil {
			return err
		}
		platform := v1.Descriptor{Platform: &v1.Platform{OS: b.os, Architecture: b.arch}}
		index = mutate.AppendManifests(index, mutate.IndexAddendum{Add: image, Descriptor: platform})
	}
	_, err := layout.Write(dir, index)
	return err
}

// newImage has no base: it holds the binary and the roots of trust, as the Dockerfile's does.
func newImage(b binary) (v1.Image, error) {
	files, err := tarGz(fstest.MapFS{
		"perch":                             {Data: b.data, Mode: 0o755},
		"etc/ssl/certs/ca-certificates.crt": {Data: rootCertificates(), Mode: 0o644},
	})
	if err != nil {
		return nil, err
	}
	open := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(files)), nil }
	layer, err := tarball.LayerFromOpener(open, tarball.WithMediaType(types.OCILayer))
	if err != nil {
		return nil, err
	}
	image, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{
		OS: b.os, Architecture: b.arch, RootFS: v1.RootFS{Type: "layers"},
		Config: v1.Config{
			Entrypoint: []string{"/perch"},
			User:       "65532:65532",
			Labels:     map[string]string{"org.opencontainers.image.title": "perch", "org.opencontainers.image.version": b.version},
		},
	})
	if err != nil {
		return nil, err
	}
	return mutate.AppendLayers(mutate.ConfigMediaType(mutate.MediaType(image, types.OCIManifestSchema1), types.OCIConfigJSON), layer)
}

// rootCertificates returns Mozilla's roots. The build machine's own could hold private ones.
func rootCertificates() []byte {
	var roots []byte
	for root := range bundle.Roots() {
		if root.Constraint == nil { // A PEM file cannot say that a root is trusted only in part.
			roots = append(roots, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: root.Certificate})...)
		}
	}
	return roots
}

// push returns the image's name with its digest, so that the cluster runs exactly what was built.
func push(dir, image string) (string, error) {
	// Without a registry in the name, the image would go to Docker Hub.
	tag, err := name.NewTag(image, name.WithDefaultRegistry(""))
	if err != nil || tag.RegistryStr() == "" {
		return "", fmt.Errorf("cannot push to %q; write REGISTRY/REPOSITORY:TAG, as in registry.example.com/ops/perch:v1", image)
	}
	index, err := layout.ImageIndexFromPath(dir)
	if err != nil {
		return "", err
	}
	digest, err := index.Digest()
	if err != nil {
		return "", err
	}
	send := func(login remote.Option) error { return remote.WriteIndex(tag, index, login) }
	if err := withEachLogin(tag.Repository, send); err != nil {
		return "", fmt.Errorf("pushing %s: %w\nPerch uses the logins of podman login, docker login and oc registry login", image, err)
	}
	return pullName(tag.Repository) + "@" + digest.String(), nil
}

func pullName(repository name.Repository) string {
	if strings.HasPrefix(repository.RegistryStr(), integratedRoute) {
		return integratedService + "/" + repository.RepositoryStr()
	}
	return repository.Name()
}
