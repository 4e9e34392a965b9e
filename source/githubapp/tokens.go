package githubapp

import (
	"context"
	"maps"
	"net/http"
	"sync"
	"time"

	"k8s.io/utils/clock"
)

// renewBefore is how long before its expiry a token is replaced, so that a slow fetch does not outlast it. Tokens last an hour.
const renewBefore = 10 * time.Minute

// Tokens keeps each App's token in memory until it is due for renewal. It is safe for concurrent use.
type Tokens struct {
	clock clock.PassiveClock
	// The mutex is never held while waiting for GitHub.
	mutex  sync.Mutex
	issued map[identity]token
}

type token struct {
	Value     string    `json:"token"`
	ExpiresAt time.Time `json:"expires_at"`
}

// NewTokens returns an empty cache.
func NewTokens(clock clock.PassiveClock) *Tokens {
	return &Tokens{clock: clock, issued: map[identity]token{}}
}

// Get returns a current token, for which it may have to ask GitHub through the client.
func (t *Tokens) Get(ctx context.Context, app *App, client *http.Client) (string, error) {
	if kept, ok := t.current(app); ok {
		return kept.Value, nil
	}
	fresh, err := app.requestToken(ctx, client, t.clock.Now())
	if err != nil {
		return "", err
	}
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.issued[app.identity()] = fresh
	return fresh.Value, nil
}

// current also drops the tokens that are due, among which are those of Secrets that have changed.
func (t *Tokens) current(app *App) (token, bool) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	maps.DeleteFunc(t.issued, func(_ identity, kept token) bool { return kept.ExpiresAt.Sub(t.clock.Now()) < renewBefore })
	kept, ok := t.issued[app.identity()]
	return kept, ok
}

// Forget drops a token that GitHub has refused. It may have been revoked, or be older than a permission that the App now has.
func (t *Tokens) Forget(app *App) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	delete(t.issued, app.identity())
}
