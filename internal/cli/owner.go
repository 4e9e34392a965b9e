package cli

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/render/mco"
)

// chooseRollout returns the Rollout that was named, which need not exist yet, or else the cluster's only one, if it has any.
func (c *clusterChoice) chooseRollout(state *mco.Cluster, named string) (string, error) {
	names, err := c.rollouts(state)
	list := strings.Join(names, ", ")
	switch {
	case named != "":
		if len(names) > 0 && !slices.Contains(names, named) {
			printNotes(c.command, warnings([]string{fmt.Sprintf("there is no Rollout %s yet, only %s", named, list)}))
		}
		return named, nil
	case err != nil:
		return "", fmt.Errorf("%w; name the Rollout with --rollout", err)
	case len(names) > 1:
		return "", usageError{fmt.Errorf("there are several Rollouts (%s); name one with --rollout", list)}
	}
	return list, nil
}

// rollouts names the cluster's Rollouts. A file without any tells by its objects' labels.
func (c *clusterChoice) rollouts(state *mco.Cluster) ([]string, error) {
	rollouts, err := c.readRollouts()
	rollouts = slices.DeleteFunc(slices.Clone(rollouts), func(rollout v1alpha1.Rollout) bool { return rollout.Spec.OnlyGuards() })
	if c.isLive() || len(rollouts) > 0 {
		return namesOf(rollouts), err
	}
	names := map[string]bool{}
	for object := range state.Live.All() {
		names[object.GetLabels()[v1alpha1.OwnerLabel]] = true
	}
	delete(names, "")
	return slices.Sorted(maps.Keys(names)), nil
}

// readRollouts returns none for a cluster that does not have Perch.
func (c *clusterChoice) readRollouts() ([]v1alpha1.Rollout, error) {
	if !c.isLive() {
		return c.saved.rollouts, nil
	}
	reader, err := c.client()
	if err != nil {
		return nil, err
	}
	var rollouts v1alpha1.RolloutList
	if err := reader.List(c.command.Context(), &rollouts, client.InNamespace(v1alpha1.Namespace)); err != nil && !meta.IsNoMatchError(err) {
		return nil, err
	}
	return rollouts.Items, nil
}
