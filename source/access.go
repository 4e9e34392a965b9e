package source

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/fluxcd/pkg/apis/meta"
	configv1 "github.com/openshift/api/config/v1"
	"golang.org/x/net/http/httpproxy"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/source/git"
	"nodeperch.dev/perch/source/githubapp"
)

// endpoint holds the fields of a spec that say how to reach a repository.
type endpoint struct {
	url           v1alpha1.GitURL
	insecure      bool
	secret, proxy *meta.LocalObjectReference
	timeout       time.Duration
}

func sourceOf(repo *v1alpha1.GitRepository) endpoint {
	spec := repo.Spec
	return endpoint{spec.URL, spec.Insecure, spec.SecretRef, spec.ProxySecretRef, spec.Timeout.Value()}
}

func (at endpoint) withTimeout(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, at.timeout, fmt.Errorf("not done within the timeout of %s", at.timeout))
}

// access connects to repositories. It reads Secrets again for each connection, and caches only the tokens of GitHub Apps.
type access struct {
	reader client.Reader
	tokens *githubapp.Tokens
}

func newAccess(secrets client.Reader, clock clock.PassiveClock) access {
	return access{secrets, githubapp.NewTokens(clock)}
}

// list passes a repository's refs to a function. The endpoint's timeout also covers what that function does.
func (a access) list(ctx context.Context, at endpoint, use func(context.Context, *git.Remote, *git.Listing) error) error {
	as, err := a.login(ctx, at)
	if err != nil {
		return err
	}
	remote, err := a.remote(ctx, at, as)
	if err != nil {
		return err
	}
	ctx, cancel := at.withTimeout(ctx)
	defer cancel()
	listing, err := remote.List(ctx)
	if err == nil {
		defer listing.Close()
		err = use(ctx, remote, listing)
	}
	if as.app != nil && errors.Is(err, git.ErrDenied) {
		a.tokens.Forget(as.app)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", remote.Address, err)
	}
	return nil
}

// fromSecret reads a Secret in Perch's namespace, and adds the Secret's name to any error.
func fromSecret[T any](ctx context.Context, a access, ref *meta.LocalObjectReference, parse func(map[string][]byte) (T, error)) (parsed T, err error) {
	var secret corev1.Secret
	err = a.reader.Get(ctx, client.ObjectKey{Namespace: v1alpha1.Namespace, Name: ref.Name}, &secret)
	if apierrors.IsNotFound(err) {
		return parsed, secretError(ref.Name, errors.New("it does not exist; create it in "+v1alpha1.Namespace))
	}
	if err != nil {
		return parsed, fmt.Errorf("read Secret %s: %w", ref.Name, err)
	}
	if parsed, err = parse(secret.Data); err != nil {
		return parsed, secretError(ref.Name, err)
	}
	return parsed, nil
}

// names reports whether one of the references points to the object.
func names(object client.Object, refs ...*meta.LocalObjectReference) bool {
	return slices.ContainsFunc(refs, func(ref *meta.LocalObjectReference) bool { return ref != nil && ref.Name == object.GetName() })
}

func fixedProxy(data map[string][]byte) (git.Proxy, error) {
	text := func(key string) string { return strings.TrimSpace(string(data[key])) }
	address, err := url.Parse(text("address"))
	if err != nil || address.Host == "" {
		return nil, errors.New("address must be a URL such as http://proxy.example.com:3128")
	}
	if text("username") != "" {
		address.User = url.UserPassword(text("username"), text("password"))
	}
	return func(context.Context, *url.URL) (*url.URL, error) { return address, nil }, nil
}

// clusterProxy follows the environment's proxy variables if any is set, and otherwise OpenShift's Proxy object.
func (a access) clusterProxy(ctx context.Context, target *url.URL) (*url.URL, error) {
	if config := httpproxy.FromEnvironment(); config.HTTPProxy != "" || config.HTTPSProxy != "" {
		return config.ProxyFunc()(target)
	}
	// SSH and loopback connections never use the proxy, so the Proxy object need not be read for them.
	if through, err := (&httpproxy.Config{HTTPProxy: "any", HTTPSProxy: "any"}).ProxyFunc()(target); through == nil {
		return nil, err
	}
	var proxy configv1.Proxy
	if err := a.clusterConfig(ctx, &proxy); err != nil {
		return nil, fmt.Errorf("read the cluster's proxy: %w", err)
	}
	return (&httpproxy.Config{HTTPProxy: proxy.Status.HTTPProxy, HTTPSProxy: proxy.Status.HTTPSProxy, NoProxy: proxy.Status.NoProxy}).ProxyFunc()(target)
}

// clusterConfig reads one of OpenShift's cluster-wide settings, and leaves it empty if the cluster has none.
func (a access) clusterConfig(ctx context.Context, setting client.Object) error {
	err := a.reader.Get(ctx, client.ObjectKey{Name: "cluster"}, setting)
	if apimeta.IsNoMatchError(err) {
		return nil
	}
	return client.IgnoreNotFound(err)
}
