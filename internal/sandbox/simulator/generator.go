package simulator

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/internal/sandbox/actor"
	"nodeperch.dev/perch/render/release"
)

// A request is a KubeletConfig or a ContainerRuntimeConfig.
type request interface {
	object() client.Object
	selector() *metav1.LabelSelector
	// succeeded reports whether the current generation has been accepted.
	succeeded() bool
	// files returns what the request puts on a pool's nodes, or why it is refused.
	files(stock kubeletSettings, running release.Release) (files, error)
	report(refusal error, now time.Time)
}

// A requestKind is one of the two kinds of request.
type requestKind interface {
	// nameSuffix ends the names of the configs that are generated.
	nameSuffix() string
	is(object client.Object) bool
	list(ctx context.Context, c client.Client) ([]request, error)
}

// generator turns requests of one kind into MachineConfigs. It watches neither those nor
// pools, so a config that is deleted stays away, and one for a deselected pool stays behind.
type generator struct {
	*Cluster
	kind   requestKind
	failed map[string]bool
}

func newGenerator(cluster *Cluster, kind requestKind) generator {
	return generator{cluster, kind, map[string]bool{}}
}

func (g generator) Notice(change actor.Change, wake actor.Wake) {
	if _, ok := change.After.(*mcfgv1.MachineConfigPool); ok {
		// The real controller polls a request that failed.
		for name := range g.failed {
			wake(name, g.options.Delays.Retry)
		}
	}
	if g.kind.is(change.After) && (change.Before == nil || change.Before.GetGeneration() != change.After.GetGeneration()) {
		wake(change.After.GetName(), g.options.Delays.React)
	}
}

func (g generator) Step(ctx context.Context, c client.Client, name string, now time.Time) (time.Time, error) {
	delete(g.failed, name)
	all, err := g.kind.list(ctx, c)
	i := slices.IndexFunc(all, func(r request) bool { return r.object().GetName() == name })
	if i < 0 {
		return noRequeue(err)
	}
	request := all[i]
	if request.object().GetDeletionTimestamp() != nil {
		return noRequeue(finalize(ctx, c, request.object()))
	}
	err = g.generate(ctx, c, request, all)
	refused := errors.As(err, new(refusal))
	if refused {
		g.failed[name] = true
	} else if err != nil {
		return noRequeue(err)
	} else if err := g.deleteStrayConfigs(ctx, c, "99", g.kind.nameSuffix()); err != nil {
		return noRequeue(err)
	}
	request.report(err, now)
	return noRequeue(c.Status().Update(ctx, request.object()))
}

// A refusal is an error that goes into the request's status.
type refusal struct{ error }

func (g generator) generate(ctx context.Context, c client.Client, r request, all []request) error {
	pools := slices.DeleteFunc(slices.Clone(g.pools.all), func(pool *mcfgv1.MachineConfigPool) bool { return !aimsAt(r, pool) })
	if len(pools) == 0 {
		return refusal{errors.New("could not find any MachineConfigPool set for it")}
	}
	for _, pool := range pools {
		if err := g.generateFor(ctx, c, r, pool, all); err != nil {
			return err
		}
	}
	return nil
}

func (g generator) generateFor(ctx context.Context, c client.Client, r request, pool *mcfgv1.MachineConfigPool, all []request) error {
	stock, err := stockKubelet(ctx, c, pool.Name)
	if err != nil {
		return err
	}
	files, errFiles := r.files(stock, g.Release())
	suffix, errSuffix := suffixOf(r, pool, all)
	if err := errors.Join(errFiles, errSuffix); err != nil {
		return refusal{err}
	}
	object := r.object()
	if _, ok := object.GetAnnotations()[machineconfig.SuffixAnnotation]; !ok {
		// Every other annotation is lost.
		object.SetAnnotations(map[string]string{machineconfig.SuffixAnnotation: suffix})
		if err := c.Update(ctx, object); err != nil {
			return err
		}
	}
	name := strings.TrimSuffix(fmt.Sprintf("99-%s-generated-%s-%s", pool.Name, g.kind.nameSuffix(), suffix), "-")
	config := g.generated(name, pool.Name, files)
	kind, err := c.GroupVersionKindFor(object)
	if err != nil {
		return err
	}
	config.OwnerReferences = ownedBy(object, kind)
	if err := applyConfig(ctx, c, config); err != nil {
		return err
	}
	return addFinalizer(ctx, c, object, name)
}

func aimsAt(r request, pool *mcfgv1.MachineConfigPool) bool {
	return !isEmpty(r.selector()) && selects(r.selector(), pool.Labels)
}

// suffixOf gives no suffix to a pool's only request, and to any other the highest so far plus one.
func suffixOf(r request, pool *mcfgv1.MachineConfigPool, all []request) (string, error) {
	if suffix, ok := r.object().GetAnnotations()[machineconfig.SuffixAnnotation]; ok {
		return suffix, nil
	}
	count, highest := 0, 0
	for _, other := range all {
		if aimsAt(other, pool) {
			suffix, _ := strconv.Atoi(other.object().GetAnnotations()[machineconfig.SuffixAnnotation])
			count, highest = count+1, max(highest, suffix)
		}
	}
	switch {
	case count == 1:
		return "", nil
	case highest >= 9:
		return "", errors.New("max number of supported configs (10) has been reached")
	}
	return strconv.Itoa(highest + 1), nil
}

// addFinalizer names a generated config. A KubeletConfig that has a foreign finalizer loses all that it had.
func addFinalizer(ctx context.Context, c client.Client, object client.Object, config string) error {
	if (kubeletKind{}).is(object) && slices.ContainsFunc(object.GetFinalizers(), func(f string) bool { return !strings.Contains(f, "kubelet") }) {
		object.SetFinalizers(nil)
	}
	if !controllerutil.AddFinalizer(object, config) {
		return nil
	}
	return c.Update(ctx, object)
}

// finalize deletes the configs that the finalizers name, whoever owns them by now.
func finalize(ctx context.Context, c client.Client, object client.Object) error {
	for _, name := range object.GetFinalizers() {
		if strings.Contains(name, "/") {
			continue
		}
		if err := c.Delete(ctx, &mcfgv1.MachineConfig{ObjectMeta: named(name)}); client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	object.SetFinalizers(nil)
	return client.IgnoreNotFound(c.Update(ctx, object))
}

// deleteStrayConfigs deletes each config that is named like a generated one, but that this controller did not generate.
func (c *Cluster) deleteStrayConfigs(ctx context.Context, api client.Client, prefix, nameSuffix string) error {
	var configs mcfgv1.MachineConfigList
	if err := api.List(ctx, &configs, shared); err != nil {
		return err
	}
	for _, config := range pointers(configs.Items) {
		if strings.Contains(config.Name, "generated-"+nameSuffix) && (nameSuffix == runtimeKind{}.nameSuffix() || strings.HasPrefix(config.Name, prefix)) &&
			config.Annotations[machineconfig.GeneratedByAnnotation] != c.version {
			if err := api.Delete(ctx, config); client.IgnoreNotFound(err) != nil {
				return err
			}
		}
	}
	return nil
}
