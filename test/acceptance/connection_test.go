package acceptance

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/fluxcd/pkg/apis/meta"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/cluster"
	"nodeperch.dev/perch/render/mco"
)

// name is that of the suite's own Rollout and GitRepository.
const name = "acceptance"

// connection is the suite's hold on a target. Its context outlasts the test, so that cleaning up can use it.
type connection struct {
	target
	t            *testing.T
	ctx          context.Context
	client       client.Client
	work, branch string
	boots        *bootCounter
}

func restConfig(t *testing.T, kubeconfig string) *rest.Config {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = kubeconfig
	config, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, nil).ClientConfig()
	must(t, err)
	config.QPS = -1
	return config
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func connect(t *testing.T, where target) *connection {
	ctx, cancel := context.WithCancel(context.Background())
	t.Cleanup(cancel)
	config := restConfig(t, where.kubeconfig)
	api, err := client.New(config, client.Options{Scheme: cluster.Scheme()})
	must(t, err)
	c := &connection{target: where, t: t, ctx: ctx, client: api, work: t.TempDir(), branch: "perch-acceptance-" + rand.String(5)}
	c.boots = countBoots(ctx, t, config)
	c.git("init", "--initial-branch", c.branch)
	return c
}

func run(ctx context.Context, t *testing.T, program string, args ...string) string {
	t.Helper()
	out, err := exec.CommandContext(ctx, program, args...).CombinedOutput()
	if err != nil {
		t.Fatalf("%s %s: %v\n%s", program, args[0], err, out)
	}
	return strings.TrimSpace(string(out))
}

func (c *connection) perch(args ...string) string {
	c.t.Helper()
	return run(c.ctx, c.t, "perch", append(args, "--kubeconfig", c.kubeconfig)...)
}

func (c *connection) git(args ...string) string {
	c.t.Helper()
	return run(c.ctx, c.t, "git", append([]string{"-C", c.work, "-c", "user.name=Perch acceptance", "-c", "user.email=perch@example.com", "-c", "commit.gpgsign=false"}, args...)...)
}

// push commits a manifest, or none, to the suite's own branch.
func (c *connection) push(subject, manifest string) (revision string) {
	c.t.Helper()
	resources := "resources: [config.yaml]\n"
	if manifest == "" {
		resources = "resources: []\n"
	}
	must(c.t, os.WriteFile(filepath.Join(c.work, "kustomization.yaml"), []byte(resources), 0o600))
	must(c.t, os.WriteFile(filepath.Join(c.work, "config.yaml"), []byte(manifest), 0o600))
	c.git("add", "--all")
	c.git("commit", "--allow-empty", "--message", subject)
	c.git("push", c.pushURL, c.branch)
	return c.git("rev-parse", "HEAD")
}

func (c *connection) createRollout(revision string) {
	c.t.Cleanup(func() { c.git("push", c.pushURL, "--delete", c.branch) })
	own := metav1.ObjectMeta{Namespace: v1alpha1.Namespace, Name: name}
	repo := &v1alpha1.GitRepository{ObjectMeta: own, Spec: v1alpha1.GitRepositorySpec{
		URL: v1alpha1.GitURL(c.fetchURL), Ref: v1alpha1.GitRef{Branch: c.branch}, Interval: "2s",
	}}
	if c.secret != "" {
		repo.Spec.SecretRef = &meta.LocalObjectReference{Name: c.secret}
	}
	rollout := &v1alpha1.Rollout{ObjectMeta: own, Spec: v1alpha1.RolloutSpec{SourceRef: meta.LocalObjectReference{Name: name}}}
	for _, pool := range c.state().Live.Pools {
		rollout.Spec.Stages = append(rollout.Spec.Stages, v1alpha1.Stage{Pool: pool.Name, Canary: v1alpha1.Canary{Soak: c.soak}})
	}
	for _, object := range []client.Object{repo, rollout} {
		must(c.t, c.client.Create(c.ctx, object))
		c.t.Cleanup(func() {
			must(c.t, c.client.Delete(c.ctx, object))
			c.until("the suite's objects are gone", func(ctx context.Context) bool {
				return apierrors.IsNotFound(c.client.Get(ctx, client.ObjectKeyFromObject(object), object))
			})
		})
	}
	c.await(revision, v1alpha1.PhaseComplete)
}

// rollout returns an empty Rollout while the API server is away, as it may be while masters reboot.
func (c *connection) rollout(ctx context.Context) *v1alpha1.Rollout {
	rollout := &v1alpha1.Rollout{}
	if err := c.client.Get(ctx, client.ObjectKey{Namespace: v1alpha1.Namespace, Name: name}, rollout); err != nil {
		c.t.Log(err)
	}
	return rollout
}

func reason(rollout *v1alpha1.Rollout) string {
	if ready := apimeta.FindStatusCondition(rollout.Status.Conditions, meta.ReadyCondition); ready != nil {
		return ready.Reason
	}
	return ""
}

// await follows a commit to its outcome, which must be the wanted one.
func (c *connection) await(revision string, want v1alpha1.Phase) (status v1alpha1.RolloutStatus) {
	c.t.Helper()
	var logged int64
	c.until("the commit has an outcome", func(ctx context.Context) bool {
		status = c.rollout(ctx).Status
		for _, transition := range status.History {
			if transition.Revision == revision && transition.Sequence > logged {
				c.t.Logf("%.7s %s: %s", revision, transition.Phase, transition.Message)
				logged = transition.Sequence
			}
		}
		return status.Revision == revision && status.Phase.IsOutcome()
	})
	if status.Phase != want {
		c.t.Fatalf("the commit is %s, want %s:\n%s", status.Phase, want, c.perch("status", name))
	}
	return status
}

// until waits for nearly as long as the test may run, since a real pool can take hours.
func (c *connection) until(what string, holds func(context.Context) bool) {
	c.t.Helper()
	ctx, cancel := context.WithCancel(c.ctx)
	if deadline, limited := c.t.Deadline(); limited {
		cancel()
		ctx, cancel = context.WithTimeout(c.ctx, time.Until(deadline)/2)
	}
	defer cancel()
	if wait.PollUntilContextCancel(ctx, 200*time.Millisecond, true, func(ctx context.Context) (bool, error) { return holds(ctx), nil }) != nil {
		c.t.Fatalf("never saw that %s:\n%s", what, c.perch("status", name))
	}
}

func (c *connection) state() *mco.Cluster {
	c.t.Helper()
	state, err := cluster.Read(c.ctx, c.client)
	must(c.t, err)
	return state
}

// bootCounter counts the changes of each node's boot ID.
type bootCounter struct {
	mutex  sync.Mutex
	counts map[string]int
}

func countBoots(ctx context.Context, t *testing.T, config *rest.Config) *bootCounter {
	clientset, err := kubernetes.NewForConfig(config)
	must(t, err)
	counter := &bootCounter{counts: map[string]int{}}
	_, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: cache.NewListWatchFromClient(clientset.CoreV1().RESTClient(), "nodes", "", fields.Everything()),
		ObjectType:    &corev1.Node{},
		Handler: cache.ResourceEventHandlerFuncs{UpdateFunc: func(before, after any) {
			counter.mutex.Lock()
			defer counter.mutex.Unlock()
			if node := after.(*corev1.Node); node.Status.NodeInfo.BootID != before.(*corev1.Node).Status.NodeInfo.BootID {
				counter.counts[node.Name]++
			}
		}},
	})
	go informer.RunWithContext(ctx)
	if !cache.WaitForCacheSync(t.Context().Done(), informer.HasSynced) {
		t.Fatal("cannot watch the nodes")
	}
	return counter
}

// take returns the counts since the last call.
func (b *bootCounter) take() map[string]int {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	counts := b.counts
	b.counts = map[string]int{}
	return counts
}
