package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"strconv"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
)

// withEachLogin sends with podman's and oc's logins for a repository and then with Docker's, until the registry takes one.
// The library's own keychain reads only Docker's file where that exists, and a token in any of the files may have expired.
func withEachLogin(repository name.Repository, send func(remote.Option) error) error {
	var failures []error
	for _, file := range loginFiles() {
		login, err := readLogin(file, repository)
		if login != nil {
			if err = send(remote.WithAuth(login)); !isDenied(err) {
				return err
			}
		}
		if err != nil {
			failures = append(failures, fmt.Errorf("with the login in %s: %w", file, err))
		}
	}
	if err := send(remote.WithAuthFromKeychain(authn.DefaultKeychain)); err != nil {
		return errors.Join(append(failures, err)...)
	}
	return nil
}

// loginFiles returns where podman login and oc registry login write, in the order in which podman reads.
func loginFiles() []string {
	var files []string
	if file := os.Getenv("REGISTRY_AUTH_FILE"); file != "" {
		files = append(files, file)
	}
	if folder := os.Getenv("XDG_RUNTIME_DIR"); folder != "" {
		files = append(files, filepath.Join(folder, "containers", "auth.json"))
	} else {
		files = append(files, filepath.Join("/run/containers", strconv.Itoa(os.Getuid()), "auth.json"))
	}
	if folder := os.Getenv("XDG_CONFIG_HOME"); folder != "" {
		files = append(files, filepath.Join(folder, "containers", "auth.json"))
	} else if home, err := os.UserHomeDir(); err == nil {
		files = append(files, filepath.Join(home, ".config", "containers", "auth.json"))
	}
	return files
}

// readLogin returns a file's login for the repository, for the nearest namespace above it or for its registry, or nil.
func readLogin(file string, repository name.Repository) (authn.Authenticator, error) {
	data, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	var logins struct{ Auths map[string]authn.AuthConfig }
	if json.Unmarshal(data, &logins) != nil {
		return nil, errors.New("the file is damaged; remove it, and log in again") // The parser's own error may quote a password.
	}
	registry := repository.RegistryStr()
	if registry == name.DefaultRegistry {
		registry = "docker.io" // This is podman's name for Docker Hub.
	}
	for scope := path.Join(registry, repository.RepositoryStr()); scope != "."; scope = path.Dir(scope) {
		if login, found := logins.Auths[scope]; found {
			return authn.FromConfig(login), nil
		}
	}
	return nil, nil
}

func isDenied(err error) bool {
	refusal, refused := errors.AsType[*transport.Error](err)
	return refused && (refusal.StatusCode == http.StatusUnauthorized || refusal.StatusCode == http.StatusForbidden)
}
