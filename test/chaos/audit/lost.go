package audit

import (
	"slices"

	"nodeperch.dev/perch/api/v1alpha1"
)

// losesStatus reports whether a person has emptied a Rollout's status, or removed the Rollout before Perch could clean up.
func losesStatus(w Write) bool {
	before, after := sides[*v1alpha1.Rollout](w)
	return w.By == Person && before != nil && before.Status.Phase != "" && (after == nil || after.Status.Phase == "")
}

// noteLostStatus forgets what only the status could tell Perch. What is good and what has passed stays as the auditor saw it.
func (a *Auditor) noteLostStatus(r *rollout) {
	r.needsPerson, r.stop = true, notStopped
	clear(r.urgent)
	clear(r.barred)
	clear(r.replaced)
	clear(r.approved)
	if slices.ContainsFunc(a.poolsOf(r), func(p *pool) bool { return p.Spec.Paused && p.pausedBy == author{Perch, r.Name} }) {
		r.baseLost = true
		return
	}
	// With nothing held, each stage is done or has not begun, so what is live has passed.
	a.noteGood(r)
	for _, pool := range a.poolsOf(r) {
		a.endTurn(pool)
	}
}

// noteApproval records a person's leave to go on after a lost status, and to promote a pool whose stage waits for that.
func (r *rollout) noteApproval(before *v1alpha1.Rollout) {
	promoted := before.Annotations[v1alpha1.PromoteAnnotation] != ""
	if promoted || before.Annotations[v1alpha1.RetryAnnotation] != "" {
		r.needsPerson = false
	}
	if stage := before.Status.ActiveStage(); promoted && stage != nil && stage.Step == v1alpha1.StepApproval {
		r.approved[stage.Pool] = true
	} else if promoted && stage != nil && stage.Step == v1alpha1.StepPromote {
		r.wavesApproved[stage.Pool]++
	}
}

// checkPerson lets no node but a failed one move after a lost status, until a person has asked Perch to go on or to clean up.
func (r *rollout) checkPerson(n *node) error {
	if r.needsPerson && r.DeletionTimestamp == nil {
		return broken(ErrUntried, "%s is moved after the status was lost, and nobody asked for that", n.Name)
	}
	return nil
}

func (p *pool) awaitsApproval() bool {
	return p.stage().Approval == v1alpha1.Manual && !p.rollout.approved[p.Name]
}
