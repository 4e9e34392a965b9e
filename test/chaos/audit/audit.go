// Package audit checks Perch's promises against each write to a cluster.
//
// It shares no code with apply or policy, and works out for itself which nodes are
// canaries and what they have passed. From a Rollout's status it takes only what
// a person would: that a run has begun, stopped or ended.
package audit

import (
	"errors"
	"fmt"
	"time"

	configv1 "github.com/openshift/api/config/v1"
	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/internal/sandbox/actor"
	"nodeperch.dev/perch/render"
	"nodeperch.dev/perch/render/mco"
)

// The promises, by the errors that their violations wrap.
var (
	ErrUntried       = errors.New("a node got what no canary had passed")
	ErrUndone        = errors.New("a failed change was not undone")
	ErrReboots       = errors.New("a node rebooted too often")
	ErrWindow        = errors.New("an update started outside a window")
	ErrCapacity      = errors.New("too many nodes are out of service")
	ErrUnheldChange  = errors.New("the MCO spread a change of Perch's")
	ErrForeignObject = errors.New("another's act was undone")
	ErrDisk          = errors.New("a node's disk does not match its config")
	ErrHooks         = errors.New("the checks before or after a node did not run")
	ErrLeak          = errors.New("file contents got out")
	ErrNotAtRest     = errors.New("the rollout did not come to a tidy end")
)

// Author is who made a write.
type Author string

// The MCO stands for all that the sandbox simulates.
const (
	Perch  Author = "perch"
	MCO    Author = "mco"
	Person Author = "person"
)

// Write is one change to the cluster.
type Write struct {
	actor.Change
	By Author
	// For names the Rollout for which Perch wrote, and is empty for other authors.
	For string
	At  time.Time
}

// author tells Perch's Rollouts apart.
type author struct {
	by      Author
	rollout string
}

func (w Write) author() author { return author{w.By, w.For} }

// Auditor follows one cluster, from its first write on.
type Auditor struct {
	// InWindow stands for the windows of every Rollout. Nil is always open.
	InWindow func(time.Time) bool
	// Git returns a Rollout's set with a digest, or an empty one. Without it, neither a one-way change nor a dead node excuses a stall.
	Git func(rollout, digest string) render.Set
	// Disk returns a node's root folder. Without it, no disk is checked.
	Disk func(node string) string

	now      time.Time
	rollouts map[string]*rollout
	nodes    map[string]*node
	pools    map[string]*pool
	configs  map[string]*config
	creators map[types.UID]author
	// membership leaves out playgrounds, so a canary counts for its own pool.
	membership mco.Membership
	upgrading  bool
	release    string
	// degraded holds since when each ClusterOperator has been Degraded.
	degraded map[string]time.Time
	// begun is set from the first run on. Until then, what is live is good.
	begun bool
	// foreignChanges counts the writes to configs that are not Perch's.
	foreignChanges int
}

// New returns the auditor of an empty cluster.
func New() *Auditor {
	return &Auditor{
		rollouts: map[string]*rollout{}, nodes: map[string]*node{}, pools: map[string]*pool{}, configs: map[string]*config{},
		creators: map[types.UID]author{}, degraded: map[string]time.Time{},
	}
}

// See takes in the next write, and returns the promises that it breaks.
func (a *Auditor) See(w Write) error {
	a.now = w.At
	a.noteProgress()
	a.noteSuspects()
	if w.Before == nil {
		a.creators[w.After.GetUID()] = w.author()
	}
	err := a.checkOwnership(w)
	switch w.Object().(type) {
	case *corev1.Node:
		err = errors.Join(err, a.seeNode(w))
	case *corev1.Pod:
		a.seePod(w)
	case *mcfgv1.MachineConfigPool:
		a.seePool(w)
	case *mcfgv1.MachineConfig, *mcfgv1.KubeletConfig:
		a.seeConfig(w)
	case *configv1.ClusterVersion:
		a.seeVersion(w)
	case *configv1.ClusterOperator:
		a.seeOperator(w)
	case *v1alpha1.Rollout:
		err = errors.Join(err, a.seeRollout(w))
	}
	return err
}

func (a *Auditor) seeVersion(w Write) {
	version, exists := w.After.(*configv1.ClusterVersion)
	if !exists {
		return
	}
	was := a.upgrading && a.release == version.Status.Desired.Version
	a.release = version.Status.Desired.Version
	a.upgrading = len(version.Status.History) > 0 && version.Status.History[0].State == configv1.PartialUpdate
	if a.upgrading && !was {
		a.allowStageReset()
		for _, r := range a.rollouts {
			clear(r.replaced) // The stages start again.
		}
		for _, pool := range a.pools {
			if content := a.contentOf(pool.Spec.Configuration.Name); pool.Spec.Paused && pool.hasPassed(content) {
				pool.leftToUpgrade = &content
			}
		}
	}
	for _, pool := range a.pools {
		pool.upgraded = pool.upgraded || (a.upgrading && !pool.Spec.Paused)
	}
}

func broken(promise error, format string, args ...any) error {
	return fmt.Errorf("%w: %s", promise, fmt.Sprintf(format, args...))
}

func sides[T client.Object](w Write) (before, after T) {
	before, after, _ = actor.As[T](w.Change)
	return before, after
}
