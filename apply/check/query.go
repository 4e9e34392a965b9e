package check

import (
	"context"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/common/model"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/node/probe"
)

const nodesPlaceholder = "$nodes"

// runQueries records the latest answer of each Prometheus check. A query that uses $nodes is skipped while there are no
// canaries.
func (r *round) runQueries(ctx context.Context) {
	r.queries.forget(r.trial.Rollout.Name, r.evidence.Round)
	for _, check := range r.trial.checks() {
		switch {
		case check.Prometheus == nil:
		case r.trial.Moment == Before:
			r.recordQueryBaseline(ctx, check)
		case len(r.trial.Nodes) > 0 || !strings.Contains(check.Prometheus.Query, nodesPlaceholder):
			r.record(check.Name, "", r.judgeQuery(ctx, check))
		}
	}
}

// recordQueryBaseline makes the stage wait until Prometheus answers, because a change that cannot be checked should not
// start. Any answer is enough, since the change itself may add the metric or fix its value.
func (r *round) recordQueryBaseline(ctx context.Context, check v1alpha1.Check) {
	latest := r.poll(ctx, check)
	if !latest.answered {
		r.record(check.Name, "", latest.Finding)
		return
	}
	failing := &r.evidence.Baseline.Failing
	if latest.Verdict == v1alpha1.Fail && !slices.Contains(*failing, check.Name) {
		*failing = append(*failing, check.Name)
	}
}

func (r *round) judgeQuery(ctx context.Context, check v1alpha1.Check) probe.Finding {
	if earlier := r.previousResult(check.Name, ""); earlier.Verdict == v1alpha1.Fail {
		return earlier
	}
	spec, latest := check.Prometheus, r.poll(ctx, check)
	// Only the final verdict shows a value, which would otherwise rewrite status at each query.
	switch {
	case latest.Verdict != v1alpha1.Fail:
		return latest.Finding
	case slices.Contains(r.evidence.Baseline.Failing, check.Name):
		return probe.Inconclusive("a value is not %s, as before the change; fix its cause, or edit the check", spec.Expect)
	case latest.asked.Sub(latest.failingSince) < spec.For.Value():
		return probe.Inconclusive("a value is not %s; the check fails if that lasts for %s", spec.Expect, spec.For)
	}
	return latest.Finding
}

// poll returns the check's latest result if that is recent, and starts the next query when it is due.
func (r *round) poll(ctx context.Context, check v1alpha1.Check) queryResult {
	spec := *check.Prometheus
	spec.Query = expand(spec.Query, r.trial)
	key := queryKey{rollout: r.trial.Rollout.Name, round: r.evidence.Round, check: check.Name, query: spec.Query}
	latest, due := r.queries.poll(ctx, key, spec, r.now)
	r.wakeAt(due)

	expires := latest.asked.Add(spec.Interval.Value() + queryTimeout)
	if !r.now.Before(expires) {
		return queryResult{Finding: probe.Inconclusive("waiting for Prometheus to answer")}
	}
	r.wakeAt(expires)
	return latest
}

// expand fills in the placeholders. Names of nodes and pools hold nothing that
// PromQL treats specially, except that a dot in a pattern must match only itself.
func expand(query string, trial Trial) string {
	nodes := strings.ReplaceAll(strings.Join(trial.Nodes, "|"), ".", "[.]")
	return strings.NewReplacer(nodesPlaceholder, "(?:"+nodes+")", "$pool", trial.Pool).Replace(query)
}

// queryResult is the outcome of one query.
type queryResult struct {
	probe.Finding
	// answered is set when the server ran the query.
	answered bool
	// unreachable is set when no connection to the server could be made.
	unreachable bool
	asked       time.Time
	// failingSince is when the current series of failing queries began.
	failingSince time.Time
}

// compare judges an answer against a bound such as "< 0.05".
func compare(samples model.Vector, warnings []string, expect string) probe.Finding {
	for _, sample := range samples {
		if isNumber(sample) && !within(float64(sample.Value), expect) {
			return probe.Fail("%s is not %s, for %s", sample.Value, expect, sample.Metric)
		}
	}
	switch {
	case len(samples) == 0:
		return probe.Inconclusive("the query returns no data; where that means zero, end it with `or vector(0)`")
	case slices.ContainsFunc(samples, func(s *model.Sample) bool { return !isNumber(s) }):
		return probe.Inconclusive("the query returns a value that is not a number")
	case len(warnings) > 0:
		return probe.Inconclusive("the answer may be incomplete: %s", slices.Min(warnings))
	}
	return probe.Pass("each value is %s", expect)
}

func within(value float64, expect string) bool {
	number := strings.TrimLeft(expect, "<=>! ")
	bound, _ := strconv.ParseFloat(number, 64) // The API server has checked the form.
	switch strings.TrimSpace(strings.TrimSuffix(expect, number)) {
	case "<":
		return value < bound
	case "<=":
		return value <= bound
	case "==":
		return value == bound
	case "!=":
		return value != bound
	case ">=":
		return value >= bound
	case ">":
		return value > bound
	}
	return false
}

func isNumber(sample *model.Sample) bool {
	return sample.Histogram == nil && !math.IsNaN(float64(sample.Value))
}
