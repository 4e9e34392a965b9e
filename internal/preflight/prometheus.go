package preflight

import (
	"context"
	"errors"
	"fmt"

	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/apply/check"
)

const monitoringNamespace = "openshift-monitoring"

// prometheus runs each query that names its server. The cluster's own querier can be
// reached only from inside, so for it the check is that it exists and that Perch may ask it.
func (c *checker) prometheus(ctx context.Context) []Finding {
	const name = "prometheus"
	var findings []Finding
	severity := Warning
	for _, rollout := range c.rollouts {
		for _, each := range rollout.Spec.Checks {
			switch {
			case each.Prometheus == nil:
			case each.Prometheus.URL == "":
				severity = Problem
			default:
				findings = append(findings, c.query(ctx, "check "+each.Name+" of Rollout "+rollout.Name, *each.Prometheus))
			}
		}
	}
	if err := c.clusterMonitoring(ctx); err != nil {
		return append(findings, finding(name, severity, "%v", err).withFix("give each Prometheus check a url"))
	}
	return append(findings, finding(name, OK, "the cluster's Thanos querier is there for checks to ask"))
}

func (c *checker) query(ctx context.Context, what string, spec v1alpha1.PrometheusCheck) Finding {
	const name = "prometheus"
	switch err := check.TryQuery(ctx, c.client, spec); {
	case errors.Is(err, check.ErrUnreachable):
		return finding(name, Warning, "%s, from this machine: %v", what, err).withFix("make sure that the cluster can reach its url")
	case err != nil:
		return finding(name, Problem, "%s: %v", what, err).withFix("fix its query, url or secretRef")
	}
	return finding(name, OK, "%s gets an answer", what)
}

func (c *checker) clusterMonitoring(ctx context.Context) error {
	if err := c.client.Get(ctx, client.ObjectKey{Namespace: monitoringNamespace, Name: "thanos-querier"}, &corev1.Service{}); err != nil {
		return fmt.Errorf("the cluster's monitoring cannot be asked: %w", err)
	}
	if c.Pre {
		return nil
	}
	allowed, err := c.controllerMay(ctx, authorizationv1.ResourceAttributes{
		Namespace: monitoringNamespace, Verb: "create", Group: "monitoring.coreos.com", Resource: "prometheuses", Subresource: "api", Name: "k8s",
	})
	if err == nil && !allowed {
		err = errors.New("the controller may not query the cluster's monitoring, for which it needs the role cluster-monitoring-view")
	}
	return err
}
