package git

import (
	"bufio"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
)

const (
	maxRedirects = 5
	// Some hosts speak the smart protocol only to agents whose name starts with git/.
	userAgent = "git/perch"
)

// httpTransport speaks Git's smart HTTP protocol.
type httpTransport struct {
	address       Address
	authorization string
	client        *http.Client
	// advice is added to the refusal of an anonymous request, if the Secret has keys that were perhaps meant to log in.
	advice error
}

func newHTTP(address Address, credentials Credentials, proxy Proxy) (transport, error) {
	authorization, err := authorizationOf(credentials)
	if err != nil {
		return nil, err
	}
	t := &httpTransport{address: address, authorization: authorization}
	// A Secret may also serve a webhook or another program, so unused keys are an error only if there are no others.
	if unused := credentials.unusedOverHTTP(); authorization == "" && len(unused) > 0 {
		t.advice = fmt.Errorf("over HTTPS, Perch does not use %s; to log in, set username and password, or bearerToken, or the githubApp keys", strings.Join(unused, ", "))
		if len(unused) == len(credentials) {
			return nil, t.advice
		}
	}
	t.client, err = NewHTTPClient(credentials, proxy)
	return t, err
}

// NewHTTPClient returns a client for a Git host and its API. It uses the certificates among the credentials, adds no
// Authorization header, and follows no redirect to another host. The caller closes its idle connections.
func NewHTTPClient(credentials Credentials, proxy Proxy) (*http.Client, error) {
	config, err := tlsOf(credentials)
	if err != nil {
		return nil, err
	}
	return &http.Client{CheckRedirect: stayOnHost, Transport: &http.Transport{
		TLSClientConfig: config,
		Proxy:           func(r *http.Request) (*url.URL, error) { return proxy(r.Context(), r.URL) },
	}}, nil
}

func authorizationOf(credentials Credentials) (string, error) {
	user, password, token := credentials.text("username"), credentials.HTTPPassword(), credentials.text("bearerToken")
	switch {
	case len(credentials["identity"]) > 0 && password == "" && token == "":
		return "", errors.New("identity is an SSH key, but the URL is not SSH; use an ssh:// URL, or a Secret with username and password and without identity")
	case token != "" && password != "":
		return "", errors.New("both password and bearerToken are set; keep one")
	case token != "":
		return "Bearer " + token, nil
	case (user == "") != (password == ""):
		return "", errors.New("username and password go together; with an access token as the password, most hosts take any username")
	case user != "":
		return "Basic " + base64.StdEncoding.EncodeToString([]byte(user+":"+password)), nil
	}
	return "", nil
}

func tlsOf(credentials Credentials) (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if authorities := strings.TrimSpace(credentials.text("ca.crt") + "\n" + credentials.text("caFile")); authorities != "" {
		pool, err := x509.SystemCertPool()
		if err != nil {
			return nil, err
		}
		if !pool.AppendCertsFromPEM([]byte(authorities)) {
			return nil, errors.New("ca.crt holds no PEM certificate")
		}
		config.RootCAs = pool
	}
	if len(credentials["tls.crt"])+len(credentials["tls.key"]) > 0 {
		certificate, err := tls.X509KeyPair(credentials["tls.crt"], credentials["tls.key"])
		if err != nil {
			return nil, fmt.Errorf("tls.crt and tls.key are not a client certificate and its key: %w", err)
		}
		config.Certificates = []tls.Certificate{certificate}
	}
	return config, nil
}

// httpSession is the request for the refs and the requests that follow it, on one connection.
type httpSession struct {
	client        *http.Client
	authorization string
	program       string
	url           string
	body          io.ReadCloser
}

func (t *httpTransport) start(ctx context.Context, program string) (session, io.Reader, error) {
	c := &httpSession{authorization: t.authorization, program: program, client: t.client}
	var err error
	if c.body, err = c.send(ctx, http.MethodGet, t.address.String()+"/info/refs?service="+program, nil, "advertisement"); err != nil {
		c.close()
		if errors.Is(err, ErrDenied) {
			err = errors.Join(err, t.advice)
		}
		return nil, nil, err
	}
	return c, bufio.NewReader(c.body), nil
}

// stayOnHost refuses a redirect to another host, so that neither a token nor a client certificate follows it.
func stayOnHost(next *http.Request, earlier []*http.Request) error {
	first := earlier[0].URL
	if next.URL.Scheme != first.Scheme || !strings.EqualFold(next.URL.Host, first.Host) {
		return fmt.Errorf("the server redirects to %s://%s, which is not followed; if the repository has moved there, change the URL, and otherwise check the credentials",
			next.URL.Scheme, next.URL.Host)
	}
	if len(earlier) > maxRedirects {
		return errors.New("the server redirects too often")
	}
	return nil
}

func (c *httpSession) ask(ctx context.Context, request io.Reader) (_ io.Reader, err error) {
	// A connection is used again only after its last answer was read to the end, where at most a flush packet is left.
	_, _ = io.CopyN(io.Discard, c.body, 1<<10)
	_ = c.body.Close()
	c.body, err = c.send(ctx, http.MethodPost, c.url, request, "result")
	return bufio.NewReader(c.body), err
}

// send returns a body to close, even with an error.
func (c *httpSession) send(ctx context.Context, method, target string, body io.Reader, answer string) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, method, target, body)
	if err != nil {
		return http.NoBody, err
	}
	request.Header.Set("User-Agent", userAgent)
	if body != nil {
		request.Header.Set("Content-Type", "application/x-"+c.program+"-request")
		request.Header.Set("Accept", "application/x-"+c.program+"-result")
	}
	if c.authorization != "" {
		request.Header.Set("Authorization", c.authorization)
	}
	response, err := c.client.Do(request)
	if err != nil {
		return http.NoBody, WithoutURL(err)
	}
	// The later requests go to the URL that served the refs, after any redirects.
	if found := response.Request.URL; method == http.MethodGet {
		c.url = (&url.URL{Scheme: found.Scheme, Host: found.Host, Path: strings.TrimSuffix(found.Path, "info/refs") + c.program}).String()
	}
	return response.Body, refusal(response, "application/x-"+c.program+"-"+answer)
}

// WithoutURL drops the request's URL from an error, since a redirect may have put a token into it.
func WithoutURL(err error) error {
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err
	}
	if _, ok := errors.AsType[x509.UnknownAuthorityError](err); ok {
		return fmt.Errorf("%w; put the authority's certificate into the Secret as ca.crt", err)
	}
	return err
}

// refusal explains an answer that is not Git's. It quotes none of it, since error pages may echo credentials.
func refusal(response *http.Response, contentType string) error {
	status := fmt.Sprintf("HTTP %d %s", response.StatusCode, http.StatusText(response.StatusCode))
	switch response.StatusCode {
	case http.StatusOK:
		if !strings.HasPrefix(response.Header.Get("Content-Type"), contentType) {
			return errors.New("the server does not answer as a Git repository; check that the URL is the one to clone from")
		}
		return nil
	case http.StatusUnauthorized, http.StatusForbidden, http.StatusNonAuthoritativeInfo: // The last is Azure DevOps's sign-in page.
		return fmt.Errorf("%w (%s); check the credentials in the Secret, and their rights", ErrDenied, status)
	case http.StatusNotFound:
		return fmt.Errorf("no such repository (%s); check the URL, and that the credentials may see it", status)
	}
	return fmt.Errorf("the server answers %s", status)
}

func (c *httpSession) close() {
	_ = c.body.Close()
	c.client.CloseIdleConnections()
}
