package githubapp

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	clocktesting "k8s.io/utils/clock/testing"

	"nodeperch.dev/perch/source/git"
	"nodeperch.dev/perch/source/internal/gittest"
)

type keys = map[string]string

func parse(secret, changes keys) (*App, error) {
	merged, data := maps.Clone(secret), map[string][]byte{}
	maps.Copy(merged, changes)
	for key, value := range merged {
		data[key] = []byte(value)
	}
	return Parse(data)
}

func TestParseNamesTheKeyAtFault(t *testing.T) {
	secret := gittest.NewGitHubApp(t, nil).Secret("https://github.example.com")
	for want, changes := range map[string]keys{
		"githubAppID must be the number":                   {keyID: "s3cret"},
		"exactly one of githubAppID and githubAppClientID": {keyID: ""},
		"exactly one of githubAppInstallationID and":       {keyInstallationOwner: "ops"},
		"githubAppInstallationOwner must be the name":      {keyInstallationID: "", keyInstallationOwner: "../s3cret"},
		"githubAppPrivateKey must hold the .pem file":      {keyPrivateKey: "s3cret"},
		"githubAppBaseURL must be a URL":                   {keyBaseURL: "https://perch:s3cret@github.example.com"},
		"githubAppBaseUrl is not one of":                   {"githubAppBaseUrl": "s3cret"},
	} {
		if _, err := parse(secret, changes); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("got %v, want %q and no value", err, want)
		}
	}
	if app, err := parse(keys{"password": "s3cret", keyID: ""}, nil); app != nil || err != nil {
		t.Errorf("got %v (%v) from a Secret without an App", app, err)
	}
}

// The addresses are only compared, and never contacted.
func TestTokensStayOnTheirGitHub(t *testing.T) {
	secret := gittest.NewGitHubApp(t, nil).Secret("")
	for _, c := range []struct{ api, target, want string }{
		{"", "https://GitHub.com/ops/nodes", ""},
		{"https://api.corp.ghe.com/", "https://corp.ghe.com/ops/nodes", ""},
		{"https://github.example.com/api/v3", "https://github.example.com/ops/nodes", ""},
		{"", "https://github.example.com/ops/nodes", "set githubAppBaseURL to https://github.example.com/api/v3"},
		{"https://github.example.com/api/v3", "https://github.com/ops/nodes", "not sent to github.com"},
		{"http://github.example.com/api/v3", "https://github.example.com/ops/nodes", "plain HTTP"},
		{"", "ssh://github.com/ops/nodes", "only over HTTPS"},
	} {
		app, err := parse(secret, keys{keyBaseURL: c.api})
		gittest.Must(t, err)
		target, _ := url.Parse(c.target)
		if err := app.CheckHost(target); (err == nil) != (c.want == "") || !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("%s from %q: got %v, want %q", c.target, c.api, err, c.want)
		}
	}
}

func TestGet(t *testing.T) {
	now := clocktesting.NewFakeClock(time.Now())
	github := gittest.NewGitHubApp(t, now)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch prefix, _, _ := strings.Cut(r.URL.Path, "/app/"); prefix {
		case "/limited":
			w.Header().Set("X-RateLimit-Remaining", "0")
			w.WriteHeader(http.StatusForbidden)
		case "/suspended":
			w.WriteHeader(http.StatusForbidden)
		case "/page":
			fmt.Fprint(w, "<html>", r.Header.Get("Authorization"))
		default:
			github.Serve(w, r, nil)
		}
	}))
	defer server.Close()
	secret, tokens := github.Secret(server.URL), NewTokens(now)
	get := func(changes keys) (string, error) {
		app, err := parse(secret, changes)
		gittest.Must(t, err)
		return tokens.Get(t.Context(), app, server.Client())
	}
	want := func(changes keys, token string) {
		t.Helper()
		if got, err := get(changes); got != token {
			t.Fatalf("got %q (%v), want %s", got, err, token)
		}
	}

	want(nil, "ghs_1")
	want(keys{keyID: "\ufeff7 \r\n", keyPrivateKey: strings.ReplaceAll(secret[keyPrivateKey], "\n", "\r\n")}, "ghs_1")
	now.Step(49 * time.Minute)
	want(nil, "ghs_1")
	now.Step(2 * time.Minute)
	want(nil, "ghs_2")
	want(keys{keyID: "", keyClientID: "Iv1.7"}, "ghs_3")
	want(keys{keyInstallationID: "", keyInstallationOwner: "ops"}, "ghs_4")
	want(keys{keyInstallationID: "", keyInstallationOwner: "octocat"}, "ghs_5")

	for _, c := range []struct {
		changes keys
		want    string
		denied  bool
	}{
		{gittest.NewGitHubApp(t, now).Secret(server.URL), "githubAppPrivateKey is a current key", true},
		{keys{keyInstallationID: "43"}, "check githubAppInstallationID", true},
		{keys{keyInstallationID: "", keyInstallationOwner: "other"}, "check githubAppInstallationOwner", true},
		{keys{keyBaseURL: server.URL + "/suspended"}, "not suspended", true},
		{keys{keyBaseURL: server.URL + "/limited"}, "rate limit", false},
		{keys{keyBaseURL: server.URL + "/page"}, "does not answer as GitHub's API", false},
	} {
		_, err := get(c.changes)
		gittest.WantError(t, err, c.want)
		// Every JWT starts with eyJ.
		if errors.Is(err, git.ErrDenied) != c.denied || strings.Contains(err.Error(), "eyJ") {
			t.Errorf("got %v, want no JWT in it, and denied to be %t", err, c.denied)
		}
	}
}
