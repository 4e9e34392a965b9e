package chaos

import (
	"context"
	"slices"
	"sync/atomic"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/apply"
	"nodeperch.dev/perch/apply/check"
	"nodeperch.dev/perch/internal/sandbox/podrunner"
	"nodeperch.dev/perch/node/probe"
	"nodeperch.dev/perch/test/chaos/audit"
)

// newChecks returns the real Checker for a world with disks, which must run in a synctest bubble, and a stand-in for any other.
func (w *world) newChecks(api client.Client) apply.Checker {
	if !w.hasDisks {
		return standInChecks{w}
	}
	c := &realChecks{world: w}
	c.Checker = check.New(api, api, func(context.Context, *corev1.Pod) error { c.askedKubelet.Store(true); return nil }, w.Clock, "perch")
	return c
}

// runPods has the real probe and repair run on the nodes' disks.
func (w *world) runPods() {
	pods := podrunner.New(w.Cluster)
	pods.Script.System = func(system *podrunner.System) {
		if w.failsCheck(system.Node) {
			system.Units["checked.service"] = probe.Failed
		}
	}
	pods.Script.Pod = func(pod *corev1.Pod) podrunner.Outcome {
		for _, variable := range pod.Spec.Containers[0].Env {
			if variable.Name == "NODE_NAME" && pod.Namespace == v1alpha1.Namespace {
				w.auditor.SeeJob(pod.Labels[check.RolloutLabel], variable.Value, v1alpha1.When(pod.Labels[check.CheckLabel]))
			}
		}
		return podrunner.Outcome{}
	}
	w.Schedule.Add(podrunner.Name, pods)
}

func (w *world) failsCheck(node string) bool {
	config := w.OnDisk(node)
	return config != nil && slices.Contains(config.Spec.KernelArguments, audit.FailsCheck)
}

// realChecks waits for the Checker's requests to kubelets, which run in the background, so that a seed replays.
type realChecks struct {
	*check.Checker
	world        *world
	askedKubelet atomic.Bool
}

func (c *realChecks) Run(ctx context.Context, trial check.Trial, previous v1alpha1.Evidence) (v1alpha1.Evidence, time.Time, error) {
	evidence, again, err := c.Checker.Run(ctx, trial, previous)
	if synctest.Wait(); c.askedKubelet.Swap(false) {
		c.world.wakePerch()
	}
	return evidence, again, err
}

// standInChecks answers at once, from the config that a node's daemon last wrote.
type standInChecks struct{ world *world }

func (c standInChecks) Run(_ context.Context, trial check.Trial, _ v1alpha1.Evidence) (v1alpha1.Evidence, time.Time, error) {
	evidence := v1alpha1.Evidence{Trial: trial.ID}
	for _, node := range trial.Nodes {
		result := v1alpha1.CheckResult{Name: "probe", Node: node, Verdict: v1alpha1.Pass}
		if trial.Moment == check.After && c.world.failsCheck(node) {
			result.Verdict, result.Message = v1alpha1.Fail, "a unit has failed"
		}
		evidence.Checks = append(evidence.Checks, result)
	}
	return evidence, time.Time{}, nil
}

func (standInChecks) Clear(context.Context, string) error { return nil }

// jobTime is how long a Job before or after a node takes.
const jobTime = 20 * time.Second

// RunTasks passes each task. Only the restart of a daemon has an effect on a node without a disk.
func (c standInChecks) RunTasks(_ context.Context, rollout *v1alpha1.Rollout, tasks []check.Task) (results []v1alpha1.Task, again time.Time, _ error) {
	for _, task := range tasks {
		switch task.Verdict, task.Message = v1alpha1.Pass, ""; task.Action {
		case v1alpha1.ActionBaseline:
			task.Baseline = &v1alpha1.NodeBaseline{Name: task.Node}
		case v1alpha1.ActionRestartDaemon:
			c.world.runOn(task.Node, "pkill", "--signal", "KILL", "machine-config-daemon")
		case v1alpha1.ActionBeforeNode, v1alpha1.ActionAfterNode:
			if end := task.Since.Add(jobTime); c.world.Clock.Now().Before(end) {
				task.Verdict, task.Message = v1alpha1.Inconclusive, "the Job runs"
				if again.IsZero() || end.Before(again) {
					again = end
				}
			}
			if task.Verdict == v1alpha1.Pass || task.Action == v1alpha1.ActionBeforeNode {
				c.world.auditor.SeeJob(rollout.Name, task.Node, v1alpha1.When(task.Action))
			}
		}
		results = append(results, task.Task)
	}
	return results, again, nil
}

// runOn runs a program of a node's simulated machine.
func (w *world) runOn(node, program string, args ...string) {
	w.note("on %s: %s %v", node, program, args)
	_, err := w.Machine(node).Run(w.ctx, program, args...)
	w.report(err)
	w.Touch(node)
}
