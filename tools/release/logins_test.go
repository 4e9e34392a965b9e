package main

import (
	"encoding/base64"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/registry"
)

func TestPushFindsTheLoginThatWorks(t *testing.T) {
	open := registry.New(registry.Logger(log.New(io.Discard, "", 0)))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != "valid" {
			w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		open.ServeHTTP(w, r)
	}))
	defer server.Close()
	host, layout := server.Listener.Addr().String(), t.TempDir()
	if err := run([]string{"image", layout, smallBinary(t, "linux")}); err != nil {
		t.Fatal(err)
	}
	login := func(scope, password string) string {
		return fmt.Sprintf(`{"auths": {%q: {"auth": %q}}}`, scope, base64.StdEncoding.EncodeToString([]byte("me:"+password)))
	}
	const docker, podman = ".docker/config.json", "run/containers/auth.json"
	valid, expired := login(host, "valid"), login(host, "expired")
	for title, test := range map[string]struct {
		files   map[string]string
		problem string
	}{
		"podman's, beside a Docker config": {files: map[string]string{docker: "{}", podman: valid}},
		"podman's on macOS":                {files: map[string]string{docker: "{}", ".config/containers/auth.json": valid}},
		"in REGISTRY_AUTH_FILE":            {files: map[string]string{docker: expired, "named.json": valid}},
		"for a namespace":                  {files: map[string]string{docker: "{}", podman: login(host+"/ops", "valid")}},
		"Docker's, after an expired one":   {files: map[string]string{docker: valid, podman: expired}},
		"Docker's, after a damaged file":   {files: map[string]string{docker: valid, podman: "{"}},
		"for another namespace":            {map[string]string{docker: "{}", podman: login(host+"/dev", "valid")}, "401"},
		"only an expired one":              {map[string]string{docker: "{}", podman: expired}, podman},
	} {
		t.Run(title, func(t *testing.T) {
			home := t.TempDir()
			for variable, below := range map[string]string{
				"HOME": "", "DOCKER_CONFIG": ".docker", "REGISTRY_AUTH_FILE": "named.json", "XDG_RUNTIME_DIR": "run", "XDG_CONFIG_HOME": ".config",
			} {
				t.Setenv(variable, filepath.Join(home, below))
			}
			for file, text := range test.files {
				file = filepath.Join(home, file)
				must(0, os.MkdirAll(filepath.Dir(file), 0o700))
				must(0, os.WriteFile(file, []byte(text), 0o600))
			}
			if _, err := push(layout, host+"/ops/perch:v1"); (err == nil) != (test.problem == "") || !strings.Contains(fmt.Sprint(err), test.problem) {
				t.Errorf("got %v, want %q", err, test.problem)
			}
		})
	}
}
