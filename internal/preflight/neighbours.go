package preflight

import (
	"context"
	"maps"
	"slices"
	"strings"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/render"
	"nodeperch.dev/perch/render/mco"
)

const neighboursCheck = "neighbours"

// neighbours names whatever else moves, removes or holds nodes.
func (c *checker) neighbours(ctx context.Context) []Finding {
	const (
		replaces = "may replace a node that is NotReady before Perch has sent it back"
		patience = "give it a timeout longer than a reboot takes"
	)
	findings := slices.Concat(
		c.instancesOf(ctx, schema.GroupVersionKind{Group: "autoscaling.openshift.io", Version: "v1", Kind: "ClusterAutoscaler"},
			OK, "removes idle nodes, so Perch protects its canaries from it", ""),
		c.instancesOf(ctx, schema.GroupVersionKind{Group: "machine.openshift.io", Version: "v1beta1", Kind: "MachineHealthCheck"}, Warning, replaces, patience),
		c.instancesOf(ctx, schema.GroupVersionKind{Group: "remediation.medik8s.io", Version: "v1alpha1", Kind: "NodeHealthCheck"}, Warning, replaces, patience),
		c.operators())
	for _, pool := range c.cluster.Live.Pools {
		findings = append(findings, c.poolState(pool)...)
	}
	if len(findings) == 0 {
		return []Finding{finding(neighboursCheck, OK, "no autoscaler, health check or paused pool")}
	}
	return findings
}

func (c *checker) instancesOf(ctx context.Context, kind schema.GroupVersionKind, status Status, effect, fix string) []Finding {
	var list metav1.PartialObjectMetadataList
	list.SetGroupVersionKind(kind.GroupVersion().WithKind(kind.Kind + "List"))
	if err := c.client.List(ctx, &list); err != nil && !meta.IsNoMatchError(err) {
		return []Finding{finding(neighboursCheck, Warning, "cannot list the kind %s: %v", kind.Kind, err)}
	}
	var names []string
	for _, item := range list.Items {
		// Every cluster has this one. It acts only on spot instances that the cloud is taking away.
		if item.Name != "machine-api-termination-handler" {
			names = append(names, item.Name)
		}
	}
	if len(names) == 0 {
		return nil
	}
	return []Finding{finding(neighboursCheck, status, "%s %s %s", kind.Kind, strings.Join(names, ", "), effect).withFix(fix)}
}

func (c *checker) operators() (findings []Finding) {
	kept := map[string][]string{}
	for object := range c.cluster.Live.All() {
		if operator := render.Operator(object); operator != "" {
			kept[operator] = append(kept[operator], object.GetName())
		}
	}
	for _, operator := range slices.Sorted(maps.Keys(kept)) {
		effect := "unpauses pools whoever paused them"
		if operator == render.NodeTuningOperator {
			effect = "would tune the pool by a playground's canary, so Perch tries changes in place there"
		}
		findings = append(findings, finding(neighboursCheck, Warning, "%s keeps %d node objects, such as %s, and %s",
			operator, len(kept[operator]), kept[operator][0], effect).withFix("keep those objects out of Git"))
	}
	return findings
}

func (c *checker) poolState(pool *mcfgv1.MachineConfigPool) (findings []Finding) {
	_, held := pool.Annotations[v1alpha1.HoldAnnotation]
	_, fromGit := pool.Annotations[v1alpha1.GitPauseAnnotation]
	if pool.Spec.Paused && !held && !fromGit {
		findings = append(findings, finding(neighboursCheck, Warning, "someone has paused pool %s, so a rollout waits for it", pool.Name).
			withFix("unpause it, which lets the MCO roll out what is pending"))
	}
	if mco.RenderError(pool) != "" || pool.Status.DegradedMachineCount > 0 {
		findings = append(findings, finding(neighboursCheck, Problem, "pool %s is degraded, so a rollout waits for it", pool.Name).
			withFix("see `oc describe machineconfigpool "+pool.Name+"`"))
	}
	return findings
}
