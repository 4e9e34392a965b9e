package preflight

import (
	"context"
	"slices"

	"github.com/fluxcd/pkg/apis/meta"
	appsv1 "k8s.io/api/apps/v1"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/source"
)

const seePods = "see `oc -n " + v1alpha1.Namespace + " describe pods`"

// controllerAndSources has the controller fetch each repository. That tests Git access from
// where it counts, and shows that a controller is at work, wherever that runs.
func (c *checker) controllerAndSources(ctx context.Context) []Finding {
	var list v1alpha1.GitRepositoryList
	if err := c.client.List(ctx, &list, client.InNamespace(v1alpha1.Namespace)); err != nil {
		return []Finding{finding("git", Problem, "cannot list GitRepositories: %v", err).withFix(reinstall)}
	}
	active := slices.DeleteFunc(list.Items, func(repo v1alpha1.GitRepository) bool { return repo.Spec.Suspend })
	deployment := c.deployment(ctx)
	if len(active) == 0 {
		return append([]Finding{deployment, finding("git", Warning, "no GitRepository is being fetched").withFix("create one with `perch install --url`")}, c.deliveries()...)
	}
	fetched := mapInParallel(active, func(repo v1alpha1.GitRepository) *v1alpha1.GitRepository {
		answer, err := c.Fetch(ctx, &repo)
		if err != nil {
			return nil
		}
		return answer
	})
	if slices.Contains(fetched, nil) {
		return []Finding{finding("controller", Problem, "it has not answered a request to fetch; %s", deployment.Message).withFix(seePods)}
	}
	if deployment.Status == Problem {
		deployment = finding("controller", Warning, "a controller answers, but %s", deployment.Message).withFix("unless it runs outside the cluster, " + seePods)
	}
	findings := []Finding{deployment}
	for _, repo := range fetched {
		findings = append(findings, describeSource(repo))
	}
	return append(findings, c.deliveries()...)
}

func (c *checker) deployment(ctx context.Context) Finding {
	const name = "controller"
	var deployment appsv1.Deployment
	if err := c.client.Get(ctx, client.ObjectKey{Namespace: v1alpha1.Namespace, Name: "perch"}, &deployment); err != nil {
		return finding(name, Problem, "its Deployment cannot be read: %v", err).withFix(reinstall)
	}
	available, wanted := deployment.Status.AvailableReplicas, ptr.Deref(deployment.Spec.Replicas, 1)
	found := finding(name, OK, "%d of %d replicas are available", available, wanted)
	switch {
	case available == 0:
		found.Status, found.Fix = Problem, seePods
	case available < wanted:
		found.Status, found.Fix = Warning, seePods
	}
	return found
}

func describeSource(repo *v1alpha1.GitRepository) Finding {
	if ready := apimeta.FindStatusCondition(repo.Status.Conditions, meta.ReadyCondition); ready != nil && ready.Status == metav1.ConditionFalse {
		return finding("git", Problem, "the controller cannot fetch GitRepository %s: %s", repo.Name, ready.Message).
			withFix("fix its url or its Secret with `oc -n " + v1alpha1.Namespace + " edit`")
	}
	return finding("git", OK, "the controller fetched commit %.7s of GitRepository %s", repo.Status.Revision, repo.Name)
}

func (c *checker) deliveries() (findings []Finding) {
	for _, rollout := range c.rollouts {
		if reported := apimeta.FindStatusCondition(rollout.Status.Conditions, v1alpha1.ReportedCondition); reported != nil && reported.Status == metav1.ConditionFalse {
			findings = append(findings, finding("git", Problem, "Rollout %s cannot push its status commits: %s", rollout.Name, reported.Message).
				withFix("give its credentials the right to push to the status branch"))
		}
		if notified := apimeta.FindStatusCondition(rollout.Status.Conditions, v1alpha1.NotifiedCondition); notified != nil && notified.Status == metav1.ConditionFalse {
			findings = append(findings, finding("notify", Problem, "Rollout %s cannot deliver to %s", rollout.Name, notified.Message).
				withFix("correct that target's Secret, or remove the target"))
		}
	}
	return findings
}

func (c *checker) previewSource(ctx context.Context) []Finding {
	switch {
	case c.Source == nil && c.Pre:
		return []Finding{finding("git", Warning, "not checked").withFix("name the repository with --url")}
	case c.Source == nil:
		return nil
	}
	snapshot, err := source.Preview(ctx, c.client, *c.Source)
	if err != nil {
		return []Finding{finding("git", Problem, "this machine cannot fetch the repository: %v", err).withFix("check --url, --branch and --secret")}
	}
	return []Finding{finding("git", OK, "this machine fetched commit %.7s", snapshot.Revision)}
}
