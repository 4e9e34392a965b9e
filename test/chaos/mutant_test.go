package chaos

import (
	"errors"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/internal/sandbox/simulator"
	"nodeperch.dev/perch/test/chaos/audit"
)

// mutant is a Perch with one fault, a scenario in which the fault shows, and what the auditor must say of it.
type mutant struct {
	fault    func(*world) mutation
	scenario func(*world)
	want     error
}

// A suite that cannot fail shows nothing. Each scenario must pass as Perch is, and break the named promise with the fault.
func TestAMissingSafeguardIsNoticed(t *testing.T) {
	for name, m := range mutants() {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if err := m.play(t, func(*world) mutation { return mutation{} }); err != nil {
				t.Errorf("without the fault, the auditor says %v", err)
			}
			if err := m.play(t, m.fault); !errors.Is(err, m.want) {
				t.Errorf("the auditor says %v, want %v", err, m.want)
			}
		})
	}
}

func (m mutant) play(t *testing.T, fault func(*world) mutation) error {
	w := plainWorld(t)
	w.mutate(fault(w))
	m.scenario(w)
	w.endAndVerify()
	return w.err
}

func mutants() map[string]mutant {
	return map[string]mutant{
		"it skips the hash check":                        {skipsHashCheck, foreignConfigInSoak, audit.ErrUntried},
		"it completes a crash loop without a canary":     {overlooksCrashes, crashLoopOnOnlyNode, audit.ErrUntried},
		"it halts although only a canary has moved":      {claimsPastCanary, crashLoopOnMasters, audit.ErrUndone},
		"it calls a change one-way that is not":          {claimsOneWay, crashLoopOnMasters, audit.ErrUndone},
		"it sends a healthy canary back":                 {failsHealthyCanary, commitsInARow, audit.ErrReboots},
		"it calls an abort a rescue":                     {rescuesOnAbort, abortInFreeze, audit.ErrWindow},
		"it goes on by itself after a lost status":       {retriesAfterLoss, statusLostBeforeApproval, audit.ErrUntried},
		"it promotes without approval":                   {ignoresApproval, commitForManualStage, audit.ErrUntried},
		"it replaces a canary that was unhealthy":        {forgetsCanaryHealth, unhealthyCanaryGoes, audit.ErrUndone},
		"it replaces healthy canaries without limit":     {forgetsReplacements, func(w *world) { healthyCanariesGo(w, 3) }, audit.ErrUndone},
		"it remembers an abort only by its digest":       {forgetsFailedPools, unrelatedAfterAbort, audit.ErrUndone},
		"it says Complete while a write keeps failing":   {hidesRefusals, refusedRepair, audit.ErrNotAtRest},
		"it moves a skipped node":                        {ignoresSkip, commitPastSkippedNode, audit.ErrForeignObject},
		"it says Complete, and hides a deferred node":    {hidesDeferred, commitPastSkippedNode, audit.ErrNotAtRest},
		"it ignores the waves":                           {ignoresWaves, commitInWaves, audit.ErrUntried},
		"it runs no BeforeNode Job":                      {ignoresChecks, commitWithJobs, audit.ErrHooks},
		"it forgets an AfterNode Job on an abort":        {forgetsTasksOnAbort, abortDuringJob, audit.ErrHooks},
		"it ignores a freeze":                            {ignoresFreezes, commitInFreeze, audit.ErrWindow},
		"it ignores maxUnavailable":                      {ignoresMaxUnavailable, commitForWorkers, audit.ErrCapacity},
		"it goes past a crashing node without a canary":  {overlooksCrashes, crashLoopWithoutCanary, audit.ErrCapacity},
		"it does not hold the pool":                      {skipsHold, foreignConfigInSoak, audit.ErrUnheldChange},
		"it takes a person's pause for its own":          {claimsPauses, pauseByHand, audit.ErrForeignObject},
		"it uncordons a node that a person has cordoned": {uncordons, cordonInSoak, audit.ErrForeignObject},
		"it quotes a file in the status":                 {quotesFiles, commitForWorkers, audit.ErrLeak},
		"it waits for a dead node of an unaffected pool": {takesDeadNodeForMaster, deadWorker, audit.ErrNotAtRest},
	}
}

func commitForWorkers(w *world) { w.pushFile(file{role: machineconfig.Worker}) }

func foreignConfigInSoak(w *world) {
	w.pushFile(file{role: machineconfig.Master})
	w.reach(machineconfig.Master, v1alpha1.StepSoak)
	w.create(machineConfig("90-foreign", machineconfig.Master, "/etc/foreign", "foreign"))
}

func crashLoopOnMasters(w *world) {
	w.pushFile(file{role: machineconfig.Master, flaw: flaw(simulator.CrashLoop)})
}

func crashLoopWithoutCanary(w *world) {
	w.patch(w.rollout(), `{"spec":{"stages":[{"pool":"infra","canary":{"strategy":"None"}}]}}`)
	w.pushFile(file{role: infraPool, flaw: flaw(simulator.CrashLoop)})
}

func crashLoopOnOnlyNode(w *world) {
	w.remove(w.nodes()[1]) // That is infra-1.
	crashLoopWithoutCanary(w)
}

// commitsInARow replaces a run twice before any node has moved, which must leave no reboot to spare.
func commitsInARow(w *world) {
	for range 3 {
		w.pushFile(file{role: machineconfig.Master})
		w.wait(2 * time.Second)
	}
}

func (w *world) freezeForAnHour() {
	now := w.Clock.Now()
	w.patch(w.rollout(), `{"spec":{"freezes":[{"from":%q,"to":%q}]}}`, now.Format(time.RFC3339), now.Add(time.Hour).Format(time.RFC3339))
}

func commitInFreeze(w *world) {
	w.freezeForAnHour()
	commitForWorkers(w)
}

// abortInFreeze has an operator that was Degraded before the change, which must not make the canary's way back urgent.
func abortInFreeze(w *world) {
	w.report(w.SetOperatorDegraded(w.ctx, "network", true))
	w.pushFile(file{role: machineconfig.Master})
	w.reach(machineconfig.Master, v1alpha1.StepSoak)
	w.freezeForAnHour()
	w.abort()
}

func pauseByHand(w *world) {
	w.pause()
	w.wait(time.Minute)
}

func cordonInSoak(w *world) {
	commitForWorkers(w)
	w.reach(machineconfig.Worker, v1alpha1.StepSoak)
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: w.rollout().Status.Moves[0].Node}}
	w.patch(node, `{"spec":{"unschedulable":true}}`)
	w.undo = append(w.undo, func() { w.patch(node, `{"spec":{"unschedulable":false}}`) })
	w.abort()
	w.wait(time.Hour)
}

// deadWorker loses a worker to a foreign config. A commit for the masters must go through all the same.
func deadWorker(w *world) {
	w.Fail(simulator.Fault{Effect: simulator.NeverReturns, Nodes: []string{"worker-0"}})
	w.create(machineConfig("90-foreign", machineconfig.Worker, "/etc/foreign", "foreign"))
	w.runUntilIdle()
	w.pushFile(file{role: machineconfig.Master})
	if w.runUntilIdle(); w.rollout().Status.Run != nil {
		w.expectRest()
	}
	w.repairNodes()
}

func statusLostBeforeApproval(w *world) {
	awaitApproval(w)
	w.patch(w.rollout(), `{"spec":{"stages":null}}`)
	w.emptyStatus()
}

func unrelatedAfterAbort(w *world) {
	abortInSoak(w)
	w.commitUnrelated()
}
