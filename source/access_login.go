package source

import (
	"context"
	"fmt"

	"nodeperch.dev/perch/source/git"
	"nodeperch.dev/perch/source/githubapp"
)

// login is what an endpoint's Secrets say about how to reach its host.
type login struct {
	address     git.Address
	proxy       git.Proxy
	credentials git.Credentials
	// app is nil unless Perch logs in as a GitHub App.
	app *githubapp.App
}

// login reads an endpoint's Secrets, and connects to nothing yet.
func (a access) login(ctx context.Context, at endpoint) (login, error) {
	address, err := git.ParseAddress(string(at.url), at.insecure)
	if err != nil {
		return login{}, failure{reasonURLInvalid, err}
	}
	anonymous := login{address: address, proxy: a.clusterProxy}
	if at.proxy != nil {
		if anonymous.proxy, err = fromSecret(ctx, a, at.proxy, fixedProxy); err != nil {
			return login{}, err
		}
	}
	if at.secret == nil {
		return anonymous, nil
	}
	return fromSecret(ctx, a, at.secret, anonymous.with)
}

// with adds a Secret's data. A password, token or SSH key in it goes before a GitHub App.
func (l login) with(data map[string][]byte) (_ login, err error) {
	if l.credentials = data; l.credentials.LogIn(l.address) {
		return l, nil
	}
	if l.app, err = githubapp.Parse(data); l.app == nil {
		return l, err
	}
	return l, l.app.CheckHost(l.address.URL())
}

// appToken returns a current token of the login's GitHub App. The token is for the repository's host and for app.API alone.
func (a access) appToken(ctx context.Context, at endpoint, as login) (string, error) {
	client, err := git.NewHTTPClient(as.credentials, as.proxy)
	if err != nil {
		return "", secretError(at.secret.Name, err)
	}
	defer client.CloseIdleConnections()
	ctx, cancel := at.withTimeout(ctx)
	defer cancel()
	return a.tokens.Get(ctx, as.app, client)
}

func (a access) remote(ctx context.Context, at endpoint, as login) (*git.Remote, error) {
	if as.app != nil {
		token, err := a.appToken(ctx, at, as)
		if err != nil {
			return nil, err
		}
		as.credentials = as.credentials.WithPassword(githubapp.Username, token)
	}
	remote, err := git.NewRemote(as.address, as.credentials, as.proxy)
	switch {
	case err == nil:
		return remote, nil
	case at.secret == nil:
		return nil, failure{reasonSecretInvalid, fmt.Errorf("%w; name it in secretRef", err)}
	}
	return nil, secretError(at.secret.Name, err)
}
