package check

import (
	"fmt"
	"slices"
	"strings"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/node/probe"
)

// maxMessage bounds a result's message, in characters, because status holds one for each check and canary.
const maxMessage = 300

// round holds the state of one call of Run.
type round struct {
	*pass
	trial Trial
	// earlier holds the results from the status that are still valid.
	earlier  []v1alpha1.CheckResult
	evidence v1alpha1.Evidence
}

// newRound keeps the parts of the previous evidence that belong to this trial.
func newRound(checker *Checker, trial Trial, previous v1alpha1.Evidence) *round {
	r := &round{pass: checker.newPass(trial.Rollout.Name), trial: trial}
	r.evidence = v1alpha1.Evidence{Trial: trial.key(), Round: trial.roundKey(), Soaked: trial.Soaked}
	kept := previous.DeepCopy()
	// Evidence without a trial key is a baseline that the caller has kept from an earlier trial.
	if kept.Trial == r.evidence.Trial || kept.Trial == "" {
		r.evidence.Baseline, r.evidence.Files, r.evidence.Crashes = kept.Baseline, kept.Files, kept.Crashes
	}
	if kept.Round == r.evidence.Round {
		r.earlier, r.evidence.WaitingSince = kept.Checks, kept.WaitingSince
		if kept.Soaked == trial.Soaked {
			r.evidence.Probed = kept.Probed
		}
	}
	return r
}

// record adds a result to the evidence. For a result about the whole stage, node is empty.
func (r *round) record(check, node string, found probe.Finding) {
	r.evidence.Checks = append(r.evidence.Checks, v1alpha1.CheckResult{Name: check, Node: node, Verdict: found.Verdict, Message: tidy(found.Message)})
}

// tidy makes a message one short line.
func tidy(message string) string {
	return strings.TrimSpace(fmt.Sprintf("%.*s", maxMessage, strings.Join(strings.Fields(strings.ToValidUTF8(message, "?")), " ")))
}

// previousResult returns a result from the status. The verdict is empty if there is no such result.
func (r *round) previousResult(check, node string) probe.Finding {
	i := slices.IndexFunc(r.earlier, func(result v1alpha1.CheckResult) bool {
		return result.Name == check && result.Node == node
	})
	if i < 0 {
		return probe.Finding{}
	}
	return probe.Finding{Verdict: r.earlier[i].Verdict, Message: r.earlier[i].Message}
}

// keepPassesOfFormerCanaries keeps the passing results of nodes that are no longer canaries, such as deleted new machines,
// so that the status still shows what was checked.
func (r *round) keepPassesOfFormerCanaries() {
	for _, result := range r.earlier {
		renewed := slices.ContainsFunc(r.evidence.Checks, func(now v1alpha1.CheckResult) bool {
			return now.Name == result.Name && (now.Node == result.Node || result.Node == "")
		})
		if result.Verdict == v1alpha1.Pass && !renewed {
			r.evidence.Checks = append(r.evidence.Checks, result)
		}
	}
}
