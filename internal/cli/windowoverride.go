package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	"github.com/spf13/cobra"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/policy"
)

// windowOverride holds the flags with which a person skips the windows.
type windowOverride struct {
	now, force bool
	pools      []string
}

func windowOverrideFlags(command *cobra.Command) *windowOverride {
	o := &windowOverride{}
	command.Flags().BoolVar(&o.now, "now", false, "Skip the windows, but not verification")
	command.Flags().BoolVar(&o.force, "force", false, "With --now, cross a freeze too")
	command.Flags().StringSliceVar(&o.pools, "pool", nil, "With --now, skip the windows only for these pools")
	command.PreRunE = func(*cobra.Command, []string) error {
		o.pools = tidyNames(o.pools)
		switch limited := command.Flags().Changed("pool"); {
		case o.force && !o.now:
			return usageError{errors.New("--force goes with --now")}
		case limited && !o.now:
			return usageError{errors.New("--pool goes with --now")}
		case limited && (len(o.pools) == 0 || o.pools[0] == ""):
			// An unset variable in a script must not release every pool.
			return usageError{errors.New("--pool has an empty name; name a pool, or leave --pool out to skip the windows of all")}
		}
		return nil
	}
	return o
}

// annotation returns "" without --now. It refuses --now in a freeze, where it would do nothing but leave a person waiting.
func (o *windowOverride) annotation(rollout *v1alpha1.Rollout) (string, error) {
	switch {
	case o.force:
		return v1alpha1.ForceAnnotation, nil
	case !o.now:
		return "", nil
	}
	if calendar, err := policy.NewCalendar(nil, rollout.Spec.Freezes); err == nil {
		if permit := calendar.Permit(time.Now(), 0); !permit.Open {
			return "", fmt.Errorf("%s; add --force to cross it", permit.Why)
		}
	}
	return v1alpha1.NowAnnotation, nil
}

// value returns the annotation's value for a digest.
func (o *windowOverride) value(digest string) string {
	if len(o.pools) == 0 {
		return digest
	}
	return digest + ":" + strings.Join(o.pools, ",")
}

// describe continues a sentence about a commit.
func (o *windowOverride) describe() string {
	if len(o.pools) == 0 {
		return "may skip the windows"
	}
	return "may skip the windows of pool " + strings.Join(o.pools, " and ")
}

// checkPools refuses a pool for which the override would do nothing. A rollback, or a commit that waits for other clusters,
// has no plan yet, and an approver may not read pools, so the command checks once more when the controller has answered.
func (o *windowOverride) checkPools(ctx context.Context, s *rolloutHandle, digest string) error {
	if len(o.pools) == 0 {
		return nil
	}
	if status := &s.Status; status.Digest == digest && !status.OnlyCatchesUp() && (status.Run != nil || len(status.Stages) > 0) {
		var reached []string
		for _, stage := range status.Stages {
			reached = append(reached, stage.Pool)
		}
		return o.checkAmong(reached, "the change does not reach a pool %q; give --pool one that it reaches (%s)")
	}
	var pools mcfgv1.MachineConfigPoolList
	if s.client.List(ctx, &pools) != nil {
		return nil
	}
	var names []string
	for _, pool := range pools.Items {
		names = append(names, pool.Name)
	}
	return o.checkAmong(names, "there is no pool %q; give --pool one of the cluster's (%s)")
}

func (o *windowOverride) checkAmong(known []string, refusal string) error {
	if len(known) == 0 {
		return errors.New("the change reaches no pool, so it needs no window; leave --now and --pool out")
	}
	for _, pool := range o.pools {
		if !slices.Contains(known, pool) {
			return fmt.Errorf(refusal, pool, strings.Join(known, ", "))
		}
	}
	return nil
}

// checkGranted is checkPools for after the controller has answered. An override ends with its run, which may be over already.
func (o *windowOverride) checkGranted(ctx context.Context, s *rolloutHandle, digest string) error {
	if len(o.pools) == 0 || s.Status.Phase.IsOutcome() {
		return nil
	}
	err := o.checkPools(ctx, s, digest)
	if err == nil && slices.ContainsFunc(o.pools, func(pool string) bool { return !s.Status.WindowOverride.Covers(digest, pool) }) {
		err = errors.New("the controller has ignored --now, as it does if a pool does not exist; see the event " + v1alpha1.ReasonRequestIgnored)
	}
	if err != nil {
		return fmt.Errorf("%w. The rest of the request stands, and `perch promote --now --pool` corrects the pools", err)
	}
	return nil
}

// tidyNames sorts the names of a flag's list, without the spaces around them and without repeats.
func tidyNames(names []string) []string {
	for i, name := range names {
		names[i] = strings.TrimSpace(name)
	}
	slices.Sort(names)
	return slices.Compact(names)
}
