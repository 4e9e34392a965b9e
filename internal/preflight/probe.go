package preflight

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/client-go/rest"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/apply/check"
	"nodeperch.dev/perch/cluster"
	"nodeperch.dev/perch/config"
	"nodeperch.dev/perch/internal/install"
	"nodeperch.dev/perch/policy"
	"nodeperch.dev/perch/render"
	"nodeperch.dev/perch/render/mco"
)

const probeCheck = "probe"

// probe acts as the controller, because admission judges a privileged pod by who creates it.
func (c *checker) probe(ctx context.Context) []Finding {
	if len(c.rollouts) > 0 && !slices.ContainsFunc(c.rollouts, func(r v1alpha1.Rollout) bool { return ptr.Deref(r.Spec.Probe, true) }) {
		return []Finding{finding(probeCheck, Warning, "every Rollout has probe: false, so nothing looks inside a canary")}
	}
	installed, err := install.Installer{Client: c.client}.Image(ctx)
	image := cmp.Or(c.Image, installed)
	if image == "" {
		return []Finding{finding(probeCheck, Problem, "its image is unknown: %v", cmp.Or(err, errors.New("there is no Deployment"))).withFix("name it with --image")}
	}
	config := rest.CopyConfig(c.config)
	config.Impersonate = rest.ImpersonationConfig{UserName: controllerUser}
	controller, err := client.New(config, client.Options{Scheme: cluster.Scheme(), Mapper: c.client.RESTMapper()})
	if err != nil {
		return []Finding{finding(probeCheck, Problem, "%v", err)}
	}
	return c.probePools(ctx, controller, check.ProbeNamespace, image)
}

// probeBeforeInstall uses a namespace like the probe's own, and removes it again.
func (c *checker) probeBeforeInstall(ctx context.Context) (findings []Finding) {
	if c.Image == "" {
		return []Finding{finding(probeCheck, Warning, "not checked").withFix("name Perch's image with --image")}
	}
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: check.ProbeNamespace + "-" + rand.String(5)}}
	defer func() {
		if err := client.IgnoreNotFound(c.client.Delete(context.WithoutCancel(ctx), namespace)); err != nil {
			findings = append(findings, finding(probeCheck, Warning, "cannot remove namespace %s: %v", namespace.Name, err).withFix("delete it by hand"))
		}
	}()
	if err := c.createProbeNamespace(ctx, namespace.Name); err != nil {
		return []Finding{finding(probeCheck, Problem, "cannot set up a privileged namespace: %v", err).withFix("allow one, or set probe: false in the Rollout")}
	}
	return c.probePools(ctx, c.client, namespace.Name, c.Image)
}

func (c *checker) createProbeNamespace(ctx context.Context, name string) error {
	manifests, err := config.Manifests()
	if err != nil {
		return err
	}
	for _, object := range manifests {
		switch {
		case object.GetKind() == "Namespace" && object.GetName() == check.ProbeNamespace:
			object.SetName(name)
		case object.GetKind() == "ServiceAccount" && object.GetNamespace() == check.ProbeNamespace:
			object.SetNamespace(name)
		default:
			continue
		}
		if err := c.client.Create(ctx, object); err != nil {
			return err
		}
	}
	return nil
}

func (c *checker) probePools(ctx context.Context, creator client.Client, namespace, image string) []Finding {
	pools := slices.DeleteFunc(slices.Clone(c.cluster.Live.Pools), func(pool *mcfgv1.MachineConfigPool) bool { return render.InPlayground(pool) })
	membership := mco.NewMembership(pools)
	return slices.Concat(mapInParallel(pools, func(pool *mcfgv1.MachineConfigPool) []Finding {
		nodes := slices.DeleteFunc(slices.Clone(c.cluster.Nodes), func(node *corev1.Node) bool { return membership.Pool(node) != pool.Name || policy.Skipped(node) })
		switch i := slices.IndexFunc(nodes, policy.InService); {
		case len(nodes) == 0:
			return nil
		case i < 0:
			return []Finding{finding(probeCheck, Problem, "pool %s has no node in service", pool.Name).withFix("see `oc get nodes`")}
		default:
			return []Finding{probeNode(ctx, creator, namespace, image, pool.Name, nodes[i].Name)}
		}
	})...)
}

func probeNode(ctx context.Context, creator client.Client, namespace, image, pool, node string) Finding {
	report, err := check.TryProbe(ctx, creator, namespace, image, node)
	switch {
	case err != nil:
		return finding(probeCheck, Problem, "on node %s of pool %s: %v", node, pool, err).
			withFix("each stage would wait for it; let the nodes pull and run " + image + " with privileges, or set probe: false in the Rollout")
	case report.Drift != "":
		return finding(probeCheck, Problem, "it answers on node %s of pool %s, where %s", node, pool, report.Drift).
			withFix("the MCO's daemon refuses to update that node; put back what its config has")
	case len(report.Baseline.FailedUnits) > 0:
		return finding(probeCheck, OK, "it answers on node %s of pool %s, where these units have failed already: %s", node, pool, strings.Join(report.Baseline.FailedUnits, ", "))
	}
	return finding(probeCheck, OK, "it answers on node %s of pool %s", node, pool)
}
