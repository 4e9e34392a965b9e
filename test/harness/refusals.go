package harness

import (
	"io"
	"net/http"
	"strings"
	"sync/atomic"

	"k8s.io/client-go/rest"
)

// RefuseWrites restarts Perch behind a connection that answers the matching requests with an error, until allowWrites is called.
func (c *Cluster) RefuseWrites(method, pathSuffix string, code int) (allowWrites func()) {
	refusal := &refusal{method: method, pathSuffix: pathSuffix, code: code}
	c.StopPerch()
	c.Config = rest.CopyConfig(c.Config)
	c.Config.Wrap(func(next http.RoundTripper) http.RoundTripper { return refusing{refusal, next} })
	c.StartPerch()
	return func() { refusal.allowed.Store(true) }
}

type refusal struct {
	method, pathSuffix string
	code               int
	allowed            atomic.Bool
}

type refusing struct {
	*refusal
	next http.RoundTripper
}

func (r refusing) RoundTrip(request *http.Request) (*http.Response, error) {
	if r.allowed.Load() || request.Method != r.method || !strings.HasSuffix(request.URL.Path, r.pathSuffix) {
		return r.next.RoundTrip(request)
	}
	return &http.Response{StatusCode: r.code, Request: request, Body: io.NopCloser(strings.NewReader("refused"))}, nil
}
