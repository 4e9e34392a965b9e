// Package webapi makes single requests to a service. None of its errors has the address or any of the answer, since a chat
// service's address is its credential, and an error page may echo a token.
package webapi

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

const (
	timeout        = 15 * time.Second
	maxAnswerBytes = 4096
	// maxRetryAfter is as long as GitHub's rate limit can last. A longer wait is more likely a mistake.
	maxRetryAfter = time.Hour
)

// Answer is the start of what a service has answered. As an error, it says only the status.
type Answer struct {
	Status int
	header http.Header
	body   string
}

// Post sends a JSON body. If the service answers with anything but a success, the error is that Answer.
func Post(ctx context.Context, client *http.Client, address string, header http.Header, body []byte) (Answer, error) {
	return do(ctx, client, http.MethodPost, address, header, body)
}

// Get is like Post, for a request that only reads.
func Get(ctx context.Context, client *http.Client, address string, header http.Header) (Answer, error) {
	return do(ctx, client, http.MethodGet, address, header, nil)
}

func do(ctx context.Context, client *http.Client, method, address string, header http.Header, body []byte) (Answer, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, method, address, bytes.NewReader(body))
	if err != nil {
		return Answer{}, errors.New("the address is not a valid URL")
	}
	request.Header = http.Header{"Content-Type": {"application/json"}, "User-Agent": {"perch"}}
	maps.Copy(request.Header, header)
	// After most redirects Go would send a GET without the body, and its success would be taken for a delivery.
	direct := *client
	direct.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	defer direct.CloseIdleConnections()
	response, err := direct.Do(request)
	if err != nil {
		return Answer{}, withoutAddress(err)
	}
	defer func() { _ = response.Body.Close() }()
	start, _ := io.ReadAll(io.LimitReader(response.Body, maxAnswerBytes)) // The status has already said whether the body arrived.
	answer := Answer{response.StatusCode, response.Header, string(start)}
	if answer.Status/100 != 2 {
		return answer, answer
	}
	return answer, nil
}

// withoutAddress says what kind of failure an error is. Go's own words name the URL or the host at several levels.
func withoutAddress(err error) error {
	if _, ok := errors.AsType[*net.DNSError](err); ok {
		return errors.New("DNS does not resolve the host's name; check the address and the cluster's proxy")
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return errors.New("the server's certificate is not trusted, has expired or is for another host; ca.crt in the Secret adds an authority")
	}
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return fmt.Errorf("the connection failed: %w", errno)
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("there is no answer within %s; check that the cluster's firewall and proxy let Perch out", timeout)
	}
	return errors.New("the request failed without an answer; check the address, the Secret's values and the cluster's proxy")
}

func (a Answer) Error() string {
	status := strings.TrimSpace(fmt.Sprintf("the server answers HTTP %d %s", a.Status, http.StatusText(a.Status)))
	if a.Status/100 == 3 {
		return status + ", and Perch follows no redirect; set the address that it leads to"
	}
	return status
}

// Says returns the first of the phrases that the body has, or "".
func (a Answer) Says(phrases ...string) string {
	if i := slices.IndexFunc(phrases, func(phrase string) bool { return strings.Contains(a.body, phrase) }); i >= 0 {
		return phrases[i]
	}
	return ""
}

// IsRateLimit reports whether the service asks for fewer requests. GitHub says so with the status 403 too.
func (a Answer) IsRateLimit() bool {
	return a.Status == http.StatusTooManyRequests ||
		a.Status == http.StatusForbidden && (a.header.Get("Retry-After") != "" || a.header.Get("X-RateLimit-Remaining") == "0" || a.Says("rate limit") != "")
}

// RetryAfter returns how long the service wants to be left alone, or 0.
func (a Answer) RetryAfter(now time.Time) time.Duration {
	var wait time.Duration
	if seconds, err := strconv.ParseUint(a.header.Get("Retry-After"), 10, 32); err == nil {
		wait = time.Duration(seconds) * time.Second
	} else if at, err := http.ParseTime(a.header.Get("Retry-After")); err == nil {
		wait = at.Sub(now)
	} else if reset, err := strconv.ParseInt(a.header.Get("X-RateLimit-Reset"), 10, 64); err == nil && a.header.Get("X-RateLimit-Remaining") == "0" {
		wait = time.Unix(reset, 0).Sub(now)
	} else if a.IsRateLimit() {
		wait = time.Minute // GitHub asks for this when it names no time.
	}
	return min(max(wait, 0), maxRetryAfter)
}
