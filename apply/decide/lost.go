package decide

import (
	"fmt"
	"strings"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/policy"
	"nodeperch.dev/perch/render"
	"nodeperch.dev/perch/render/mco"
)

// After a lost status, Perch watches at most this many healthy nodes of a pool, beside all that look unhealthy.
const maxSuspects = 20

// detectLostStatus notices holds and playgrounds that the status knows nothing of, as after a restore from backup.
// What is live there may be a change that failed or that nobody approved, so it must not become the last good set.
// The halted run that stands in for the lost one has no commit, and exists so that failed nodes are still sent back.
func (p *planner) detectLostStatus() flow {
	if p.status.Run != nil || len(p.status.Good) > 0 {
		return p.watchSuspects()
	}
	run := &v1alpha1.Run{StatusLost: true, StartedAt: p.now()}
	var stages []v1alpha1.StageStatus
	for _, pool := range p.pools {
		if retired(pool) {
			continue // It has no nodes, and goes once none names its configs.
		}
		if playground := p.pool(p.playground(pool.Name).Name()); p.marked(pool) || playground != nil && p.marked(playground) {
			stages, run.Pools = append(stages, p.lostStage(pool)), append(run.Pools, pool.Name)
			run.Irreversible = run.Irreversible || p.marked(pool)
		}
	}
	if len(stages) == 0 {
		return next
	}
	if p.StoreFailure != "" {
		return stop
	}
	live := p.baseFor(render.Set{})
	run.Base, run.StopReason = p.store(live), "the status was lost"
	run.Target = v1alpha1.StoredSet{Digest: render.Digest(live), Key: run.Base}
	p.status.Run, p.status.Stages = run, stages
	return again
}

// lostStage treats a held pool's objects as a one-way change, since there is no good set to restore.
// The config on which all its nodes last agreed is still known to the MCO, and failed nodes go back to that.
func (p *planner) lostStage(pool *mcfgv1.MachineConfigPool) v1alpha1.StageStatus {
	stage := v1alpha1.StageStatus{Pool: pool.Name, Step: v1alpha1.StepPending, Strategy: v1alpha1.Playground, From: pool.Spec.Configuration.Name}
	if !p.marked(pool) {
		return stage // Only the playground has the change, and the pool's status may lag behind the last rollout.
	}
	stage.From = pool.Status.Configuration.Name
	stage.Strategy, stage.OneWay, stage.Rescuable = v1alpha1.InPlace, true, stage.From != ""
	for _, live := range p.live {
		if p.owns(live) && live.GetAnnotations()[v1alpha1.IrreversibleAnnotation] == "true" && mco.Touches(live, pool, p.pools) {
			stage.Rescuable = false
		}
	}
	// Where every node has taken the change, the MCO counts the change as agreed, and nothing is left to go back to.
	if p.rendering(pool).config == stage.From {
		stage.Rescuable = false
	}
	if p.Lookup.Change(pool.Spec.Configuration.Name, stage.From).Disruption == v1alpha1.DisruptionIrreconcilable {
		stage.Rescuable = false
	}
	return stage
}

// statusLost reports whether the run is the one that stands in for a lost one.
func (p *planner) statusLost() bool { return p.status.Run.StandsInForLost() }

// watchSuspects makes canaries of the nodes that run something other than their pool's last agreed config.
// Their baseline is empty, because what they show now may be the doing of that config.
func (p *planner) watchSuspects() flow {
	if !p.statusLost() {
		return next
	}
	for i := range p.status.Stages {
		stage := &p.status.Stages[i]
		stage.Canaries, stage.Evidence = nil, v1alpha1.Evidence{}
		for _, node := range p.members[stage.Pool] {
			if p.isSuspect(node, stage) && p.moveOf(node.Name) == nil && (len(stage.Canaries) < maxSuspects || !policy.InService(node)) {
				if witness := p.witness(stage, node.Annotations[machineconfig.DesiredConfig]); witness != nil {
					stage.Unready = policy.UnreadyDaemonSets(p.Lookup.Pods(witness.Name), p.Now)
				}
				p.watch(node, stage.Pool, stage)
			}
			if move := p.moveOf(node.Name); move != nil && move.Trial {
				stage.Canaries = append(stage.Canaries, node.Name)
				stage.Evidence.Baseline.Nodes = append(stage.Evidence.Baseline.Nodes, v1alpha1.NodeBaseline{Name: node.Name})
			}
		}
	}
	return next
}

// isSuspect reports whether a node may run the change that was lost. What the MCO gives the nodes of a pool that is not held is another's change.
func (p *planner) isSuspect(node *corev1.Node, stage *v1alpha1.StageStatus) bool {
	differs := machineconfig.Hash(node.Annotations[machineconfig.DesiredConfig]) != machineconfig.Hash(stage.From)
	if !stage.OneWay {
		return differs && p.inPlayground(node, stage.Pool)
	}
	// Where every node has taken the change, the MCO counts the change as agreed.
	pool := p.pool(stage.Pool)
	return differs || (!stage.Rescuable && pool != nil && pool.Spec.Configuration.Name == stage.From)
}

// awaitRecovery moves no node until a person has asked for Git's commit to be tried anew, or has finished by hand.
func (p *planner) awaitRecovery() flow {
	if !p.statusLost() {
		return next
	}
	run := p.status.Run
	p.noteLatest()
	switch goal, built := p.goal(); {
	case len(p.holdings()) == 0:
		p.status.Run, p.status.Stages, p.status.Moves = nil, nil, nil
		return again
	case p.deleting() && !run.Irreversible:
		return next // Only a playground has the change, so the live objects are good to go back to.
	case run.StopReason != "" || p.deleting():
	case !built && p.Git.Problems == nil && p.Git.Unavailable == "":
		return stop // The commit is being built.
	case built && p.start(goal) == again:
		return again
	case p.upstream.Unread || p.StoreFailure != "":
		return stop
	default:
		run.StopReason = "the status was lost"
	}
	return p.sayStatusLost()
}

func (p *planner) sayStatusLost() flow {
	var found []string
	for _, stage := range p.status.Stages {
		text := "pool " + stage.Pool + " has a playground"
		if stage.OneWay {
			text = "pool " + stage.Pool + " is held"
		}
		if len(stage.Canaries) > 0 {
			text += ", with a change on " + describeNodes(stage.Canaries)
		}
		if stage.OneWay && !stage.Rescuable {
			text += " that Perch cannot take back"
		}
		found = append(found, text)
	}
	advice := "push a fix if one is needed, and run `perch retry` to try Git's newest commit on a canary"
	switch lost := p.lostNode(); {
	case lost != "":
		advice = lost
	case p.status.Latest.Problem != "":
		advice = fmt.Sprintf("commit %.7s is rejected, so push one that is not, and run `perch retry`: %s", p.status.Latest.Revision, p.status.Latest.Problem)
	case p.upstream.Closed != "":
		advice = p.upstream.Closed + "; run `perch retry` after that"
	}
	return p.say(v1alpha1.PhaseHalted, v1alpha1.ReasonStatusLost,
		"the status was lost during a rollout, so what is live is not known to be good: %s. Perch only sends failed nodes back; %s",
		strings.Join(found, "; "), advice)
}
