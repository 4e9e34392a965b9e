package check

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/node/host"
	"nodeperch.dev/perch/node/probe"
	"nodeperch.dev/perch/node/repair"
	"nodeperch.dev/perch/node/selfrescue"
	"nodeperch.dev/perch/policy"
	"nodeperch.dev/perch/render/mco"
	"nodeperch.dev/perch/render/release"
)

// Task is an entry of status.tasks that has not ended, with what its pod needs to know.
type Task struct {
	v1alpha1.Task
	// Move is the node's move, or the zero value before the node has one.
	Move v1alpha1.Move
	// Changes lead to the config in To, from each config in From.
	Changes []mco.DiskChange
	Release release.Release
	// CatchesUp is set for a deferred node, which has not run its target yet, and so is inspected like a promoted one.
	CatchesUp bool
	// NodeIsOut is set if someone has deleted the node or taken it out of service, or if it waits for the fix of a one-way change.
	NodeIsOut bool
	// Refused names the rendered config that the node's daemon has compared with the disk in vain.
	Refused string
}

func (t Task) key() string { return shortHash(t.Node, string(t.Action), t.ID) }

// RunTasks starts the pods of a Rollout's tasks, removes those of any other task, and returns the tasks with their results
// so far. Call it again at the returned time, if that is not zero, and whenever one of the Sources fires.
func (c *Checker) RunTasks(ctx context.Context, rollout *v1alpha1.Rollout, tasks []Task) (results []v1alpha1.Task, again time.Time, err error) {
	p := c.newPass(rollout.Name)
	if p.workloads, err = c.listWorkloads(ctx, rollout.Name, true); err != nil {
		return nil, time.Time{}, err
	}
	var keys []string
	for _, task := range tasks {
		run := p.runTask
		if task.Action.RunsChecks() {
			run, keys = p.runHook, append(keys, task.key())
		}
		if task.TaskResult, err = run(ctx, rollout, task); err != nil {
			return nil, time.Time{}, fmt.Errorf("running the task %s on %s: %w", task.Action, task.Node, err)
		}
		task.Message = tidy(task.Message)
		results = append(results, task.Task)
	}
	c.queries.forget(rollout.Name, true, keys...)
	return results, p.again, c.removeAll(ctx, p.workloads, p.inUse)
}

func (p *pass) runTask(ctx context.Context, rollout *v1alpha1.Rollout, task Task) (v1alpha1.TaskResult, error) {
	run := nodePod{node: task.Node}
	run.program, run.request = task.program(rollout, p.now)
	run.meta = p.newMeta(ProbeNamespace, strings.ToLower(string(task.Action)), shortHash(string(rollout.UID), task.key()))
	run.meta.Labels[taskLabel] = string(task.Action)
	outcome, err := p.runOnNode(ctx, run)
	switch {
	case outcome.problem != "":
		return v1alpha1.TaskResult{Verdict: v1alpha1.Inconclusive, Message: outcome.problem}, nil
	case outcome.ended == nil:
		return task.TaskResult, err // The message of an earlier pod stays, so that the status does not flap.
	}
	result := v1alpha1.TaskResult{Verdict: v1alpha1.Pass, Message: outcome.report}
	if run.program == ProbeProgram {
		result = task.readReport(outcome.report)
	}
	if result.Ended() {
		p.keepUntilStored(outcome.ended)
	} else {
		p.keepFor(outcome.ended, retryInterval)
	}
	return result, nil
}

// program names the program that does the task, and returns the function that encodes its request.
func (t Task) program(rollout *v1alpha1.Rollout, now time.Time) (string, func() ([]byte, error)) {
	switch t.Action {
	case v1alpha1.ActionBaseline:
		return ProbeProgram, encoder(probe.Request{Release: t.Release})
	case v1alpha1.ActionVerify:
		return ProbeProgram, encoder(probe.Request{Expect: t.expectation(rollout, now)})
	case v1alpha1.ActionArm:
		return SelfRescueProgram, encoder(selfrescue.Request{
			Action: t.Action, Node: t.Node, From: t.From[0], To: t.To, Change: t.Changes[0], Timeout: policy.SelfRescueTimeout(rollout.Spec.NodeTimeout.Value()),
		})
	case v1alpha1.ActionDisarm:
		return SelfRescueProgram, encoder(selfrescue.Request{Action: t.Action})
	}
	return RepairProgram, encoder(repair.Request{
		Action: t.Action, To: t.To, Changes: t.Changes, OnTrial: t.Move.Trial, Interrupted: t.Move.EarlierError != "" || !t.Move.Trial && t.Move.DaemonError != "",
		Running: cmp.Or(t.Move.Baseline, &v1alpha1.NodeBaseline{}).RunningServices, Refused: t.Refused,
	})
}

func encoder[T any](request T) func() ([]byte, error) {
	return func() ([]byte, error) { return host.EncodeRequest(request) }
}

// expectation has only the built-in checks. Of the Rollout's own, it takes those that let a unit fail.
func (t Task) expectation(rollout *v1alpha1.Rollout, now time.Time) *probe.Expectation {
	expect := expectation(rollout, now.Sub(t.Since.Time))
	expect.Baseline, expect.KnownGood, expect.Checks = t.Move.Baseline, !t.Move.Trial && !t.CatchesUp, toleratedUnits(rollout, t.Move.Pool)
	for _, change := range t.Changes {
		change.Files, change.Units = slices.Concat(expect.Change.Files, change.Files), slices.Concat(expect.Change.Units, change.Units)
		expect.Change = change
	}
	return expect
}

func toleratedUnits(rollout *v1alpha1.Rollout, pool string) []v1alpha1.Check {
	return slices.DeleteFunc(Trial{Rollout: rollout, Pool: pool}.checks(), func(check v1alpha1.Check) bool { return check.Unit == nil || !check.Unit.MayFail })
}

func (t Task) readReport(text string) v1alpha1.TaskResult {
	var report probe.Report
	names := []string{v1alpha1.FilesCheck, unitsResult}
	err := json.Unmarshal([]byte(text), &report)
	report.Findings = report.Findings[:min(len(report.Findings), len(names))]
	switch {
	case err != nil || t.Action == v1alpha1.ActionVerify && !hasFindings(report, len(names)):
		return v1alpha1.TaskResult{Verdict: v1alpha1.Inconclusive, Message: noValidReport}
	case report.Drift != "":
		return v1alpha1.TaskResult{Verdict: v1alpha1.Inconclusive, Message: driftFinding(report.Drift).Message, Drifted: true}
	case t.Action == v1alpha1.ActionBaseline:
		report.Baseline.Name = t.Node
		return v1alpha1.TaskResult{Verdict: v1alpha1.Pass, Baseline: &report.Baseline}
	}
	for _, verdict := range []v1alpha1.Verdict{v1alpha1.Fail, v1alpha1.Inconclusive} {
		if i := slices.IndexFunc(report.Findings, func(found probe.Finding) bool { return found.Verdict == verdict }); i >= 0 {
			return v1alpha1.TaskResult{Verdict: verdict, Message: "check " + names[i] + ": " + report.Findings[i].Message}
		}
	}
	return v1alpha1.TaskResult{Verdict: v1alpha1.Pass}
}
