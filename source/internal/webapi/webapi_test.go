package webapi

import (
	"context"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"syscall"
	"testing"
	"time"
)

func TestNoErrorHasTheAddress(t *testing.T) {
	var followed bool
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/s3cret/moved":
			http.Redirect(w, r, "/s3cret/elsewhere", http.StatusTemporaryRedirect)
		case "/s3cret/elsewhere":
			followed = true
		default:
			http.Error(w, "nothing at "+r.Host+r.URL.Path, http.StatusNotFound)
		}
	}))
	defer server.Close()
	untrusted := httptest.NewUnstartedServer(nil)
	untrusted.Config.ErrorLog = log.New(io.Discard, "", 0)
	untrusted.StartTLS()
	defer untrusted.Close()
	dialing := func(err error) *http.Client {
		return &http.Client{Transport: &http.Transport{DialContext: func(context.Context, string, string) (net.Conn, error) { return nil, err }}}
	}
	for want, c := range map[string]struct {
		client  *http.Client
		address string
	}{
		"HTTP 404 Not Found":  {server.Client(), server.URL + "/s3cret"},
		"follows no redirect": {server.Client(), server.URL + "/s3cret/moved"},
		"not a valid URL":     {server.Client(), server.URL + "/s3cret\n"},
		"without an answer":   {dialing(errors.New("s3cret")), server.URL + "/s3cret"},
		"is not trusted":      {server.Client(), untrusted.URL + "/s3cret"},
		"does not resolve":    {dialing(&net.DNSError{Name: "s3cret.example.com"}), server.URL},
		"no answer within":    {dialing(context.DeadlineExceeded), server.URL + "/s3cret"},
		"connection refused":  {dialing(&net.OpError{Addr: server.Listener.Addr(), Err: syscall.ECONNREFUSED}), server.URL + "/s3cret"},
	} {
		_, err := Post(t.Context(), c.client, c.address, nil, []byte("{}"))
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "s3cret") || strings.Contains(err.Error(), "127.0.0.1") {
			t.Errorf("got %v, want %q and no address", err, want)
		}
	}
	if followed {
		t.Error("a redirect was followed")
	}
}

func TestRetryAfter(t *testing.T) {
	now := time.Unix(1_800_000_000, 0)
	for _, c := range []struct {
		status  int
		headers []string
		want    time.Duration
	}{
		{429, []string{"Retry-After", "30"}, 30 * time.Second},
		{503, []string{"Retry-After", now.Add(time.Minute).UTC().Format(http.TimeFormat)}, time.Minute},
		{503, []string{"Retry-After", now.Add(-time.Minute).UTC().Format(http.TimeFormat)}, 0},
		{429, []string{"Retry-After", "4000000000"}, time.Hour},
		{403, []string{"X-RateLimit-Remaining", "0", "X-RateLimit-Reset", "1800000900"}, 15 * time.Minute},
		{403, []string{"X-RateLimit-Remaining", "12", "X-RateLimit-Reset", "1800000900"}, 0},
		{429, []string{"Retry-After", "soon"}, time.Minute},
		{500, nil, 0},
	} {
		answer := Answer{Status: c.status, header: http.Header{}}
		for i := 0; i < len(c.headers); i += 2 {
			answer.header.Set(c.headers[i], c.headers[i+1])
		}
		if got := answer.RetryAfter(now); got != c.want {
			t.Errorf("%d %v: got %s, want %s", c.status, c.headers, got, c.want)
		}
	}
}
