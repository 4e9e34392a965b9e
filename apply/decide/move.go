package decide

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/policy"
	"nodeperch.dev/perch/render"
	"nodeperch.dev/perch/render/mco"
	"nodeperch.dev/perch/render/noderules"
)

// Moves that change no byte need no place within maxUnavailable. This keeps their list in the status short.
const maxMoves = 100

// errand is where some nodes of a pool are to go.
type errand struct {
	pool   *mcfgv1.MachineConfigPool
	config string
	rules  []render.NodeRule
	// playground is set when the nodes are to be in the pool's playground.
	playground bool
	// stage is set when the config is on trial.
	stage *v1alpha1.StageStatus
}

func (p *planner) stageErrand(stage *v1alpha1.StageStatus, config string) errand {
	return errand{
		pool: p.pool(stage.Pool), config: config, rules: p.set(p.status.Run.Target.Key).Nodes, playground: !stage.Applied, stage: stage,
	}
}

// sent returns the node as the errand wants it, which is the node itself if it has been sent.
// Config, pool, labels and taints change in one write, so that no crash can part them.
func (p *planner) sent(node *corev1.Node, e errand) (*corev1.Node, error) {
	dressed, err := noderules.Apply(node, e.pool, e.rules, p.name)
	if err != nil {
		return nil, err
	}
	return p.retargeted(dressed, e), nil
}

// retargeted returns the node with the errand's config and pool, which is the node itself if it has both.
func (p *planner) retargeted(node *corev1.Node, e errand) *corev1.Node {
	if node.Annotations[machineconfig.DesiredConfig] == e.config && p.inPlayground(node, e.pool.Name) == e.playground {
		return node
	}
	sent := *node
	sent.Annotations = without(node.Annotations)
	sent.Annotations[machineconfig.DesiredConfig] = e.config
	label := p.playground(e.pool.Name).NodeLabel()
	sent.Labels = without(node.Labels, label)
	if e.playground {
		sent.Labels[label] = ""
	}
	return &sent
}

// changeFor says what a node goes through on an errand.
func (p *planner) changeFor(node *corev1.Node, e errand) mco.Change {
	change := mco.Change{Disruption: v1alpha1.DisruptionNone, Empty: true}
	if current := node.Annotations[machineconfig.CurrentConfig]; machineconfig.Hash(current) != machineconfig.Hash(e.config) {
		change = p.Lookup.Change(current, e.config)
	}
	if dressed, err := noderules.Apply(node, e.pool, e.rules, p.name); err != nil ||
		!maps.Equal(dressed.Labels, node.Labels) || !slices.EqualFunc(dressed.Spec.Taints, node.Spec.Taints, sameTaint) {
		change.Empty = false
	}
	return change
}

func sameTaint(a, b corev1.Taint) bool { return a.MatchTaint(&b) && a.Value == b.Value }

// changes reports whether an errand changes anything on a node.
func (p *planner) changes(node *corev1.Node, e errand) bool { return !p.changeFor(node, e).Empty }

// send starts as many of the nodes as may go now. It goes on only once they have all arrived and are verified.
func (p *planner) send(nodes []*corev1.Node, e errand) flow {
	if flow := p.awaitStranded(); flow != next {
		return flow
	}
	gate := p.newGate(e)
	var waiting bool
	for _, node := range nodes {
		move := p.moveOf(node.Name)
		sent, err := p.sent(node, e)
		switch {
		case err != nil:
			return p.inconclusive("node %s: %v", node.Name, err)
		case move != nil && move.State == v1alpha1.MoveMoving:
			waiting = true
		case sent != node:
			waiting = true
			if change := p.changeFor(node, e); gate.admits(node, change) {
				p.dispatch(node, sent, e, change)
			}
		case move == nil && p.needsWatching(node, e):
			waiting = true
			p.watch(node, e.pool.Name, e.stage)
		}
	}
	if !waiting && p.blocked == "" {
		return next
	}
	return p.describeMoves(e.pool.Name, gate)
}

// needsWatching reports whether a node that someone else sent on the errand has yet to be verified.
func (p *planner) needsWatching(node *corev1.Node, e errand) bool {
	return !policy.On(node, e.config) || (e.stage != nil && slices.Contains(e.stage.Canaries, node.Name))
}

func (p *planner) dispatch(node, sent *corev1.Node, e errand, change mco.Change) {
	move := v1alpha1.Move{
		Node: node.Name, Pool: e.pool.Name, From: node.Annotations[machineconfig.CurrentConfig], To: e.config,
		State: v1alpha1.MoveMoving, Message: "is updating", Trial: e.stage != nil, BootID: node.Status.NodeInfo.BootID,
	}
	if change.Drains {
		move.StartedAt = p.now()
	}
	switch earlier := p.moveOf(node.Name); {
	case earlier != nil:
		// The node runs a candidate, so what it ran and how it fared before that still count.
		move.From, move.Unready = earlier.From, earlier.Unready
		if change.Empty {
			move.Verified, move.Restarts, move.RestartedAt = earlier.Verified, earlier.Restarts, earlier.RestartedAt
		}
		*earlier = move
	case move.Trial && !p.hasOneWay(node, e.stage):
		move.Unready = policy.UnreadyDaemonSets(p.Lookup.Pods(node.Name), p.Now)
		fallthrough
	default:
		p.status.Moves = append(p.status.Moves, move)
	}
	if stage, run := e.stage, p.status.Run; stage != nil && !change.Empty && !render.InPlayground(node) {
		run.PastCanary = run.PastCanary || !slices.Contains(stage.Canaries, node.Name)
		run.Irreversible = run.Irreversible || stage.OneWay
	}
	p.update(node, sent)
}

func (p *planner) moveOf(node string) *v1alpha1.Move {
	if i := slices.IndexFunc(p.status.Moves, func(move v1alpha1.Move) bool { return move.Node == node }); i >= 0 {
		return &p.status.Moves[i]
	}
	return nil
}

// describeMoves says what the nodes in flight are doing, or else why no other may start.
func (p *planner) describeMoves(pool string, gate *gate) flow {
	if p.blocked != "" {
		return p.inconclusive("%s", p.blocked)
	}
	var moving []v1alpha1.Move
	for _, move := range p.status.Moves {
		if move.State == v1alpha1.MoveMoving {
			moving = append(moving, move)
		}
	}
	if len(moving) == 0 {
		p.outlook = cmp.Or(gate.refusal, p.outlook)
		return stop
	}
	text := fmt.Sprintf("pool %s: node %s %s", pool, moving[0].Node, moving[0].Message)
	if len(moving) > 1 {
		text += fmt.Sprintf(", and %d more are on their way", len(moving)-1)
	}
	return p.progress("%s", text)
}

// hasOneWay reports whether a node was sent to an earlier one-way change, and so stays as that left it. What that broke is no excuse.
func (p *planner) hasOneWay(node *corev1.Node, stage *v1alpha1.StageStatus) bool {
	return stage.OneWay && p.status.Run.Irreversible && stage.From != "" && machineconfig.Hash(node.Annotations[machineconfig.DesiredConfig]) != machineconfig.Hash(stage.From)
}
