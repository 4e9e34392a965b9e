package source

import (
	"context"
	"fmt"
	"log"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/fluxcd/pkg/apis/meta"
	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/config"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metrics "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/cluster"
	"nodeperch.dev/perch/internal/sandbox/controlplane"
	"nodeperch.dev/perch/source/internal/gittest"
)

var (
	plane *controlplane.ControlPlane
	// perch has no cache, and only the rights that the controller is installed with.
	perch  client.Client
	serial atomic.Int32
)

func TestMain(m *testing.M) {
	ctrllog.SetLogger(logr.Discard())
	var err error
	if plane, err = controlplane.Start(context.Background()); err != nil {
		log.Fatal(err)
	}
	if perch, err = client.New(plane.Controller, client.Options{Scheme: cluster.Scheme()}); err == nil {
		m.Run()
	}
	if stopErr := plane.Stop(); err != nil || stopErr != nil {
		log.Fatal(err, stopErr)
	}
}

// create gives an object a fresh name if it has none, and deletes it when the test ends.
func create[T client.Object](t testing.TB, object T) T {
	t.Helper()
	object.SetNamespace(v1alpha1.Namespace)
	if object.GetName() == "" {
		object.SetName(fmt.Sprint("nodes-", serial.Add(1)))
	}
	gittest.Must(t, plane.Client.Create(t.Context(), object))
	t.Cleanup(func() { gittest.Must(t, client.IgnoreNotFound(plane.Client.Delete(context.Background(), object))) })
	return object
}

// edit patches an object with what a function changes.
func edit(t testing.TB, object client.Object, change func()) {
	t.Helper()
	patch := client.MergeFrom(object.DeepCopyObject().(client.Object))
	change()
	gittest.Must(t, plane.Client.Patch(t.Context(), object, patch))
}

func refresh[T any, P interface {
	*T
	client.Object
}](t testing.TB, object P) {
	t.Helper()
	var fresh T
	gittest.Must(t, plane.Client.Get(t.Context(), client.ObjectKeyFromObject(object), P(&fresh)))
	*object = fresh
}

func newSecret(t testing.TB, data map[string]string) *corev1.Secret {
	return create(t, &corev1.Secret{StringData: data})
}

func refTo(object client.Object) *meta.LocalObjectReference {
	return &meta.LocalObjectReference{Name: object.GetName()}
}

func newRepository(t testing.TB, url string, spec v1alpha1.GitRepositorySpec) *v1alpha1.GitRepository {
	spec.URL = v1alpha1.GitURL(url)
	return create(t, &v1alpha1.GitRepository{Spec: spec})
}

func newRepositories() *Repositories { return NewRepositories(perch, perch, clock.RealClock{}) }

// reconcileOnce runs a reconciler, reads the object again, and returns when the reconciler wants to come back.
func reconcileOnce[T any, P interface {
	*T
	client.Object
}](t testing.TB, reconciler reconcile.Reconciler, object P) time.Duration {
	t.Helper()
	result, err := reconciler.Reconcile(t.Context(), reconcile.Request{NamespacedName: client.ObjectKeyFromObject(object)})
	gittest.Must(t, err)
	refresh(t, object)
	return result.RequeueAfter
}

func wantCondition(t testing.TB, conditions []metav1.Condition, kind string, status metav1.ConditionStatus, reason, text string) {
	t.Helper()
	got := apimeta.FindStatusCondition(conditions, kind)
	if got == nil || got.Status != status || got.Reason != reason || !strings.Contains(got.Message, text) {
		t.Fatalf("got %+v, want %s=%s with reason %s and %q", got, kind, status, reason, text)
	}
}

// runManager runs what setup adds to a manager until the test ends.
func runManager(t testing.TB, setup func(manager.Manager) error) {
	t.Helper()
	mgr, err := manager.New(plane.Controller, manager.Options{
		Scheme:     cluster.Scheme(),
		Cache:      cache.Options{DefaultNamespaces: map[string]cache.Config{v1alpha1.Namespace: {}}},
		Metrics:    metrics.Options{BindAddress: "0"},
		Controller: config.Controller{SkipNameValidation: new(true)},
	})
	gittest.Must(t, err)
	gittest.Must(t, setup(mgr))
	stopped := make(chan error)
	go func() { stopped <- mgr.Start(t.Context()) }()
	t.Cleanup(func() { gittest.Must(t, <-stopped) })
}

func runRepositories(t testing.TB) {
	runManager(t, func(mgr manager.Manager) error {
		return NewRepositories(mgr.GetClient(), mgr.GetAPIReader(), clock.RealClock{}).SetupWithManager(mgr)
	})
}

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	err := wait.PollUntilContextTimeout(t.Context(), 10*time.Millisecond, time.Minute, true, func(context.Context) (bool, error) { return holds(), nil })
	if err != nil {
		t.Fatalf("waiting until %s: %v", what, err)
	}
}

func awaitRevision(t testing.TB, repo *v1alpha1.GitRepository, revision string) {
	t.Helper()
	eventually(t, "the revision is "+revision, func() bool { refresh(t, repo); return repo.Status.Revision == revision })
}
