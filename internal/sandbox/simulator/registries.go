package simulator

import (
	"cmp"
	"context"
	"time"

	configv1 "github.com/openshift/api/config/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/internal/sandbox/actor"
	"nodeperch.dev/perch/render"
	"nodeperch.dev/perch/render/mco"
)

// registries generates each built-in pool's registries config from the mirror sets and the Image. Like the real controller, it
// writes one pool's after the other, reports nothing, and keeps the old configs if the mirror sets contradict each other.
type registries struct{ *Cluster }

// StallRegistries keeps the controller from getting to one built-in pool, as a slow one would. An empty name lets it go on.
func (c *Cluster) StallRegistries(pool string) {
	c.stalledRegistries = pool
	c.wakeRegistries()
}

func (c *Cluster) wakeRegistries() {
	c.wake(Registries, machineconfig.Master)
	c.wake(Registries, machineconfig.Worker)
}

func (r registries) Notice(change actor.Change, wake actor.Wake) {
	if _, isImage := change.Object().(*configv1.Image); isImage || render.IsMirrorSet(change.Object()) {
		wake(machineconfig.Master, r.options.Delays.React)
		wake(machineconfig.Worker, 2*r.options.Delays.React)
	}
}

func (r registries) Step(ctx context.Context, c client.Client, pool string, _ time.Time) (time.Time, error) {
	if pool == r.stalledRegistries {
		return noRequeue(nil)
	}
	image, err := get[configv1.Image](ctx, c, singleton, shared)
	if client.IgnoreNotFound(err) != nil {
		return noRequeue(err)
	}
	sets, err := listMirrorSets(ctx, c)
	text, problems := mco.RegistriesText(sets, image)
	if err != nil || len(problems) > 0 {
		return noRequeue(err)
	}
	generated := files{}
	if text = cmp.Or(text, r.options.Registries); text != "" {
		generated[mco.RegistriesConf] = text
	}
	return noRequeue(applyConfig(ctx, c, r.generated(mco.RegistriesName(pool), pool, generated)))
}

func listMirrorSets(ctx context.Context, c client.Reader) (sets []render.Object, err error) {
	for _, kind := range render.Kinds() {
		if !render.IsMirrorSet(kind.New()) {
			continue
		}
		list := kind.NewList()
		if err := c.List(ctx, list, shared); err != nil {
			return nil, err
		}
		_ = meta.EachListItem(list, func(set runtime.Object) error { // It is a list, and this function does not fail.
			sets = append(sets, set.(render.Object))
			return nil
		})
	}
	return sets, nil
}
