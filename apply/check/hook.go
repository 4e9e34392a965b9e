package check

import (
	"context"
	"slices"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/node/probe"
)

// runHook runs the checks of a task before or after a node: its Jobs one after the other, and then its queries. Only the
// AfterNode checks of a node on trial can fail. Any others are tried until they pass.
func (p *pass) runHook(ctx context.Context, rollout *v1alpha1.Rollout, task Task) (v1alpha1.TaskResult, error) {
	if task.Action == v1alpha1.ActionAfterNode && p.runsBeforeNodeJob(task.Node) {
		return v1alpha1.TaskResult{Verdict: v1alpha1.Inconclusive, Message: "waiting for a BeforeNode Job to stop"}, nil
	}
	result := v1alpha1.TaskResult{Verdict: v1alpha1.Pass}
	for _, check := range task.checks(rollout) {
		found, gaveUp, err := p.runHookCheck(ctx, rollout, task, check)
		switch message := messagePrefix(check) + found.Message; {
		case err != nil:
			return result, err
		case gaveUp:
			result.Message = "gave up on " + message
		case found.Verdict == v1alpha1.Pass:
		case check.Job != nil || found.Verdict == v1alpha1.Fail:
			return v1alpha1.TaskResult{Verdict: found.Verdict, Message: message}, nil
		case result.Verdict == v1alpha1.Pass:
			result = v1alpha1.TaskResult{Verdict: found.Verdict, Message: message}
		}
	}
	return result, nil
}

func messagePrefix(check v1alpha1.Check) string { return "check " + check.Name + ": " }

// runHookCheck gives up on a check about a node that is gone, since that check may never pass, and would hold up the pool for ever.
func (p *pass) runHookCheck(ctx context.Context, rollout *v1alpha1.Rollout, task Task, check v1alpha1.Check) (found probe.Finding, gaveUp bool, err error) {
	blames := task.Judges(task.Move)
	overdue := !blames && task.NodeIsOut && !p.now.Before(task.Since.Add(rollout.Spec.NodeTimeout.Value()))
	if check.Job == nil {
		found = p.askAboutNode(ctx, task, check, blames)
		return found, overdue && found.Verdict != v1alpha1.Pass, nil
	}
	found, err = p.runHookJob(ctx, rollout, task, check, blames || overdue)
	return found, overdue && found.Verdict == v1alpha1.Fail, err
}

// checks returns those of a Gate, a BeforeNode or an AfterNode task, with the Jobs first.
func (t Task) checks(rollout *v1alpha1.Rollout) []v1alpha1.Check {
	when := v1alpha1.WhenBeforeNode
	if t.Action == v1alpha1.ActionAfterNode {
		when = v1alpha1.WhenAfterNode
	}
	var jobs, queries []v1alpha1.Check
	for _, check := range rollout.Spec.Checks {
		switch {
		case !check.AppliesTo(t.Pool) || !check.RunsAt(when):
		case check.Job != nil && t.Action != v1alpha1.ActionGate:
			jobs = append(jobs, check)
		case check.Prometheus != nil && t.Action != v1alpha1.ActionBeforeNode:
			queries = append(queries, check)
		}
	}
	return slices.Concat(jobs, queries)
}

func (p *pass) askAboutNode(ctx context.Context, task Task, check v1alpha1.Check, blames bool) probe.Finding {
	key := queryKey{rollout: p.rollout, ofTask: true, round: task.key(), check: check.Name}
	switch latest := p.poll(ctx, key, *check.Prometheus, task.Pool, []string{task.Node}); {
	case latest.Verdict != v1alpha1.Fail:
		return latest.Finding
	case blames:
		return latest.afterGrace(check.Prometheus)
	}
	return probe.Inconclusive("a value is not %s", check.Prometheus.Expect)
}

func (p *pass) runHookJob(ctx context.Context, rollout *v1alpha1.Rollout, task Task, check v1alpha1.Check, once bool) (probe.Finding, error) {
	meta := p.newMeta(v1alpha1.Namespace, check.Name, shortHash(string(rollout.UID), task.key(), check.Name))
	meta.Labels[taskLabel] = string(task.Action)
	job := newJob(meta, rollout, check.Job, task.Pool, task.Node)
	runElsewhere(job, task.Node, task.NodeIP)
	var earlier probe.Finding
	if message, found := strings.CutPrefix(task.Message, messagePrefix(check)); found && task.Verdict == v1alpha1.Inconclusive {
		earlier = probe.Inconclusive("%s", message)
	}
	found, err := p.runJob(ctx, job, check.Job, earlier)
	if found.Verdict == v1alpha1.Fail && !once {
		p.inUse.Delete(job.Name)
		p.keepFor(p.workloads.jobs[job.Name], retryInterval)
		found = probe.Inconclusive("%s, and is tried again", found.Message)
	}
	return found, err
}

// runElsewhere lets the scheduler place a Job that is about a node. That node may be cordoned, down or deleted.
func runElsewhere(job *batchv1.Job, node, address string) {
	pod := &job.Spec.Template.Spec
	pod.NodeName, pod.Tolerations = "", nil
	pod.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{PreferredDuringSchedulingIgnoredDuringExecution: []corev1.PreferredSchedulingTerm{{
		Weight:     100,
		Preference: corev1.NodeSelectorTerm{MatchFields: []corev1.NodeSelectorRequirement{{Key: "metadata.name", Operator: corev1.NodeSelectorOpNotIn, Values: []string{node}}}},
	}}}}
	for i, variable := range pod.Containers[0].Env {
		if variable.Name == nodeIPVariable {
			pod.Containers[0].Env[i] = corev1.EnvVar{Name: nodeIPVariable, Value: address}
		}
	}
}

// runsBeforeNodeJob reports whether a BeforeNode Job of a node may still act, and so undo what its AfterNode Job does.
func (p *pass) runsBeforeNodeJob(node string) bool {
	isBefore := func(labels map[string]string, pod corev1.PodSpec) bool {
		return labels[taskLabel] == string(v1alpha1.ActionBeforeNode) && slices.Contains(pod.Containers[0].Env, corev1.EnvVar{Name: nodeNameVariable, Value: node})
	}
	for _, job := range p.workloads.jobs {
		if isBefore(job.Labels, job.Spec.Template.Spec) {
			return true
		}
	}
	for _, pod := range p.workloads.jobPods {
		if isBefore(pod.Labels, pod.Spec) && !finished(pod) {
			return true
		}
	}
	return false
}
