package githubapp

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"nodeperch.dev/perch/source/git"
)

const maxAnswerBytes = 1 << 20

var errNotInstalled = fmt.Errorf("%w: GitHub knows no such installation (HTTP 404)", git.ErrDenied)

// requestToken proves with a signed JWT that Perch has the App's key, and gets an installation token in return.
func (a *App) requestToken(ctx context.Context, client *http.Client, now time.Time) (token, error) {
	// GitHub refuses a JWT that starts in the future or ends more than ten minutes from now, so both times allow for clock drift.
	signed, err := jwt.NewWithClaims(jwt.SigningMethodRS256, jwt.RegisteredClaims{
		Issuer: a.issuer, IssuedAt: jwt.NewNumericDate(now.Add(-time.Minute)), ExpiresAt: jwt.NewNumericDate(now.Add(5 * time.Minute)),
	}).SignedString(a.privateKey)
	if err != nil {
		return token{}, fmt.Errorf("sign with %s: %w", keyPrivateKey, err)
	}
	api := appAPI{a, client, signed}
	installation, err := api.installationID(ctx)
	var issued token
	if err == nil {
		issued, err = call[token](ctx, api, http.MethodPost, "/app/installations/"+installation+"/access_tokens")
	}
	switch {
	case errors.Is(err, errNotInstalled):
		key := keyInstallationID
		if a.owner != "" {
			key = keyInstallationOwner
		}
		err = fmt.Errorf("%w; install the App, and check %s and %s", err, key, keyBaseURL)
	case err == nil && issued.Value == "":
		err = errors.New("the answer holds no token; check " + keyBaseURL)
	}
	if err != nil {
		return token{}, fmt.Errorf("get a token for GitHub App %s from %s: %w", a.issuer, a.API, err)
	}
	return issued, nil
}

// appAPI calls GitHub as the App itself.
type appAPI struct {
	*App
	client *http.Client
	jwt    string
}

func (api appAPI) installationID(ctx context.Context) (string, error) {
	if api.installation != "" {
		return api.installation, nil
	}
	type installation struct {
		ID int64 `json:"id"`
	}
	// A name does not tell whether the owner is an organization or a user.
	found, err := call[installation](ctx, api, http.MethodGet, "/orgs/"+api.owner+"/installation")
	if errors.Is(err, errNotInstalled) {
		found, err = call[installation](ctx, api, http.MethodGet, "/users/"+api.owner+"/installation")
	}
	return strconv.FormatInt(found.ID, 10), err
}

func call[Answer any](ctx context.Context, api appAPI, method, path string) (answer Answer, err error) {
	request, err := http.NewRequestWithContext(ctx, method, api.API.String()+path, nil)
	if err != nil {
		return answer, err
	}
	request.Header.Set("Accept", "application/vnd.github+json")
	request.Header.Set("Authorization", "Bearer "+api.jwt)
	request.Header.Set("User-Agent", "perch")
	response, err := api.client.Do(request)
	if err != nil {
		return answer, cmp.Or(context.Cause(ctx), git.WithoutURL(err))
	}
	defer func() { _ = response.Body.Close() }()
	if err := refusal(response); err != nil {
		return answer, err
	}
	if json.NewDecoder(io.LimitReader(response.Body, maxAnswerBytes)).Decode(&answer) != nil {
		return answer, errors.New("the server does not answer as GitHub's API; check " + keyBaseURL)
	}
	return answer, nil
}

// refusal explains an answer that is not a success. It quotes none of it, since error pages may echo credentials.
func refusal(response *http.Response) error {
	status := fmt.Sprintf("HTTP %d %s", response.StatusCode, http.StatusText(response.StatusCode))
	switch code := response.StatusCode; {
	case code == http.StatusOK || code == http.StatusCreated:
		return nil
	case code == http.StatusUnauthorized:
		return fmt.Errorf("%w (%s); check that %s is a current key of this App, and that the cluster's clock is right", git.ErrDenied, status, keyPrivateKey)
	case code == http.StatusNotFound:
		return errNotInstalled
	case code != http.StatusForbidden:
		return fmt.Errorf("the server answers %s", status)
	case response.Header.Get("Retry-After") != "" || response.Header.Get("X-RateLimit-Remaining") == "0":
		return fmt.Errorf("the App has reached GitHub's rate limit (%s)", status)
	}
	return fmt.Errorf("%w (%s); check that the installation is not suspended, and that no IP allow list keeps the cluster out", git.ErrDenied, status)
}
