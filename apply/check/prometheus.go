package check

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/client_golang/api"
	promv1 "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/transport"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/node/probe"
)

const (
	thanosURL = "https://thanos-querier.openshift-monitoring.svc:9091"
	// serviceAccountDir is where OpenShift gives each pod its token, and the CA that signs the querier's certificate.
	serviceAccountDir = "/var/run/secrets/kubernetes.io/serviceaccount"
	maxAnswerBytes    = 4 << 20
)

// prometheus reaches the server that a check names, or else the cluster's own.
type prometheus struct {
	secrets                      client.Reader
	thanosURL, serviceAccountDir string
}

// read asks a check's query once.
func (p prometheus) read(ctx context.Context, check v1alpha1.PrometheusCheck) queryResult {
	server, err := p.connect(ctx, check)
	if err != nil {
		return queryResult{Finding: probe.Inconclusive("cannot ask Prometheus: %v", err)}
	}
	value, warnings, err := server.Query(ctx, check.Query, time.Time{}) // Without a time, the server takes its own.
	if err != nil {
		_, unreachable := errors.AsType[*net.OpError](err)
		return queryResult{unreachable: unreachable, Finding: probe.Inconclusive("the query got no result: %s", stableErrorMessage(err))}
	}
	switch value := value.(type) {
	case model.Vector:
		slices.SortFunc(value, func(a, b *model.Sample) int { return strings.Compare(a.Metric.String(), b.Metric.String()) })
		return queryResult{answered: true, Finding: compare(value, warnings, check.Expect)}
	case *model.Scalar:
		return queryResult{answered: true, Finding: compare(model.Vector{{Value: value.Value}}, warnings, check.Expect)}
	}
	return queryResult{Finding: probe.Inconclusive("the query must return an instant vector or a scalar; wrap a range in a function such as max_over_time")}
}

func (p prometheus) connect(ctx context.Context, check v1alpha1.PrometheusCheck) (promv1.API, error) {
	address, config, err := check.URL, &transport.Config{}, error(nil)
	switch {
	case check.URL == "":
		address = p.thanosURL
		config, err = p.ownCredentials()
	case check.SecretRef != nil:
		config, err = p.secretCredentials(ctx, check.SecretRef.Name)
	}
	if err != nil {
		return nil, err
	}
	authenticated, err := transport.New(config)
	if err != nil {
		return nil, err
	}
	server, err := api.NewClient(api.Config{Address: address, Client: &http.Client{
		Transport: boundedTransport{authenticated},
		// The transport would send the credentials on to wherever a redirect leads.
		CheckRedirect: func(*http.Request, []*http.Request) error {
			return errors.New("the server redirects, which Perch does not follow; check url and the credentials")
		},
	}})
	if err != nil {
		return nil, err
	}
	return promv1.NewAPI(server), nil
}

func (p prometheus) ownCredentials() (*transport.Config, error) {
	ca, err := os.ReadFile(filepath.Join(p.serviceAccountDir, "service-ca.crt"))
	if err != nil {
		return nil, errors.New("the controller does not run in a pod on OpenShift, so the check needs a url")
	}
	token, err := os.ReadFile(filepath.Join(p.serviceAccountDir, "token"))
	if err != nil {
		return nil, err
	}
	return &transport.Config{BearerToken: strings.TrimSpace(string(token)), TLS: transport.TLSConfig{CAData: ca}}, nil
}

// secretCredentials reads the same keys as Flux. It must never read the key "token": a check could then name a Secret of
// type service-account-token, and have the controller's own token sent to any server.
func (p prometheus) secretCredentials(ctx context.Context, name string) (*transport.Config, error) {
	var secret corev1.Secret
	if err := p.secrets.Get(ctx, client.ObjectKey{Namespace: v1alpha1.Namespace, Name: name}, &secret); err != nil {
		return nil, fmt.Errorf("%w in %s", err, v1alpha1.Namespace)
	}
	line := func(key string) string { return strings.TrimRight(string(secret.Data[key]), "\r\n") }
	config := &transport.Config{
		BearerToken: line("bearerToken"),
		Username:    line("username"),
		Password:    line("password"),
		TLS:         transport.TLSConfig{CAData: secret.Data["ca.crt"]},
	}
	switch {
	case !config.HasTokenAuth() && !config.HasBasicAuth() && !config.HasCA():
		return nil, fmt.Errorf("the Secret %s has none of the keys bearerToken, username and ca.crt", name)
	case config.HasCA() && !x509.NewCertPool().AppendCertsFromPEM(config.TLS.CAData):
		return nil, fmt.Errorf("ca.crt in the Secret %s holds no PEM certificate", name)
	}
	return config, nil
}

// boundedTransport keeps a query that selects too much from filling the controller's memory.
type boundedTransport struct{ http.RoundTripper }

func (t boundedTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := t.RoundTripper.RoundTrip(request)
	if err == nil {
		response.Body = http.MaxBytesReader(nil, response.Body, maxAnswerBytes)
	}
	return response, err
}

// stableErrorMessage describes an error without the ports and times that differ between attempts, so that the status does
// not change each time.
func stableErrorMessage(err error) string {
	if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return fmt.Sprintf("the answer is over %d MiB; aggregate the series", maxAnswerBytes>>20)
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Sprintf("no answer within %s", queryTimeout)
	}
	if lookup, ok := errors.AsType[*net.DNSError](err); ok {
		return "cannot look up " + lookup.Name
	}
	if network, ok := errors.AsType[*net.OpError](err); ok {
		return network.Err.Error()
	}
	if invalid, ok := errors.AsType[x509.CertificateInvalidError](err); ok && invalid.Reason == x509.Expired {
		return "the server's certificate has expired or is not yet valid"
	}
	if request, ok := errors.AsType[*url.Error](err); ok {
		return request.Err.Error()
	}
	return err.Error()
}
