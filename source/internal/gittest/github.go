package gittest

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"k8s.io/utils/clock"
)

// GitHubApp simulates the part of GitHub Enterprise Server that issues installation tokens, as GitHub documents it. The App has
// the ID 7 and the client ID Iv1.7, and the installation 42 belongs to both the organization ops and the user octocat.
type GitHubApp struct {
	clock clock.PassiveClock
	key   *rsa.PrivateKey

	mutex    sync.Mutex
	expiries map[string]time.Time
}

// NewGitHubApp returns an App with a new key.
func NewGitHubApp(t testing.TB, clock clock.PassiveClock) *GitHubApp {
	key, err := rsa.GenerateKey(rand.Reader, 1024) // A longer key would only take longer to make.
	Must(t, err)
	return &GitHubApp{clock: clock, key: key, expiries: map[string]time.Time{}}
}

// Secret returns the App's keys, for a repository that is served behind Serve.
func (g *GitHubApp) Secret(repositoryURL string) map[string]string {
	return map[string]string{
		"githubAppID": "7", "githubAppInstallationID": "42", "githubAppBaseURL": strings.TrimSuffix(repositoryURL, Path) + "/api/v3",
		"githubAppPrivateKey": string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(g.key)})),
	}
}

// Serve is a Middleware that issues tokens, and passes on the requests that carry a current one.
func (g *GitHubApp) Serve(w http.ResponseWriter, r *http.Request, next http.Handler) {
	bearer := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
	user, password, _ := r.BasicAuth()
	switch call := r.Method + " " + r.URL.Path; {
	case g.accepts(bearer) || user == "x-access-token" && g.accepts(password):
		next.ServeHTTP(w, r)
	case !g.signed(bearer):
		http.Error(w, "bad credentials "+bearer+password, http.StatusUnauthorized)
	case call == "GET /api/v3/orgs/ops/installation" || call == "GET /api/v3/users/octocat/installation":
		fmt.Fprint(w, `{"id": 42}`)
	case call == "POST /api/v3/app/installations/42/access_tokens":
		g.mutex.Lock()
		defer g.mutex.Unlock()
		token, expiry := fmt.Sprint("ghs_", len(g.expiries)+1), g.clock.Now().Add(time.Hour)
		g.expiries[token] = expiry
		w.WriteHeader(http.StatusCreated)
		fmt.Fprintf(w, `{"token": %q, "expires_at": %q}`, token, expiry.UTC().Format(time.RFC3339))
	default:
		http.NotFound(w, r)
	}
}

func (g *GitHubApp) signed(text string) bool {
	var claims jwt.RegisteredClaims
	_, err := jwt.ParseWithClaims(text, &claims, func(*jwt.Token) (any, error) { return &g.key.PublicKey, nil },
		jwt.WithValidMethods([]string{"RS256"}), jwt.WithTimeFunc(g.clock.Now), jwt.WithIssuedAt(), jwt.WithExpirationRequired())
	return err == nil && (claims.Issuer == "7" || claims.Issuer == "Iv1.7") && claims.IssuedAt != nil && claims.ExpiresAt.Sub(g.clock.Now()) <= 10*time.Minute
}

func (g *GitHubApp) accepts(token string) bool {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	return g.expiries[token].After(g.clock.Now())
}

// Issued counts the tokens so far.
func (g *GitHubApp) Issued() int {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	return len(g.expiries)
}

// Revoke ends all tokens.
func (g *GitHubApp) Revoke() {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	for token := range g.expiries {
		g.expiries[token] = time.Time{}
	}
}
