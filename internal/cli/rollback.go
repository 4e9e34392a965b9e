package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"nodeperch.dev/perch/api/v1alpha1"
)

func rollbackCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "rollback [ROLLOUT]",
		Short: "Roll an earlier good set out, and stay on it until a commit changes what it took back",
		Example: `  perch rollback                       # to the set before the one in force
  perch rollback prod --to 3f2a9c1 --now`,
	}
	to := command.Flags().String("to", "", "Commit or digest of a good set, or the start of one")
	return steeringCommand(command, &steering{purpose: undoing}, func(s *rolloutHandle, _ commit) (request, error) {
		if s.Status.Run != nil && s.Status.Run.StartedAt != nil && !s.Status.Run.Foreign {
			return request{}, errors.New("a rollout is under way; `perch abort` ends it and goes back")
		}
		set, err := goodSet(&s.Status, *to)
		for _, kind := range s.Spec.Include {
			if err == nil && !slices.Contains(set.Include, kind) {
				printNotes(command, warnings([]string{fmt.Sprintf("%s is from before %s was included, so objects of that kind stay as they are; to take one back, change it in Git", set, kind)}))
			}
		}
		return request{annotation: v1alpha1.RollbackAnnotation, digest: set.Digest, what: "going back to " + set.String()}, err
	})
}

// goodSet finds an earlier good set by its digest, or by any commit that completed with it.
func goodSet(status *v1alpha1.RolloutStatus, name string) (v1alpha1.StoredSet, error) {
	if len(status.Good) < 2 {
		return v1alpha1.StoredSet{}, errors.New("there is no earlier good set to go back to; revert the commit in Git instead")
	}
	var found []v1alpha1.StoredSet
	var known []string
	for _, set := range status.Good[1:] {
		completed := func(t v1alpha1.Transition) bool { return t.Digest == set.Digest && strings.HasPrefix(t.Revision, name) }
		if strings.HasPrefix(set.Digest, name) || strings.HasPrefix(set.Revision, name) || strings.HasPrefix(set.Origin.Revision, name) ||
			slices.ContainsFunc(status.History, completed) {
			found = append(found, set)
		}
		known = append(known, fmt.Sprintf("%s (digest %s)", set, set.Digest))
	}
	if name == "" || len(found) == 1 {
		return found[0], nil
	}
	return v1alpha1.StoredSet{}, fmt.Errorf("%q does not name one earlier good set; choose %s", name, strings.Join(known, " or "))
}
