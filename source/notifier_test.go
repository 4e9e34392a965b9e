package source

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/fluxcd/pkg/apis/meta"
	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/clock"
	clocktesting "k8s.io/utils/clock/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/source/internal/gittest"
	"nodeperch.dev/perch/source/notify"
)

// deliveries drives a Notifier for one Rollout, by a clock of its own.
type deliveries struct {
	*testing.T
	rollout  *v1alpha1.Rollout
	clock    *clocktesting.FakeClock
	notifier *Notifier
}

// deliveriesOf gives each target its record, as the Rollout's reconciler does.
func deliveriesOf(t *testing.T, rollout *v1alpha1.Rollout) *deliveries {
	patch := client.MergeFrom(rollout.DeepCopy())
	for _, target := range rollout.Spec.Targets() {
		rollout.Status.Notified = append(rollout.Status.Notified, v1alpha1.Delivery{Target: target})
	}
	gittest.Must(t, plane.Client.Status().Patch(t.Context(), rollout, patch))
	d := &deliveries{T: t, rollout: rollout, clock: clocktesting.NewFakeClock(time.Now())}
	d.restart()
	return d
}

func (d *deliveries) restart() { d.notifier = NewNotifier(perch, perch, d.clock) }

func (d *deliveries) once(target string) time.Duration {
	d.Helper()
	result, err := d.notifier.Reconcile(d.Context(), Recipient{d.rollout.Name, target})
	gittest.Must(d.T, err)
	refresh(d.T, d.rollout)
	return result.RequeueAfter
}

// drain delivers until nothing is left, or a delivery fails.
func (d *deliveries) drain(target string) {
	d.Helper()
	for wait := d.once(target); wait > 0; wait = d.once(target) {
		if d.clock.Step(wait); d.rollout.Status.DeliveryTo(target).Problem != "" {
			return
		}
	}
}

func (d *deliveries) wantProblem(text string) {
	d.Helper()
	wantCondition(d.T, d.rollout.Status.Conditions, v1alpha1.NotifiedCondition, metav1.ConditionFalse, reasonDeliveryFailed, text)
}

func (d *deliveries) wantDelivered(target string, sequence int64) {
	d.Helper()
	if got := *d.rollout.Status.DeliveryTo(target); got.Sequence != sequence || got.Problem != "" {
		d.Fatalf("got %+v, want sequence %d and no problem", got, sequence)
	}
}

// receiver is a webhook. It takes a message unless its refuse function answers.
type receiver struct {
	sync.Mutex
	v1alpha1.Notification
	address  string
	refuse   func(http.ResponseWriter, *http.Request) bool
	received []string
}

func newReceiver(t *testing.T) *receiver {
	r := &receiver{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		var message notify.Message
		body, _ := io.ReadAll(request.Body)
		r.Lock()
		refuse := r.refuse
		r.Unlock()
		if json.Unmarshal(body, &message) != nil || refuse == nil || !refuse(w, request) {
			r.Lock()
			defer r.Unlock()
			r.received = append(r.received, fmt.Sprint(message.Revision, " ", message.Event))
		}
	}))
	t.Cleanup(server.Close)
	r.address = server.URL + "/s3cret"
	r.Type, r.SecretRef = v1alpha1.NotifyWebhook, *refTo(newSecret(t, map[string]string{"address": r.address}))
	return r
}

func (r *receiver) refuseWith(refuse func(http.ResponseWriter, *http.Request) bool) {
	r.Lock()
	defer r.Unlock()
	r.refuse = refuse
}

func (r *receiver) got() []string {
	r.Lock()
	defer r.Unlock()
	return slices.Clone(r.received)
}

func (r *receiver) want(t *testing.T, messages ...string) {
	t.Helper()
	if diff := cmp.Diff(messages, r.got()); diff != "" {
		t.Fatalf("messages (-want +got):\n%s", diff)
	}
}

// notifying returns a Rollout that has neither a repository nor a status branch.
func notifying(t *testing.T, notifications ...v1alpha1.Notification) *v1alpha1.Rollout {
	return create(t, &v1alpha1.Rollout{Spec: v1alpha1.RolloutSpec{SourceRef: meta.LocalObjectReference{Name: "missing"}, Notify: notifications}})
}

func TestMessagesArriveInOrderThroughOutagesAndRestarts(t *testing.T) {
	r := newReceiver(t)
	d, target := deliveriesOf(t, notifying(t, r.Notification)), r.Target()
	addTransition(t, d.rollout, "a", v1alpha1.PhaseCanary, v1alpha1.PhaseComplete)
	addTransition(t, d.rollout, "b", v1alpha1.PhaseCanary, v1alpha1.PhaseRollingBack, v1alpha1.PhaseRolledBack)
	addTransition(t, d.rollout, "", v1alpha1.PhaseComplete, v1alpha1.PhaseWaiting)

	if first, early := d.once(target), d.once(target); first != time.Second || early != time.Second {
		t.Errorf("it waits %s and %s, want a second between messages", first, early)
	}
	r.want(t, "a Complete")
	d.wantDelivered(target, 4)

	var tries int
	r.refuseWith(func(w http.ResponseWriter, request *http.Request) bool {
		if tries++; tries == 9 {
			w.Header().Set("Retry-After", "600")
		}
		http.Error(w, "no route for "+request.URL.Path, http.StatusServiceUnavailable)
		return true
	})
	wait := time.Second
	for _, seconds := range []int{1, 2, 4, 8, 16, 32, 60, 60, 600} {
		d.clock.Step(wait)
		// A change of the Rollout brings the second reconcile, which must not cut the wait short.
		if wait = d.once(target); wait != time.Duration(seconds)*time.Second || d.once(target) != wait {
			t.Fatalf("it waits %s, want %d s", wait, seconds)
		}
	}
	d.wantProblem(target + ": the server answers HTTP 503 Service Unavailable")
	if status := fmt.Sprint(d.rollout.Status); strings.Contains(status, "s3cret") {
		t.Errorf("the status shows the address: %s", status)
	}

	r.refuseWith(nil)
	d.restart()
	d.drain(target)
	r.want(t, "a Complete", "b RolledBack", " Complete")
	d.wantDelivered(target, 7)
	wantCondition(t, d.rollout.Status.Conditions, v1alpha1.NotifiedCondition, metav1.ConditionTrue, meta.SucceededReason, "")
}

func TestAMessageIsSentAgainOnlyIfItsDeliveryWasNotSaved(t *testing.T) {
	r := newReceiver(t)
	d, target := deliveriesOf(t, notifying(t, r.Notification)), r.Target()
	addTransition(t, d.rollout, "a", v1alpha1.PhaseComplete)
	ctx, crash := context.WithCancel(t.Context())
	r.refuseWith(func(http.ResponseWriter, *http.Request) bool { crash(); return false })
	_, err := d.notifier.Reconcile(ctx, Recipient{d.rollout.Name, target})
	gittest.Must(t, err)
	eventually(t, "the message is in", func() bool { return len(r.got()) == 1 })

	// This time the Rollout changes while the message is on its way.
	changing := d.rollout.DeepCopy()
	r.refuseWith(func(http.ResponseWriter, *http.Request) bool {
		addTransition(t, changing, "b", v1alpha1.PhaseCanary)
		return false
	})
	d.restart()
	d.drain(target)
	r.want(t, "a Complete", "a Complete")
	d.wantDelivered(target, 2)
}

func TestAMessageIsSentOnceWhileTheStatusCannotBeWritten(t *testing.T) {
	r := newReceiver(t)
	d, target := deliveriesOf(t, notifying(t, r.Notification)), r.Target()
	addTransition(t, d.rollout, "a", v1alpha1.PhaseComplete)
	addTransition(t, d.rollout, "b", v1alpha1.PhaseComplete)
	d.notifier.client = statusDown{perch}
	for range 4 {
		_, err := d.notifier.Reconcile(t.Context(), Recipient{d.rollout.Name, target})
		gittest.WantError(t, err, "etcd is full")
		d.clock.Step(time.Second)
	}
	d.notifier.client = perch
	d.drain(target)
	r.want(t, "a Complete", "b Complete")
	d.wantDelivered(target, 2)
}

// statusDown is a client that cannot write a status.
type statusDown struct{ client.Client }

func (statusDown) Status() client.SubResourceWriter { return refusingWriter{} }

type refusingWriter struct{ client.SubResourceWriter }

func (refusingWriter) Patch(context.Context, client.Object, client.Patch, ...client.SubResourcePatchOption) error {
	return errors.New("etcd is full")
}

func TestATargetThatHangsHoldsUpNoOther(t *testing.T) {
	hanging, working, release := newReceiver(t), newReceiver(t), make(chan struct{})
	defer close(release)
	var hung atomic.Int32
	hanging.refuseWith(func(_ http.ResponseWriter, r *http.Request) bool {
		hung.Add(1)
		defer hung.Add(-1)
		select {
		case <-release:
		case <-r.Context().Done():
		}
		return true
	})
	// The other target takes a message only while a request hangs, so waiting for the timeout would not deliver it.
	working.refuseWith(func(w http.ResponseWriter, _ *http.Request) bool {
		idle := hung.Load() == 0
		if idle {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		return idle
	})
	steps := working.Notification
	steps.Events = []v1alpha1.NotificationEvent{v1alpha1.EventProgress}
	missing := v1alpha1.Notification{Type: v1alpha1.NotifySlack, SecretRef: meta.LocalObjectReference{Name: "missing"}}
	d := deliveriesOf(t, notifying(t, hanging.Notification, missing, working.Notification, steps))
	runManager(t, func(mgr manager.Manager) error {
		return NewNotifier(mgr.GetClient(), mgr.GetAPIReader(), clock.RealClock{}).SetupWithManager(mgr)
	})
	eventually(t, "the Secret is missed, with nothing to send", func() bool {
		refresh(t, d.rollout)
		return d.rollout.Status.DeliveryTo(missing.Target()).Problem != ""
	})
	d.wantProblem("slack/missing: cannot use Secret missing: it does not exist")
	addTransition(t, d.rollout, "a", v1alpha1.PhaseCanary, v1alpha1.PhaseComplete)
	eventually(t, "the messages are in", func() bool { return len(working.got()) == 2 })
	working.want(t, "a Progress", "a Complete")
}

func TestACommitGetsItsOutcomeAfterTheHistoryHasDroppedIt(t *testing.T) {
	var got []string
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var status struct{ State string }
		_ = json.NewDecoder(r.Body).Decode(&status) // A body that is not JSON shows as an empty state.
		got = append(got, strings.TrimPrefix(r.URL.Path, "/api/v3/repos/ops/nodes/statuses/")+" "+status.State)
		fmt.Fprint(w, `{"id": 1}`)
	}))
	defer server.Close()
	repo := newRepository(t, server.URL+"/ops/nodes.git", v1alpha1.GitRepositorySpec{SecretRef: refTo(newSecret(t, map[string]string{"bearerToken": "s3cret"}))})
	d := deliveriesOf(t, newRollout(t, "", repo, v1alpha1.Report{CommitStatus: &v1alpha1.CommitStatus{Type: v1alpha1.GitHub}}))
	addTransition(t, d.rollout, "a", v1alpha1.PhaseCanary)
	d.drain(v1alpha1.CommitStatusTarget)

	addTransition(t, d.rollout, "b", v1alpha1.PhaseComplete)
	patch := client.MergeFrom(d.rollout.DeepCopy())
	d.rollout.Status.History = d.rollout.Status.History[1:]
	d.rollout.Status.History[0].Digest = "digest-a"
	gittest.Must(t, plane.Client.Status().Patch(t.Context(), d.rollout, patch))
	d.restart()
	d.drain(v1alpha1.CommitStatusTarget)
	if diff := cmp.Diff([]string{"a pending", "a success", "b success"}, got); diff != "" || len(d.rollout.Status.Notified[0].Open) > 0 {
		t.Errorf("the record is %+v, and the statuses are (-want +got):\n%s", d.rollout.Status.Notified, diff)
	}
}

func TestAQueuedCommitIsPendingUntilAnotherOvertakesIt(t *testing.T) {
	var got []string
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var status struct{ State string }
		_ = json.NewDecoder(r.Body).Decode(&status) // A body that is not JSON shows as an empty state.
		got = append(got, strings.TrimPrefix(r.URL.Path, "/api/v3/repos/ops/nodes/statuses/")+" "+status.State)
		fmt.Fprint(w, `{"id": 1}`)
	}))
	defer server.Close()
	repo := newRepository(t, server.URL+"/ops/nodes.git", v1alpha1.GitRepositorySpec{SecretRef: refTo(newSecret(t, map[string]string{"bearerToken": "s3cret"}))})
	d := deliveriesOf(t, newRollout(t, "", repo, v1alpha1.Report{CommitStatus: &v1alpha1.CommitStatus{Type: v1alpha1.GitHub}}))
	queue := func(revision string) {
		patch := client.MergeFrom(d.rollout.DeepCopy())
		d.rollout.Status.Run = &v1alpha1.Run{Target: v1alpha1.StoredSet{Revision: "a", Digest: "digest-a"}}
		d.rollout.Status.Latest = v1alpha1.Latest{Revision: revision, Digest: "digest-" + revision}
		gittest.Must(t, plane.Client.Status().Patch(t.Context(), d.rollout, patch))
	}
	addTransition(t, d.rollout, "a", v1alpha1.PhasePromoting)
	queue("b")
	d.drain(v1alpha1.CommitStatusTarget)
	d.restart()
	d.drain(v1alpha1.CommitStatusTarget)
	queue("c")
	d.drain(v1alpha1.CommitStatusTarget)
	addTransition(t, d.rollout, "a", v1alpha1.PhaseComplete)
	addTransition(t, d.rollout, "c", v1alpha1.PhaseComplete)
	d.drain(v1alpha1.CommitStatusTarget)
	want := []string{"a pending", "b pending", "b error", "c pending", "a success", "c success"}
	if diff := cmp.Diff(want, got); diff != "" || len(d.rollout.Status.Notified[0].Queued) > 0 {
		t.Errorf("the record is %+v, and the statuses are (-want +got):\n%s", d.rollout.Status.Notified, diff)
	}
}

func TestCommitStatusesUseTheRightCredentials(t *testing.T) {
	var github *gittest.GitHubApp
	var got []string
	record := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// The App numbers its tokens, and the cases run in any order.
		newest := fmt.Sprint("ghs_", github.Issued())
		got = append(got, strings.Replace(r.Header.Get("Authorization"), newest, "ghs_N", 1)+" "+r.URL.Path)
		fmt.Fprint(w, `{"id": 1}`)
	})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.Header.Get("Authorization"), "-token") {
			record(w, r)
		} else {
			github.Serve(w, r, record)
		}
	}))
	defer server.Close()
	github = gittest.NewGitHubApp(t, clock.RealClock{})
	secret := func(key, value string) *meta.LocalObjectReference {
		return refTo(newSecret(t, map[string]string{key: value}))
	}
	source, pusher := secret("bearerToken", "source-token"), secret("password", "push-token\n")
	key := gittest.Keygen(t, "ed25519", "passphrase-token")
	besideKey := func(data map[string]string) *meta.LocalObjectReference {
		data["identity"], data["password"] = string(key.Private), "passphrase-token"
		return refTo(newSecret(t, data))
	}
	const path = " /api/v3/repos/ops/nodes/statuses/a"

	for name, c := range map[string]struct {
		source         *meta.LocalObjectReference
		report         v1alpha1.Report
		statuses       v1alpha1.CommitStatus
		sends, problem string
	}{
		"the source's":                       {source: source, sends: "Bearer source-token" + path},
		"the report's":                       {source: source, report: v1alpha1.Report{SecretRef: pusher}, sends: "Bearer push-token" + path},
		"not another repository's":           {source: source, report: v1alpha1.Report{SecretRef: pusher, URL: "https://git.example.com/status"}, sends: "Bearer source-token" + path},
		"Flux's key":                         {source: source, statuses: v1alpha1.CommitStatus{SecretRef: secret("token", "own-token")}, sends: "Bearer own-token" + path},
		"a GitHub App":                       {source: refTo(newSecret(t, github.Secret(server.URL))), sends: "Bearer ghs_N" + path},
		"not a passphrase":                   {source: besideKey(map[string]string{"username": "git"}), problem: "not an SSH key"},
		"not a passphrase in its own Secret": {statuses: v1alpha1.CommitStatus{SecretRef: besideKey(map[string]string{})}, problem: "not an SSH key"},
		"a token beside an SSH key":          {source: besideKey(map[string]string{"bearerToken": "source-token"}), sends: "Bearer source-token" + path},
		"an App beside an SSH key":           {source: besideKey(github.Secret(server.URL)), sends: "Bearer ghs_N" + path},
		"not a webhook's token":              {source: secret("token", "hook-token"), problem: "needs an access token"},
		"none":                               {problem: "needs an access token"},
		"not to another host": {
			source: source, statuses: v1alpha1.CommitStatus{Address: strings.Replace(server.URL, "127.0.0.1", "localhost", 1)}, problem: "set commitStatus.secretRef",
		},
	} {
		t.Run(name, func(t *testing.T) {
			got, c.statuses.Type, c.report.CommitStatus = nil, v1alpha1.GitHub, &c.statuses
			d := deliveriesOf(t, newRollout(t, "", newRepository(t, server.URL+"/ops/nodes.git", v1alpha1.GitRepositorySpec{SecretRef: c.source}), c.report))
			addTransition(t, d.rollout, "", v1alpha1.PhaseComplete)
			addTransition(t, d.rollout, "a", v1alpha1.PhaseComplete)
			if d.drain(v1alpha1.CommitStatusTarget); strings.Join(got, ", ") != c.sends {
				t.Errorf("got %q, want %q; the status is %+v", got, c.sends, d.rollout.Status.Notified)
			}
			if c.problem != "" {
				d.wantProblem(c.problem)
			}
		})
	}
}
