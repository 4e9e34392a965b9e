package chaos

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
)

// faultInjector sits between the controller and the API server. It notes which writes are Perch's, and makes trouble.
type faultInjector struct {
	// deadly cuts the controller off after each write that changes something.
	deadly bool
	// rough refuses requests, loses answers, and delays what watches see.
	rough bool

	sync.Mutex
	random *rand.Rand
	// versions and deleted are what Perch's writes brought about.
	versions map[string]bool
	deleted  map[types.UID]bool
	dead     bool
	// decks hold the cards that are left for each kind of trouble. It strikes at a zero.
	decks map[string][]int
	// troubles counts what was done to the controller, by kind.
	troubles map[string]int
}

func newFaultInjector(deadly, rough bool) *faultInjector {
	return &faultInjector{
		deadly: deadly, rough: rough, random: rand.New(rand.NewPCG(1, 0)),
		versions: map[string]bool{}, deleted: map[types.UID]bool{}, decks: map[string][]int{}, troubles: map[string]int{},
	}
}

func (w *faultInjector) wrap(config *rest.Config) *rest.Config {
	config = rest.CopyConfig(config)
	config.ContentType = runtime.ContentTypeJSON
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return faultyTransport{w, next} })
	return config
}

// injects decides on a trouble that befalls one in so many requests. It deals from a shuffled deck: requests
// come in no fixed order, so even seeded dice could spare a short rollout some kind of trouble.
func (w *faultInjector) injects(fault string, oneIn int) bool {
	if !w.rough {
		return false
	}
	w.Lock()
	defer w.Unlock()
	deck := w.decks[fault]
	if len(deck) == 0 {
		deck = w.random.Perm(oneIn)
	}
	w.decks[fault] = deck[1:]
	if deck[0] > 0 {
		return false
	}
	w.troubles[fault]++
	return true
}

type faultyTransport struct {
	*faultInjector
	next http.RoundTripper
}

func (t faultyTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	// Events and the GitRepository's status move no node, and each start of the controller may write them.
	path := request.URL.Path
	if request.Method != http.MethodGet && !strings.Contains(path, "/events") && !strings.Contains(path, "/gitrepositories") {
		return t.write(request)
	}
	if strings.Contains(path, "/rollouts/") && t.injects("failed reads", 20) {
		return refusal(request, http.StatusInternalServerError, metav1.StatusReasonInternalError), nil
	}
	response, err := t.next.RoundTrip(request)
	if err == nil && request.URL.Query().Has("watch") {
		response.Body = lagging{response.Body, t.faultInjector}
	}
	return response, err
}

func (t faultyTransport) write(request *http.Request) (*http.Response, error) {
	switch {
	case request.Method != http.MethodPost && t.injects("conflicts", 8):
		return refusal(request, http.StatusConflict, metav1.StatusReasonConflict), nil
	case t.injects("errors", 8):
		return refusal(request, http.StatusInternalServerError, metav1.StatusReasonInternalError), nil
	}
	response, err := t.deliver(request)
	if err == nil && t.injects("lost answers", 8) {
		return nil, errInjected
	}
	return response, err
}

// deliver sees a write through even if the controller stops meanwhile, so that none goes unrecorded.
func (t faultyTransport) deliver(request *http.Request) (*http.Response, error) {
	t.Lock()
	defer t.Unlock()
	if t.dead {
		return nil, errInjected
	}
	response, err := t.next.RoundTrip(request.WithContext(context.WithoutCancel(request.Context())))
	if err != nil || response.StatusCode >= http.StatusMultipleChoices {
		return response, err
	}
	body, err := io.ReadAll(response.Body)
	if err := errors.Join(err, response.Body.Close()); err != nil {
		return nil, err
	}
	changed, err := t.record(request.Method, body)
	if err != nil {
		return nil, err
	}
	if t.deadly && changed {
		t.dead = true
		t.troubles["deaths"]++
		return nil, errInjected
	}
	answer := *response
	answer.Body = io.NopCloser(bytes.NewReader(body))
	return &answer, nil
}

// record reads the answer to a write: an object, the status of a deletion, or a list of what was deleted.
func (w *faultInjector) record(method string, body []byte) (changed bool, err error) {
	var answer struct {
		Kind     string
		Metadata metav1.ObjectMeta
		Details  metav1.StatusDetails
		Items    []struct{}
	}
	if err := json.Unmarshal(body, &answer); err != nil || strings.HasSuffix(answer.Kind, "List") {
		return len(answer.Items) > 0, err
	}
	w.versions[answer.Metadata.ResourceVersion] = true
	if method == http.MethodDelete {
		w.deleted[answer.Metadata.UID+answer.Details.UID] = true
	}
	return true, nil
}

// restartIfKilled reports whether the controller has been cut off. If so, it calls stop, and lets the next one through.
func (w *faultInjector) restartIfKilled(stop func()) bool {
	w.Lock()
	dead := w.dead
	w.Unlock()
	if dead {
		stop()
		w.Lock()
		w.dead = false
		w.Unlock()
	}
	return dead
}

func refusal(request *http.Request, code int, reason metav1.StatusReason) *http.Response {
	status := fmt.Sprintf(`{"kind":"Status","apiVersion":"v1","status":"Failure","message":%q,"reason":%q,"code":%d}`, errInjected, reason, code)
	return &http.Response{
		StatusCode: code, Request: request, Header: http.Header{"Content-Type": {runtime.ContentTypeJSON}}, Body: io.NopCloser(strings.NewReader(status)),
	}
}

// lagging holds a watch's events back for longer than the simulated MCO takes to render or to reboot a node.
type lagging struct {
	io.ReadCloser
	wire *faultInjector
}

func (l lagging) Read(into []byte) (int, error) {
	n, err := l.ReadCloser.Read(into)
	if l.wire.injects("late events", 4) {
		time.Sleep(150 * time.Millisecond)
	}
	return n, err
}
