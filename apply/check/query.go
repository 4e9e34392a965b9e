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
	"nodeperch.dev/perch/probe"
)

const nodesPlaceholder = "$nodes"

// askPrometheus records the latest answer of each Prometheus check. One about the canaries needs some.
func (r *round) askPrometheus(ctx context.Context) {
	r.queries.forget(r.trial.Rollout.Name, r.evidence.Round)
	for _, check := range r.trial.checks() {
		switch {
		case check.Prometheus == nil:
		case r.trial.Moment == Before:
			r.takeQueryBaseline(ctx, check)
		case len(r.trial.Nodes) > 0 || !strings.Contains(check.Prometheus.Query, nodesPlaceholder):
			r.record(check.Name, "", r.judgeQuery(ctx, check))
		}
	}
}

// takeQueryBaseline waits for an answer, since a change that cannot be judged should not be tried.
// Any answer will do: the change itself may bring the metric, or mend it.
func (r *round) takeQueryBaseline(ctx context.Context, check v1alpha1.Check) {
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
	if earlier := r.recall(check.Name, ""); earlier.Verdict == v1alpha1.Fail {
		return earlier
	}
	spec, latest := check.Prometheus, r.poll(ctx, check)
	// Only the final verdict shows a value, which would otherwise rewrite status at each query.
	switch {
	case latest.Verdict != v1alpha1.Fail:
		return latest.Finding
	case slices.Contains(r.evidence.Baseline.Failing, check.Name):
		return probe.Inconclusive("a value is not %s, as before the change; mend its cause, or edit the check", spec.Expect)
	case latest.asked.Sub(latest.failingSince) < spec.For.Value():
		return probe.Inconclusive("a value is not %s; the check fails if that lasts for %s", spec.Expect, spec.For)
	}
	return latest.Finding
}

// poll returns the check's latest reading if that is recent, and has the next one taken when it is due.
func (r *round) poll(ctx context.Context, check v1alpha1.Check) reading {
	spec := *check.Prometheus
	spec.Query = expand(spec.Query, r.trial)
	key := queryKey{rollout: r.trial.Rollout.Name, round: r.evidence.Round, check: check.Name, query: spec.Query}
	latest, due := r.queries.poll(ctx, key, spec, r.now)
	r.wakeAt(due)

	expires := latest.asked.Add(spec.Interval.Value() + queryTimeout)
	if !r.now.Before(expires) {
		return reading{Finding: probe.Inconclusive("waiting for Prometheus to answer")}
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

// reading is the outcome of one query.
type reading struct {
	probe.Finding
	// answered is set when the server ran the query.
	answered bool
	// unreachable is set when no connection to the server could be made.
	unreachable bool
	asked       time.Time
	// failingSince is when the first of the present run of failing queries was asked.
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
