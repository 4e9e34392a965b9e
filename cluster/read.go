package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"

	configv1 "github.com/openshift/api/config/v1"
	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	operatorv1 "github.com/openshift/api/operator/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/render"
	"nodeperch.dev/perch/render/mco"
)

// ErrNoMCO is the error for a cluster that Perch cannot work on.
var ErrNoMCO = errors.New("this cluster has no MachineConfigPools: Perch needs OpenShift or OKD with the Machine Config Operator")

// Read lists all that a plan needs from the API server. It does not download the rendered configs, which are large and many.
// It reads the mirror sets and the Image only if a kind of mirror set is included, so that other plans need no right to them.
func Read(ctx context.Context, reader client.Reader, include ...v1alpha1.IncludedKind) (*mco.Cluster, error) {
	mirrors := slices.ContainsFunc(render.Kinds(), func(kind render.Kind) bool { return render.IsMirrorSet(kind.New()) && kind.IsTaken(include) })
	c, err := read(ctx, reader, mirrors, client.HasLabels{machineconfig.RoleLabel})
	if err != nil {
		return nil, err
	}
	// A pool may select a config by other labels, and one of Perch's own may have lost its role.
	var others metav1.PartialObjectMetadataList
	others.SetGroupVersionKind(mcfgv1.GroupVersion.WithKind("MachineConfigList"))
	noRole, _ := labels.Parse("!" + machineconfig.RoleLabel) // The key is valid.
	err = reader.List(ctx, &others, client.MatchingLabelsSelector{Selector: noRole})
	for _, other := range others.Items {
		if config := (&mcfgv1.MachineConfig{}); err == nil && !machineconfig.IsRendered(other.Name) {
			err = reader.Get(ctx, client.ObjectKey{Name: other.Name}, config)
			add(c, config)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read the cluster: %w", err)
	}
	sort(c)
	return c, nil
}

// ReadCache is Read for a reader that has every object in memory. It copies and parses nothing. It also reads the builds of
// layered pools, which no plan needs.
func ReadCache(ctx context.Context, cache client.Reader) (*mco.Cluster, error) {
	c, err := read(ctx, cache, true)
	if err != nil || len(c.OSConfigs) == 0 {
		return c, err
	}
	var builds mcfgv1.MachineOSBuildList
	if err := cache.List(ctx, &builds, client.UnsafeDisableDeepCopy); err != nil {
		return nil, fmt.Errorf("cannot read the cluster: %w", err)
	}
	for i := range builds.Items {
		add(c, &builds.Items[i])
	}
	return c, nil
}

func read(ctx context.Context, reader client.Reader, mirrors bool, configs ...client.ListOption) (*mco.Cluster, error) {
	c := &mco.Cluster{}
	list := func(into client.ObjectList, options ...client.ListOption) error {
		if err := reader.List(ctx, into, append(options, client.UnsafeDisableDeepCopy)...); err != nil {
			return fmt.Errorf("cannot read the cluster: %w", err)
		}
		return meta.EachListItem(into, func(object runtime.Object) error {
			add(c, object)
			return nil
		})
	}
	for _, kind := range render.Kinds() {
		if kind.Optional {
			continue
		}
		var options []client.ListOption
		if kind.Name == render.MachineConfigKind {
			options = configs
		}
		if err := list(kind.NewList(), options...); isAbsent(err) {
			return nil, ErrNoMCO
		} else if err != nil {
			return nil, err
		}
	}
	for _, into := range []client.ObjectList{&corev1.NodeList{}, &mcfgv1.ControllerConfigList{}} {
		if err := list(into); err != nil {
			return nil, err
		}
	}
	for _, into := range optionalLists(mirrors) {
		if err := list(into); err != nil && !isAbsent(err) {
			return nil, err
		}
	}
	sort(c)
	return c, nil
}

// optionalLists returns the kinds that a cluster may lack.
func optionalLists(mirrors bool) []client.ObjectList {
	lists := []client.ObjectList{
		&configv1.FeatureGateList{}, &operatorv1.MachineConfigurationList{}, &mcfgv1.OSImageStreamList{}, &mcfgv1.MachineOSConfigList{},
	}
	for _, kind := range render.Kinds() {
		if mirrors && render.IsMirrorSet(kind.New()) {
			lists = append(lists, kind.NewList())
		}
	}
	if mirrors {
		lists = append(lists, &configv1.ImageList{})
	}
	return lists
}

// isAbsent reports whether the cluster lacks a kind, or a cache was built without it for that reason.
func isAbsent(err error) bool {
	_, uncached := errors.AsType[*cache.ErrResourceNotCached](err)
	return meta.IsNoMatchError(err) || apierrors.IsNotFound(err) || uncached
}
