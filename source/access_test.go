package source

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	configv1 "github.com/openshift/api/config/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/source/internal/gittest"
)

// It asks only which proxy would be used, and connects to none.
func TestChoiceOfProxy(t *testing.T) {
	for _, name := range []string{"HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY"} {
		t.Setenv(name, "")
		t.Setenv(strings.ToLower(name), "")
	}
	want := func(target, proxy string) {
		t.Helper()
		address, _ := url.Parse(target)
		if got, err := (access{reader: perch}).clusterProxy(t.Context(), address); err != nil || fmt.Sprint(got) != proxy {
			t.Errorf("%s: got %v (%v), want %s", target, got, err, proxy)
		}
	}
	const none = "<nil>"
	want("https://git.example.com/n", none)

	proxy := create(t, &configv1.Proxy{ObjectMeta: metav1.ObjectMeta{Name: "cluster"}})
	proxy.Status = configv1.ProxyStatus{HTTPSProxy: "http://proxy.example.com:3128", NoProxy: ".svc,.corp.example.com"}
	gittest.Must(t, plane.Client.Status().Update(t.Context(), proxy))
	want("https://git.example.com/n", "http://proxy.example.com:3128")
	want("https://git.corp.example.com/n", none)
	want("ssh://git.example.com/n", none)

	t.Setenv("HTTPS_PROXY", "http://other.example.com")
	want("https://git.example.com/n", "http://other.example.com")
}

func TestProxySecret(t *testing.T) {
	// Only the proxy has the commit.
	proxy := gittest.NewRepo(t)
	revision := write(proxy, "1")
	address := proxy.ServeHTTP(func(w http.ResponseWriter, r *http.Request, git http.Handler) {
		r.Header.Set("Authorization", r.Header.Get("Proxy-Authorization"))
		gittest.BasicAuth("perch", "s3cret")(w, r, git)
	})
	secret := newSecret(t, map[string]string{"address": strings.TrimSuffix(address, gittest.Path) + "\n", "username": "perch", "password": "s3cret"})
	repo := newRepository(t, gittest.NewRepo(t).ServeHTTP(nil), v1alpha1.GitRepositorySpec{ProxySecretRef: refTo(secret)})
	repositories := newRepositories()
	reconcileOnce(t, repositories, repo)
	wantSnapshot(t, repositories, repo, revision, "1")
}
