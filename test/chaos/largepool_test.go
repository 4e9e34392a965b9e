package chaos

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/api/v1alpha1"
)

// addWavesAndJobs gives some stages waves, and some Rollouts a Job before and after each node.
func (s *setting) addWavesAndJobs(random *rand.Rand) {
	for i := range s.spec.Stages {
		for _, nodes := range pick(random, nil, nil, []string{"50%"}, []string{"2", "75%"}) {
			s.spec.Stages[i].Waves = append(s.spec.Stages[i].Waves, v1alpha1.Wave{
				Nodes: intstr.Parse(nodes), Soak: pick[v1alpha1.Duration](random, "", "5m", "1h"), Approval: pick(random, v1alpha1.Automatic, v1alpha1.Manual),
			})
		}
	}
	if random.IntN(3) == 0 {
		s.spec.Checks = []v1alpha1.Check{
			{Name: string(v1alpha1.WhenBeforeNode), When: []v1alpha1.When{v1alpha1.WhenBeforeNode}, Job: &v1alpha1.JobCheck{Image: "set", Timeout: "10m"}},
			{Name: string(v1alpha1.WhenAfterNode), When: []v1alpha1.When{v1alpha1.WhenAfterNode}, Job: &v1alpha1.JobCheck{Image: "unset", Timeout: "10m"}},
		}
	}
}

func (w *world) skip() {
	one(w, w.nodes(), func(node *corev1.Node) { w.skipNode(node.Name) })
}

func (w *world) skipNode(name string) {
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}}
	w.patch(node, `{"metadata":{"labels":{%q:"true"}}}`, v1alpha1.SkipLabel)
	w.undo = append(w.undo, func() { w.patch(node, `{"metadata":{"labels":{%q:null}}}`, v1alpha1.SkipLabel) })
}

// takeOutForRepair does what an engineer does with a node that will be away for days.
func (w *world) takeOutForRepair() {
	one(w, where(w.nodes(), func(node *corev1.Node) bool { return !node.Spec.Unschedulable }), func(node *corev1.Node) {
		w.patch(node, `{"spec":{"unschedulable":true}}`)
		w.skipNode(node.Name)
		w.undo = append(w.undo, func() { w.patch(node, `{"spec":{"unschedulable":false}}`) })
	})
}

func TestLargePools(t *testing.T) {
	playAll(t, plainWorld, map[string]func(*world){
		"two deferred nodes catch up one after the other": func(w *world) {
			w.skipNode("worker-1")
			commitPastSkippedNode(w)
			w.endOldestFault()
			w.endOldestFault()
			w.until(func() bool { return len(w.rollout().Status.Deferred) == 1 })
			var pods corev1.PodList
			w.report(w.Client.List(w.ctx, &pods))
			if i := slices.IndexFunc(pods.Items, func(pod corev1.Pod) bool { return !pod.Status.ContainerStatuses[0].Ready }); i >= 0 {
				w.report(fmt.Errorf("a node has given up its place, and pod %s is not ready", pods.Items[i].Name))
			}
		},
		"a canary is skipped, and a newer commit comes": func(w *world) {
			commitWithJobs(w)
			w.reach(machineconfig.Worker, v1alpha1.StepSoak)
			w.skipNode(w.canaries()[0].Name)
			commitForWorkers(w)
			w.runUntilIdle()
			w.expectPhase(v1alpha1.PhaseComplete)
		},
		"a canary is skipped, and its change is aborted": func(w *world) {
			commitWithJobs(w)
			w.reach(machineconfig.Worker, v1alpha1.StepSoak)
			w.skipNode(w.canaries()[0].Name)
			w.abort()
			w.runUntilIdle()
			w.expectPhase(v1alpha1.PhaseRolledBack)
		},
		"a pool without nodes waits for no wave": func(w *world) {
			w.patch(w.rollout(), `{"spec":{"stages":[{"pool":"infra","waves":[{"nodes":1,"soak":"24h"}]}]}}`)
			w.remove(w.nodes()[0])
			w.remove(w.nodes()[0]) // That was the other infra node.
			w.pushFile(file{role: infraPool})
			w.wait(time.Hour)
			w.expectPhase(v1alpha1.PhaseComplete)
		},
		"a skipped node misses two commits": func(w *world) {
			commitPastSkippedNode(w)
			commitForWorkers(w)
			w.runUntilIdle()
			w.expectPhase(v1alpha1.PhaseComplete)
			w.report(w.auditor.AtRest())
		},
		"an upgrade begins in a one-way stage, while a master is deferred": func(w *world) {
			w.patch(w.rollout(), `{"spec":{"stages":[{"pool":"master","canary":{"nodes":2}}]}}`)
			w.commit(func(t *tree) {
				w.put(t, file{role: machineconfig.Master})
				w.put(t, file{role: infraPool, oneWay: true})
			})
			w.reach(machineconfig.Master, v1alpha1.StepSoak)
			one(w, where(w.nodes(), func(node *corev1.Node) bool {
				return hasRole(node, machineconfig.Master) && !slices.Contains(w.rollout().Status.ActiveStage().Canaries, node.Name)
			}), func(node *corev1.Node) { w.skipNode(node.Name) })
			w.reach(infraPool, v1alpha1.StepSoak)
			w.upgrade()
		},
		"others change the hash and no byte during a wave": func(w *world) {
			w.create(machineConfig("90-foreign", machineconfig.Worker, "/etc/foreign", "kept"))
			w.runUntilIdle()
			commitInWaves(w)
			w.until(func() bool {
				return w.rollout().Status.ActiveStage() != nil && w.rollout().Status.ActiveStage().Wave.IsSoaking()
			})
			w.create(machineConfig("10-foreign", machineconfig.Worker, "/etc/foreign", "overridden"))
		},
		"an upgrade begins while a node is deferred":  func(w *world) { commitPastSkippedNode(w); w.upgrade() },
		"the status is lost while a node is deferred": func(w *world) { commitPastSkippedNode(w); w.emptyStatus() },
		"the Rollout is deleted once a deferred node is back, in a freeze": func(w *world) {
			commitPastSkippedNode(w)
			w.freezeForAnHour()
			w.endOldestFault()
			w.wait(time.Minute)
			w.remove(w.rollout())
			if w.wait(time.Minute); w.rollout().Name == "" {
				w.report(errors.New("the node was left to the MCO, which ignores the freeze"))
			}
			w.runUntilIdle()
			w.addRollout(rolloutName, plainSetting().spec)
		},
		"Perch is killed in a wave's soak": func(w *world) {
			commitInWaves(w)
			w.until(func() bool {
				return len(w.rollout().Status.Stages) > 0 && w.rollout().Status.Stages[0].Wave.IsSoaking()
			})
			w.perch.kill(10 * time.Minute)
		},
		"the Rollout is deleted while a BeforeNode Job runs": func(w *world) {
			abortDuringJob(w)
			w.remove(w.rollout())
			w.runUntilIdle()
			w.report(w.auditor.AtRest())
			w.addRollout(rolloutName, plainSetting().spec)
		},
	})
}

func commitPastSkippedNode(w *world) {
	w.skipNode("worker-2")
	w.wait(time.Second)
	commitForWorkers(w)
	w.runUntilIdle()
}

func commitInWaves(w *world) {
	w.patch(w.rollout(), `{"spec":{"stages":[{"pool":"worker","waves":[{"nodes":2,"soak":"2h"}]}]}}`)
	commitForWorkers(w)
}

func commitWithJobs(w *world) {
	w.patch(w.rollout(), `{"spec":{"checks":[{"name":"flag","when":["BeforeNode","AfterNode"],"job":{"image":"flag"}}]}}`)
	commitForWorkers(w)
}

func abortDuringJob(w *world) {
	commitWithJobs(w)
	w.until(func() bool {
		return slices.ContainsFunc(w.rollout().Status.Tasks, func(task v1alpha1.Task) bool { return task.Action == v1alpha1.ActionBeforeNode && task.Message != "" })
	})
	w.abort()
}

func ignoresSkip(*world) mutation {
	return mutation{read: on(func(node *corev1.Node) { delete(node.Labels, v1alpha1.SkipLabel) })}
}

// hidesDeferred keeps the list of deferred nodes in Perch's memory, and out of the status.
func hidesDeferred(*world) mutation {
	var deferred []v1alpha1.DeferredNode
	return mutation{
		read:  on(func(rollout *v1alpha1.Rollout) { rollout.Status.Deferred = deferred }),
		write: on(func(rollout *v1alpha1.Rollout) { deferred, rollout.Status.Deferred = rollout.Status.Deferred, nil }),
	}
}

func ignoresWaves(*world) mutation {
	return mutation{read: on(func(rollout *v1alpha1.Rollout) {
		for i := range rollout.Spec.Stages {
			rollout.Spec.Stages[i].Waves = nil
		}
	})}
}

func ignoresChecks(*world) mutation {
	return mutation{read: on(func(rollout *v1alpha1.Rollout) { rollout.Spec.Checks = nil })}
}

func forgetsTasksOnAbort(*world) mutation {
	return mutation{read: on(func(rollout *v1alpha1.Rollout) {
		if run := rollout.Status.Run; run != nil && (run.RollingBack || rollout.Annotations[v1alpha1.AbortAnnotation] != "") {
			rollout.Status.Tasks = nil
		}
	})}
}

func TestAbortOfTheFirstRolloutWithADeferredNode(t *testing.T) {
	w := newWorld(t.Context(), 1, plainSetting(), nil)
	w.trace = func(line string) { fmt.Fprintln(t.Output(), line) }
	commitForWorkers(w)
	w.reach(infraPool, v1alpha1.StepSoak)
	canary := w.rollout().Status.ActiveStage().Canaries[0]
	w.skipNode(canary)
	w.abort()
	w.runUntilIdle()
	w.expectPhase(v1alpha1.PhaseRolledBack)
	if deferred := w.rollout().Status.Deferred; len(deferred) != 1 {
		t.Errorf("the deferred nodes are %v, want only %s", deferred, canary)
	}
	w.endOldestFault()
	w.runUntilIdle()
	w.expectPhase(v1alpha1.PhaseRolledBack)
	if w.report(w.auditor.AtRest()); w.err != nil {
		t.Error(w.err)
	}
}
