package view

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/policy"
	"nodeperch.dev/perch/render/plan"
	"nodeperch.dev/perch/render/planview"
)

// Forecast says what a plan would do if it were pushed now. Times are shown in the zone of now. The Rollout and the drains
// are nil if they are unknown.
func Forecast(planned *plan.Plan, rollout *v1alpha1.Rollout, others Others, drains *policy.Drains, now time.Time) *planview.Forecast {
	var pools []policy.PlannedPool
	for _, pool := range planned.Pools {
		pools = append(pools, policy.PlannedPool{Name: pool.Name, Disruption: pool.Disruption, Members: pool.Members, MaxUnavailable: pool.MaxUnavailable})
	}
	f := policy.NewForecast(rollout, pools, drains, now)
	guard := others.bind(&f, rollout, pools)
	shown := &planview.Forecast{
		Reboots: f.Reboots, Start: f.Start.UTC().Truncate(time.Second), End: f.End.UTC().Truncate(time.Second), Windows: f.Windows,
		Deferred: f.Deferred, FullPools: f.FullPools, Blocked: f.Blocked,
		Details: slices.Concat(describeDeferred(f.Deferred), describeFullPools(f.FullPools)),
	}
	reboots := count(int32(f.Reboots), "reboot")
	// Where nodes change pools, the plan names the worst disruption, which may be that of the joining nodes alone.
	if slices.ContainsFunc(planned.Pools, func(pool plan.Pool) bool { return pool.Joining > 0 && pool.Disruption == v1alpha1.DisruptionReboot }) {
		reboots = "up to " + reboots
	}
	shown.Summary = strings.Join(append([]string{reboots}, describeTimeline(f, rollout, guard, now)...), "; ")
	for _, budget := range slices.Sorted(maps.Keys(f.Blocked)) {
		shown.Details = append(shown.Details, "budget "+budget+" blocks "+few(f.Blocked[budget]))
	}
	if rollout != nil {
		shown.Details = append(shown.Details, describeWaits(planned, rollout)...)
	}
	if drains == nil && planned.Drains() {
		shown.Details = append(shown.Details, "disruption budgets were not read, so a drain may be blocked")
	}
	return shown
}

// bind moves a forecast to the first time at which the guard of its first pool allows a start too. The estimate of the end knows only
// the Rollout's own windows, so bind drops that estimate if a guard may interrupt the rollout, and then returns that guard.
func (o Others) bind(f *policy.Forecast, rollout *v1alpha1.Rollout, pools []policy.PlannedPool) *v1alpha1.Rollout {
	if f.Start.IsZero() {
		return nil
	}
	// An override of the run under way does not count for the next one.
	unsteered := &v1alpha1.Rollout{Spec: rollout.Spec, Status: v1alpha1.RolloutStatus{Guarded: rollout.Status.Guarded}}
	pools = slices.DeleteFunc(slices.Clone(pools), func(pool policy.PlannedPool) bool {
		return !slices.ContainsFunc(pool.Members, func(node *corev1.Node) bool { return policy.Deferral(node) == "" })
	})
	order := policy.StageOrder(rollout.Spec.Stages)
	first := slices.MinFunc(pools, func(a, b policy.PlannedPool) int { return order(a.Name, b.Name) })
	update := policy.Update{Pool: first.Name, Disruption: first.Disruption, At: f.Start}
	if first.Disruption.Drains() {
		update.Need = policy.UpdateTime(rollout.Status.Timings, first.Name)
	}
	switch permit := policy.PermitOf(unsteered, o.guardOf(rollout, first.Name), update); {
	case permit.Open:
	case permit.Next.IsZero():
		f.Timeline, f.Obstacle = policy.Timeline{}, "pool "+first.Name+": "+permit.Why
	default:
		later := policy.NewForecast(rollout, pools, nil, permit.Next)
		f.Timeline, f.Obstacle = later.Timeline, later.Obstacle
	}
	for _, pool := range pools {
		span := policy.Update{Pool: pool.Name, Disruption: pool.Disruption, At: f.Start, Need: f.End.Sub(f.Start)}
		if guard := o.interrupter(unsteered, span); guard != nil && !f.End.IsZero() {
			f.Timeline = policy.Timeline{Start: f.Start}
			return guard
		}
	}
	return nil
}

// describeTimeline takes the guard that keeps the end from being known, or nil.
func describeTimeline(f policy.Forecast, rollout, guard *v1alpha1.Rollout, now time.Time) []string {
	switch {
	case rollout == nil:
		return []string{"the times are unknown without the Rollout"}
	case f.Obstacle != "":
		return []string{"cannot finish: " + f.Obstacle}
	case f.Start.IsZero():
		return nil // No node takes part.
	}
	parts := []string{"starts at once"}
	if f.Start.After(now) {
		parts[0] = "starts " + f.Start.In(now.Location()).Format(dayAndTime)
	}
	if guard != nil {
		return append(parts, "how long it takes is unknown, since it may have to wait again for Rollout "+guard.Name+", which guards its nodes")
	}
	if f.End.IsZero() {
		return append(parts, "how long it takes is unknown until Perch has timed a node")
	}
	if f.Windows > 0 {
		parts = append(parts, "needs about "+count(int32(f.Windows), "window"))
	}
	return append(parts, "ends about "+f.End.In(now.Location()).Format(dayAndTime))
}

func describeDeferred(deferred []v1alpha1.DeferredNode) (lines []string) {
	states := map[v1alpha1.DeferralReason]string{
		v1alpha1.DeferredCordoned: "cordoned", v1alpha1.DeferredNotReady: "NotReady", v1alpha1.DeferredSkipped: "skipped",
	}
	nodes := map[string][]string{}
	for _, node := range deferred {
		nodes[states[node.Reason]] = append(nodes[states[node.Reason]], node.Node)
	}
	for _, state := range slices.Sorted(maps.Keys(nodes)) {
		verb := "is"
		if len(nodes[state]) > 1 {
			verb = "are"
		}
		lines = append(lines, fmt.Sprintf("%s %s %s and will be deferred", few(nodes[state]), verb, state))
	}
	return lines
}

func describeFullPools(full map[string][]string) (lines []string) {
	for _, pool := range slices.Sorted(maps.Keys(full)) {
		fix := "to go on, run `perch skip " + strings.Join(full[pool], " ") + "`"
		if policy.RunsEtcd(pool) {
			fix = "for etcd's quorum, the pool waits until they are all back in service"
		}
		lines = append(lines, fmt.Sprintf("no node of pool %s can start, since its maxUnavailable is used up by %s; %s", pool, few(full[pool]), fix))
	}
	return lines
}

// describeWaits names the waits of unknown length, for which the times allow nothing.
func describeWaits(planned *plan.Plan, rollout *v1alpha1.Rollout) []string {
	needsApproval := func(pool plan.Pool) bool {
		stage := policy.Stage(rollout.Spec.Stages, pool.Name)
		return pool.OneWay || stage.Approval == v1alpha1.Manual ||
			slices.ContainsFunc(stage.Waves, func(wave v1alpha1.Wave) bool { return wave.Approval == v1alpha1.Manual })
	}
	var waits []string
	if rollout.Spec.Suspend {
		waits = append(waits, "`perch resume`")
	}
	if rollout.Status.Run != nil && rollout.Status.Run.PastCanary {
		waits = append(waits, "the rollout under way")
	}
	if len(rollout.Spec.After) > 0 {
		waits = append(waits, "the clusters in spec.after")
	}
	if len(rollout.Status.Good) == 0 && !rollout.Spec.OnlyGuards() || slices.ContainsFunc(planned.Pools, needsApproval) {
		waits = append(waits, "approval")
	}
	if len(waits) == 0 {
		return nil
	}
	return []string{"it also waits for " + strings.Join(waits, ", and for ") + ", which the times leave out"}
}
