package chaos

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strconv"
	"sync"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/internal/sandbox/actor"
	"nodeperch.dev/perch/test/chaos/audit"
	"nodeperch.dev/perch/test/harness"
)

// record holds each write to a real API server. Since all kinds share one etcd, their versions put them in order.
type record struct {
	*harness.Cluster
	lock   sync.Mutex
	events []watch.Event
	// live holds the version of each object that exists, as far as the watches have told.
	live map[types.UID]string
}

func auditedKinds() []client.ObjectList {
	return []client.ObjectList{
		&mcfgv1.MachineConfigList{}, &mcfgv1.KubeletConfigList{}, &mcfgv1.MachineConfigPoolList{},
		&corev1.NodeList{}, &corev1.PodList{}, &v1alpha1.RolloutList{},
	}
}

// startRecord begins with what there is, in a cluster at rest.
func startRecord(c *harness.Cluster) *record {
	r := &record{Cluster: c, live: map[types.UID]string{}}
	for _, kind := range auditedKinds() {
		r.each(kind, func(object client.Object) { r.add(watch.Event{Type: watch.Added, Object: object}) })
		watcher, err := c.Client.Watch(c.T.Context(), kind, &client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: kind.GetResourceVersion()}})
		c.Must(err)
		go func() {
			for event := range watcher.ResultChan() {
				r.add(event)
			}
		}()
	}
	return r
}

func (r *record) each(kind client.ObjectList, do func(client.Object)) {
	r.Must(r.Client.List(r.T.Context(), kind))
	r.Must(meta.EachListItem(kind, func(object runtime.Object) error {
		do(object.(client.Object))
		return nil
	}))
}

func (r *record) add(event watch.Event) {
	object, ok := event.Object.(client.Object)
	if !ok {
		return // The watch has ended. If that is early, the record never catches up.
	}
	r.lock.Lock()
	defer r.lock.Unlock()
	r.events = append(r.events, event)
	if r.live[object.GetUID()] = object.GetResourceVersion(); event.Type == watch.Deleted {
		delete(r.live, object.GetUID())
	}
}

func (r *record) caughtUp() bool {
	live := map[types.UID]string{}
	for _, kind := range auditedKinds() {
		r.each(kind, func(object client.Object) { live[object.GetUID()] = object.GetResourceVersion() })
	}
	r.lock.Lock()
	defer r.lock.Unlock()
	return maps.Equal(live, r.live)
}

// audit plays each write to an auditor, and then has it check the cluster at rest.
func (r *record) audit(wire *faultInjector) error {
	r.Eventually("the record is complete", r.caughtUp)
	r.lock.Lock()
	defer r.lock.Unlock()
	version := func(event watch.Event) uint64 {
		n, _ := strconv.ParseUint(event.Object.(client.Object).GetResourceVersion(), 10, 64)
		return n
	}
	slices.SortStableFunc(r.events, func(a, b watch.Event) int { return cmp.Compare(version(a), version(b)) })

	auditor, last := audit.New(), map[types.UID]client.Object{}
	var err error
	for _, event := range r.events {
		object := event.Object.(client.Object)
		write := audit.Write{Change: actor.Change{Before: last[object.GetUID()], After: object}, By: audit.MCO, At: r.Clock.Now()}
		last[object.GetUID()] = object
		if event.Type == watch.Deleted {
			write.After = nil
		}
		if wire.versions[object.GetResourceVersion()] || (write.After == nil && wire.deleted[object.GetUID()]) {
			write.By, write.For = audit.Perch, rolloutName
		}
		err = errors.Join(err, auditor.See(write))
	}
	return errors.Join(err, auditor.AtRest())
}
