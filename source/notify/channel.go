package notify

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/source/git"
	"nodeperch.dev/perch/source/internal/webapi"
)

// Channel is one place that takes messages.
type Channel struct {
	kind           v1alpha1.NotificationType
	address, token string
	client         *http.Client
}

// NewChannel reads a Secret with Flux's keys, and connects to nothing yet. No error quotes a value.
func NewChannel(kind v1alpha1.NotificationType, secret map[string][]byte, proxy git.Proxy) (*Channel, error) {
	known := []string{"address", "ca.crt", "caFile", "tls.crt", "tls.key"}
	if kind == v1alpha1.NotifyWebhook {
		known = append(known, "token")
	}
	unknown := slices.DeleteFunc(slices.Sorted(maps.Keys(secret)), func(key string) bool { return slices.Contains(known, key) })
	if len(unknown) > 0 {
		return nil, fmt.Errorf("for the type %s, Perch does not use %s; the keys are %s", kind, strings.Join(unknown, ", "), strings.Join(known, ", "))
	}
	text := func(key string) string { return strings.TrimSpace(strings.TrimPrefix(string(secret[key]), "\ufeff")) }
	c := &Channel{kind: kind, address: text("address"), token: text("token")}
	if _, signs := secret["token"]; signs && c.token == "" {
		return nil, errors.New("token is empty; give it a value, or remove the key to send bodies without a signature")
	}
	err := checkAddress(c.address)
	if err == nil {
		c.client, err = git.NewHTTPClient(secret, proxy)
	}
	return c, err
}

func checkAddress(text string) error {
	address, err := url.Parse(text)
	if err != nil || address.Hostname() == "" || address.Scheme != "https" && address.Scheme != "http" {
		return errors.New("address must hold a URL that starts with https://")
	}
	host := strings.ToLower(address.Hostname())
	if address.Scheme == "http" && !git.IsLoopback(host) && !strings.HasSuffix(strings.TrimSuffix(host, ".cluster.local"), ".svc") {
		return errors.New("address is plain HTTP, which anyone on the way can read; use HTTPS, or a Service's name that ends in .svc")
	}
	return nil
}

// Send posts a message once.
func (c *Channel) Send(ctx context.Context, message Message) error {
	body, err := c.encode(message)
	if err != nil {
		return err
	}
	header := http.Header{}
	if c.token != "" {
		// This is the signature of Flux's provider generic-hmac.
		signature := hmac.New(sha256.New, []byte(c.token))
		signature.Write(body)
		header.Set("X-Signature", "sha256="+hex.EncodeToString(signature.Sum(nil)))
	}
	answer, err := webapi.Post(ctx, c.client, c.address, header, body)
	if c.kind == v1alpha1.NotifySlack {
		return slackRefusal(answer, err)
	}
	return err
}

func (c *Channel) encode(message Message) ([]byte, error) {
	switch c.kind {
	case v1alpha1.NotifySlack:
		return json.Marshal(slackMessageOf(message))
	case v1alpha1.NotifyTeams:
		return json.Marshal(teamsMessageOf(message))
	}
	return json.Marshal(message)
}
