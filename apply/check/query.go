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
	r.queries.forget(r.rollout, false, r.evidence.Round)
	for _, check := range r.trial.checks() {
		switch {
		case check.Prometheus == nil:
		case r.trial.Moment == Before:
			r.recordQueryBaseline(ctx, check)
		case len(r.trial.queriedNodes()) > 0 || !strings.Contains(check.Prometheus.Query, nodesPlaceholder):
			r.record(check.Name, "", r.judgeQuery(ctx, check))
		}
	}
}

// recordQueryBaseline makes the stage wait until Prometheus answers, because a change that cannot be checked should not
// start. Any answer is enough, since the change itself may add the metric or fix its value.
func (r *round) recordQueryBaseline(ctx context.Context, check v1alpha1.Check) {
	latest := r.ask(ctx, check)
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
	spec, latest := check.Prometheus, r.ask(ctx, check)
	// Only the final verdict shows a value, which would otherwise rewrite status at each query.
	switch {
	case latest.Verdict != v1alpha1.Fail:
		return latest.Finding
	case slices.Contains(r.evidence.Baseline.Failing, check.Name):
		return probe.Inconclusive("a value is not %s, as before the change; fix its cause, or edit the check", spec.Expect)
	}
	return latest.afterGrace(spec)
}

// afterGrace fails a query that misses its bound only once that has lasted.
func (q queryResult) afterGrace(spec *v1alpha1.PrometheusCheck) probe.Finding {
	if q.asked.Sub(q.failingSince) < spec.For.Value() {
		return probe.Inconclusive("a value is not %s; the check fails if that lasts for %s", spec.Expect, spec.For)
	}
	return q.Finding
}

func (r *round) ask(ctx context.Context, check v1alpha1.Check) queryResult {
	return r.poll(ctx, queryKey{rollout: r.rollout, round: r.evidence.Round, check: check.Name}, *check.Prometheus, r.trial.Pool, r.trial.queriedNodes())
}

// poll returns the check's latest result if that is recent, and starts the next query when it is due.
func (p *pass) poll(ctx context.Context, key queryKey, spec v1alpha1.PrometheusCheck, pool string, nodes []string) queryResult {
	spec.Query = expand(spec.Query, pool, nodes)
	key.query = spec.Query
	latest, due := p.queries.poll(ctx, key, spec, p.now)
	p.wakeAt(due)

	expires := latest.asked.Add(spec.Interval.Value() + queryTimeout)
	if !p.now.Before(expires) {
		return queryResult{Finding: probe.Inconclusive("waiting for Prometheus to answer")}
	}
	p.wakeAt(expires)
	return latest
}

// expand fills in the placeholders. Names of nodes and pools hold nothing that
// PromQL treats specially, except that a dot in a pattern must match only itself.
func expand(query, pool string, nodes []string) string {
	pattern := strings.ReplaceAll(strings.Join(nodes, "|"), ".", "[.]")
	return strings.NewReplacer(nodesPlaceholder, "(?:"+pattern+")", "$pool", pool).Replace(query)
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
