package harness

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/fluxcd/pkg/apis/meta"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/internal/sandbox/gitserver"
)

// Source is the name of the GitRepository for the cluster's Repo.
const Source = "nodes"

// Rollout is a test's handle on one.
type Rollout struct {
	*Cluster
	Name string
}

// Create makes a Rollout of the folder with its name. The spec is YAML, to which the source and path are added.
func (c *Cluster) Create(name, spec string) *Rollout {
	c.T.Helper()
	repo := &v1alpha1.GitRepository{ObjectMeta: own(Source), Spec: v1alpha1.GitRepositorySpec{URL: v1alpha1.GitURL(c.Repo.URL)}}
	repo.Spec.Ref.Branch = gitserver.Branch
	c.Must(client.IgnoreAlreadyExists(c.Client.Create(c.T.Context(), repo)))

	rollout := &v1alpha1.Rollout{ObjectMeta: own(name)}
	rollout.Spec.SourceRef.Name, rollout.Spec.Path = Source, name
	c.Must(yaml.UnmarshalStrict([]byte(spec), &rollout.Spec))
	c.Must(c.Client.Create(c.T.Context(), rollout))
	return &Rollout{Cluster: c, Name: name}
}

// Begin is Create for a Rollout that has completed a first commit, which changes no node. Later plans need no approval.
func (c *Cluster) Begin(name, spec string) *Rollout {
	c.T.Helper()
	revision := c.Commit("Begin "+name, gitserver.Files{name + "/notes.yaml": "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: notes}\n"})
	r := c.Create(name, spec)
	r.Await(revision, v1alpha1.PhaseComplete)
	return r
}

func own(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: v1alpha1.Namespace, Name: name}
}

// Commit pushes files, has Perch fetch them at once, and returns the commit's hash.
func (c *Cluster) Commit(message string, files gitserver.Files) string {
	c.T.Helper()
	revision, err := c.Repo.Push(c.T.Context(), message, files)
	c.Must(err)
	patch := fmt.Appendf(nil, `{"metadata":{"annotations":{%q:%q}}}`, meta.ReconcileRequestAnnotation, revision)
	c.Must(client.IgnoreNotFound(c.Client.Patch(c.T.Context(), &v1alpha1.GitRepository{ObjectMeta: own(Source)}, client.RawPatch(types.MergePatchType, patch))))
	return revision
}

// Push is Commit for files in the Rollout's folder.
func (r *Rollout) Push(files gitserver.Files) string {
	r.T.Helper()
	inFolder := gitserver.Files{}
	for path, contents := range files {
		inFolder[r.Name+"/"+path] = contents
	}
	return r.Commit("Change "+r.Name, inFolder)
}

// Get reads the Rollout.
func (r *Rollout) Get() *v1alpha1.Rollout {
	r.T.Helper()
	rollout := &v1alpha1.Rollout{ObjectMeta: own(r.Name)}
	r.Must(r.Client.Get(r.T.Context(), client.ObjectKeyFromObject(rollout), rollout))
	return rollout
}

// Patch applies a merge patch, written as YAML, to the Rollout.
func (r *Rollout) Patch(patch string) {
	r.T.Helper()
	r.PatchObject(&v1alpha1.Rollout{ObjectMeta: own(r.Name)}, patch)
}

// Steer sets steering annotations for the digest that the status shows, and waits until Perch has taken them up.
func (r *Rollout) Steer(annotations ...string) {
	r.T.Helper()
	// After a lost status, the phase is known a moment before the commit is.
	rollout := r.Until("the status has a digest", func(rollout *v1alpha1.Rollout) bool { return rollout.Status.Digest != "" })
	r.SteerTo(rollout.Status.Digest, annotations...)
}

// SteerTo is Steer for any digest.
func (r *Rollout) SteerTo(digest string, annotations ...string) {
	r.T.Helper()
	var pairs []string
	for _, annotation := range annotations {
		pairs = append(pairs, annotation+": "+strconv.Quote(digest))
	}
	r.Patch("metadata: {annotations: {" + strings.Join(pairs, ", ") + "}}")
	r.Until("the request is taken up", func(rollout *v1alpha1.Rollout) bool { return rollout.Annotations[annotations[0]] == "" })
}

// Ready returns the Ready condition, or an empty one.
func Ready(rollout *v1alpha1.Rollout) metav1.Condition {
	return *cmp.Or(apimeta.FindStatusCondition(rollout.Status.Conditions, meta.ReadyCondition), &metav1.Condition{})
}

// Await waits until a commit is in a phase.
func (r *Rollout) Await(revision string, phase v1alpha1.Phase) *v1alpha1.Rollout {
	r.T.Helper()
	return r.Until(fmt.Sprintf("commit %.7s is %s", revision, phase), func(rollout *v1alpha1.Rollout) bool {
		return rollout.Status.Revision == revision && rollout.Status.Phase == phase
	})
}

// AwaitReason waits until the Ready condition has a reason, and its message each of the texts.
func (r *Rollout) AwaitReason(reason string, texts ...string) *v1alpha1.Rollout {
	r.T.Helper()
	return r.Until(fmt.Sprintf("the reason is %s with %q", reason, texts), func(rollout *v1alpha1.Rollout) bool {
		ready := Ready(rollout)
		for _, text := range texts {
			if !strings.Contains(ready.Message, text) {
				return false
			}
		}
		return ready.Reason == reason
	})
}

// Until waits for something to hold of the Rollout, and returns it as it then was.
func (r *Rollout) Until(what string, holds func(*v1alpha1.Rollout) bool) (rollout *v1alpha1.Rollout) {
	r.T.Helper()
	if !r.eventually(func() bool { rollout = r.Get(); return holds(rollout) }) {
		rollout.Status.History = rollout.Status.History[max(0, len(rollout.Status.History)-4):]
		status, _ := yaml.Marshal(rollout.Status)
		r.T.Fatalf("never saw that %s; the status is\n%s", what, status)
	}
	return rollout
}

// Settle waits until Perch has looked at the Rollout twice more, so that a test can tell that something did not happen.
func (r *Rollout) Settle() *v1alpha1.Rollout {
	r.T.Helper()
	var rollout *v1alpha1.Rollout
	for range 2 {
		request := time.Now().Format(time.RFC3339Nano)
		r.Patch(fmt.Sprintf("metadata: {annotations: {%s: %q}}", meta.ReconcileRequestAnnotation, request))
		rollout = r.Until("the request is answered", func(rollout *v1alpha1.Rollout) bool { return rollout.Status.LastHandledReconcileAt == request })
	}
	return rollout
}

// Eventually waits for something to hold of the cluster.
func (c *Cluster) Eventually(what string, holds func() bool) {
	c.T.Helper()
	if !c.eventually(holds) {
		c.T.Fatalf("never saw that %s", what)
	}
}

func (c *Cluster) eventually(holds func() bool) bool {
	for deadline := time.Now().Add(c.PollTimeout); !holds(); time.Sleep(c.PollInterval) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}
