// Package githubapp turns the private key of a GitHub App into installation tokens, and renews them before they expire.
package githubapp

import (
	"cmp"
	"crypto/rsa"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/golang-jwt/jwt/v5"
)

// The keys of a Secret, as Flux names them.
const (
	keyPrefix            = "githubApp"
	keyID                = keyPrefix + "ID"
	keyClientID          = keyPrefix + "ClientID"
	keyInstallationID    = keyPrefix + "InstallationID"
	keyInstallationOwner = keyPrefix + "InstallationOwner"
	keyPrivateKey        = keyPrefix + "PrivateKey"
	keyBaseURL           = keyPrefix + "BaseURL"
)

// Username goes with an installation token in Git's basic authentication.
const Username = "x-access-token"

// App is one installation of a GitHub App.
type App struct {
	// API is the address of the REST API that issues and accepts the tokens. It has no slash at its end.
	API *url.URL

	// issuer is the App's ID or its client ID.
	issuer string
	// Exactly one of installation and owner is set.
	installation, owner string
	privateKey          *rsa.PrivateKey
}

// Parse reads the githubApp keys of a Secret, and returns nil if there are none. No error quotes a value.
func Parse(data map[string][]byte) (*App, error) {
	values, err := valuesOf(data)
	if err != nil || len(values) == 0 {
		return nil, err
	}
	if err := cmp.Or(exactlyOne(values, keyID, keyClientID), exactlyOne(values, keyInstallationID, keyInstallationOwner)); err != nil {
		return nil, err
	}
	app := &App{issuer: cmp.Or(values[keyID], values[keyClientID]), installation: values[keyInstallationID], owner: values[keyInstallationOwner]}
	if app.privateKey, err = jwt.ParseRSAPrivateKeyFromPEM([]byte(values[keyPrivateKey])); err != nil {
		return nil, errors.New(keyPrivateKey + " must hold the .pem file that GitHub generated for the App")
	}
	if app.API, err = url.Parse(strings.TrimRight(cmp.Or(values[keyBaseURL], "https://api.github.com"), "/")); err != nil {
		return nil, errors.New(keyBaseURL + " must be a URL such as https://github.example.com/api/v3")
	}
	return app, nil
}

// valuesOf returns the githubApp keys that are not empty, and checks the form of each.
func valuesOf(data map[string][]byte) (map[string]string, error) {
	forms := map[string]struct{ pattern, description string }{
		keyID:                {`^\d+$`, "the number that the App's settings show as App ID"},
		keyClientID:          {`^[\w.]+$`, "the text that the App's settings show as Client ID"},
		keyInstallationID:    {`^\d+$`, "the number that ends the address of the installation's settings"},
		keyInstallationOwner: {`^[\w-]+$`, "the name of the organization or user that installed the App"},
		keyBaseURL:           {`^https?://[^/@?#\s]+(/[^?#\s]*)?$`, "a URL such as https://github.example.com/api/v3"},
		keyPrivateKey:        {},
	}
	values := map[string]string{}
	for _, key := range slices.Sorted(maps.Keys(data)) {
		value := strings.TrimSpace(strings.TrimPrefix(string(data[key]), "\ufeff"))
		if value == "" || !strings.HasPrefix(strings.ToLower(key), strings.ToLower(keyPrefix)) {
			continue
		}
		form, known := forms[key]
		if !known {
			return nil, fmt.Errorf("%s is not one of a GitHub App's keys, which are %s", key, strings.Join(slices.Sorted(maps.Keys(forms)), ", "))
		}
		if !regexp.MustCompile(form.pattern).MatchString(value) {
			return nil, fmt.Errorf("%s must be %s", key, form.description)
		}
		values[key] = value
	}
	return values, nil
}

func exactlyOne(values map[string]string, key, alternative string) error {
	if (values[key] == "") == (values[alternative] == "") {
		return fmt.Errorf("a GitHub App needs exactly one of %s and %s", key, alternative)
	}
	return nil
}

// CheckHost returns an error unless a URL is on the GitHub that issues the App's tokens, which must go nowhere else.
func (a *App) CheckHost(target *url.URL) error {
	// github.com and ghe.com have their API on a host of its own. GitHub Enterprise Server has it under /api/v3.
	api, host := strings.ToLower(a.API.Hostname()), strings.ToLower(target.Hostname())
	switch {
	case target.Scheme == "ssh":
		return errors.New("the githubApp keys work only over HTTPS; use an https:// URL, or identity and known_hosts")
	case api != host && api != "api."+host:
		return fmt.Errorf("the GitHub App's tokens come from %s, and are not sent to %s; for GitHub Enterprise Server, set %s to https://%[2]s/api/v3", api, host, keyBaseURL)
	case a.API.Scheme == "http" && target.Scheme != "http":
		return errors.New(keyBaseURL + " is plain HTTP, which anyone on the way can read; use HTTPS")
	}
	return nil
}

// identity differs whenever a key of the Secret does, so that a token is never used for a Secret that could not have got it.
type identity [sha256.Size]byte

func (a *App) identity() identity {
	return sha256.Sum256(fmt.Appendln(nil, a.API, a.issuer, a.installation, a.owner, a.privateKey.N))
}
