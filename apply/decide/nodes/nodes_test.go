package nodes_test

import (
	"fmt"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/apply/decide/nodes"
	"nodeperch.dev/perch/apply/decide/objects"
	"nodeperch.dev/perch/apply/decide/pools"
	"nodeperch.dev/perch/apply/decide/run"
	"nodeperch.dev/perch/apply/decide/state"
	"nodeperch.dev/perch/apply/decide/state/statetest"
)

type (
	fixture = statetest.Fixture
	cases   = map[string]statetest.Case
)

func manager(s *state.Snapshot) *nodes.Manager {
	poolManager := pools.New(s)
	objectManager := objects.New(s, poolManager)
	return nodes.New(s, poolManager, objectManager, run.NewMachine(s, objectManager))
}

// soaking has worker-0 as a healthy canary.
func soaking() *fixture {
	f := statetest.At(v1alpha1.StepSoak)
	f.Move(0)
	return f
}

func withMoves(s *state.Snapshot, result state.Result) string {
	var moves []string
	for _, move := range s.Status.Moves {
		moves = append(moves, move.Node+" "+string(move.State))
	}
	return fmt.Sprint(statetest.Describe(result), " ", moves)
}

func TestUpdate(t *testing.T) {
	step := func(s *state.Snapshot) string {
		m := manager(s)
		return statetest.Describe(m.Update(s.Members("worker"), m.StageAssignment(s.Stage("worker"), machineconfig.Target{Config: statetest.New})))
	}
	statetest.Run(t, soaking, step, cases{
		"one at a time":                 {Want: "stop; update Node worker-1; Progressing: pool worker: node worker-1 is updating"},
		"maxUnavailable 2":              {Want: "stop; update Node worker-1; update Node worker-2; Progressing: pool worker: node worker-1 is updating (2 nodes are under way)", Given: func(f *fixture) { f.Worker.Spec.MaxUnavailable = new(intstr.FromInt32(2)) }},
		"outside the window":            {Want: "stop; WindowClosed: no window is open; waiting until 2027-03-01T22:00:00Z", Given: (*fixture).CloseWindows},
		"a Degraded node":               {Want: "stop; PoolBusy: node worker-1 of pool worker is Degraded (full); waiting until it is back in service, or deleted; to go on without it, run `perch skip worker-1`", Given: func(f *fixture) { degrade(f, "full") }},
		"a later node that is NotReady": {Want: "stop; PoolBusy: pool worker is at its maxUnavailable, since node worker-2 is out of service; to go on without it, run `perch skip worker-2`", Given: func(f *fixture) { f.MakeNotReady(2) }},
		"a cordoned canary":             {Want: "stop; Inconclusive: node worker-0 is cordoned by someone else", Given: func(f *fixture) { f.Cluster.Nodes[0].Spec.Unschedulable = true }},
		"a failed node":                 {Want: "stop; Progressing: bringing node worker-0 back", Given: func(f *fixture) { f.Status.Moves[0].State = v1alpha1.MoveFailed }},
		"all have arrived":              {Want: "continue", Given: func(f *fixture) { f.Move(1); f.Move(2) }},
	})
}

func TestVerify(t *testing.T) {
	deleteCanary := func(f *fixture) { f.Cluster.Nodes = f.Cluster.Nodes[1:] }
	overdue := func(f *fixture) { f.MakeNotReady(0); f.Status.Moves[0].Deadline = new(metav1.NewTime(f.Now)) }
	statetest.Run(t, soaking, func(s *state.Snapshot) string { return withMoves(s, manager(s).Verify()) }, cases{
		"healthy":                 {Want: "continue [worker-0 Healthy]"},
		"NotReady for a moment":   {Want: "continue [worker-0 Moving]", Given: func(f *fixture) { f.MakeNotReady(0) }},
		"NotReady for too long":   {Want: "restart; failure: node worker-0 was still NotReady after 5m0s [worker-0 Failed]", Given: overdue},
		"deleted while healthy":   {Want: "continue []", Given: deleteCanary},
		"deleted while unhealthy": {Want: "restart; failure: node worker-0 was deleted while it was unhealthy []", Given: func(f *fixture) { deleteCanary(f); f.Status.Moves[0].Unhealthy = true }},
		"deleted once too often":  {Want: "restart; failure: 3 canaries of pool worker were deleted, last worker-0, so no further node tries the change []", Given: func(f *fixture) { deleteCanary(f); f.Stage().Replaced = 2 }},
		"a node has joined with the candidate": {Want: "continue [worker-0 Healthy worker-1 Healthy]", Given: func(f *fixture) {
			f.Move(1)
			f.Status.Moves = f.Status.Moves[:1]
		}},
		"an operator has just degraded": {Want: "continue [worker-0 Healthy]", Given: func(f *fixture) { f.Platform.Degraded = []string{"dns"} }},
		"an operator stays Degraded": {Want: "restart; failure: ClusterOperator dns became Degraded [worker-0 Failed]", Given: func(f *fixture) {
			f.Platform.Degraded, f.Stage().DegradedSince = []string{"dns"}, new(metav1.NewTime(f.Now.Add(-5*time.Minute)))
		}},
	})
}

func TestRescue(t *testing.T) {
	failed := func() *fixture {
		f := soaking()
		f.MakeNotReady(0)
		f.Status.Moves[0].State = v1alpha1.MoveFailed
		return f
	}
	step := func(s *state.Snapshot) string {
		result := manager(s).Rescue()
		for _, write := range result.Writes {
			return write.String() + " to " + machineconfig.Desired(write.After).Config
		}
		return withMoves(s, result)
	}
	const sentBack = "update Node worker-0 to " + statetest.Old
	statetest.Run(t, failed, step, cases{
		"a failed node":           {Want: sentBack},
		"outside the window":      {Want: sentBack, Given: (*fixture).CloseWindows},
		"without the stored sets": {Want: sentBack, Given: func(f *fixture) { f.Sets = nil }},
		"a one-way change":        {Want: "continue [worker-0 Failed]", Given: func(f *fixture) { f.Stage().OneWay, f.Status.Run.Irreversible = true, true }},
		"no earlier config":       {Want: "continue [worker-0 Lost]", Given: func(f *fixture) { f.Status.Moves[0].From = "" }},
	})
}

func TestProtectCanaries(t *testing.T) {
	step := func(s *state.Snapshot) (values string) {
		for _, write := range manager(s).ProtectCanaries().Writes {
			values += write.After.GetName() + "=" + write.After.GetAnnotations()[v1alpha1.ScaleDownDisabledAnnotation]
		}
		return values
	}
	protected := func(f *fixture) {
		f.Cluster.Nodes[0].Annotations[v1alpha1.ScaleDownDisabledAnnotation], f.Cluster.Nodes[0].Annotations[v1alpha1.ProtectedAnnotation] = "true", "prod=false"
	}
	statetest.Run(t, soaking, step, cases{
		"a canary":          {Want: "worker-0=true"},
		"protected already": {Given: protected},
		"after its stage":   {Want: "worker-0=false", Given: func(f *fixture) { protected(f); f.Stage().Step = v1alpha1.StepDone }},
	})
}
