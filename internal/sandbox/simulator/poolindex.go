package simulator

import (
	"context"
	"maps"
	"reflect"
	"slices"
	"time"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nodeperch.dev/perch/internal/sandbox/actor"
	"nodeperch.dev/perch/render/mco"
)

// poolIndex follows the pools, so that other actors can tell which of them a write concerns.
type poolIndex struct {
	byName     map[string]*mcfgv1.MachineConfigPool
	all        []*mcfgv1.MachineConfigPool
	membership mco.Membership
	// osConfigs holds the MachineOSConfig of each layered pool.
	osConfigs map[string]*mcfgv1.MachineOSConfig
}

func (p *poolIndex) Notice(change actor.Change, _ actor.Wake) {
	if before, after, ok := actor.As[*mcfgv1.MachineOSConfig](change); ok && after == nil {
		delete(p.osConfigs, before.Spec.MachineConfigPool.Name)
	} else if ok {
		p.osConfigs[after.Spec.MachineConfigPool.Name] = after
	}
	before, after, ok := actor.As[*mcfgv1.MachineConfigPool](change)
	if !ok {
		return
	}
	if p.byName == nil {
		p.byName = map[string]*mcfgv1.MachineConfigPool{}
	}
	if after == nil {
		delete(p.byName, before.Name)
	} else {
		p.byName[after.Name] = after
	}
	p.all = nil
	for _, name := range slices.Sorted(maps.Keys(p.byName)) {
		p.all = append(p.all, p.byName[name])
	}
	if reselects(before, after) {
		p.membership = mco.NewMembership(p.all)
	}
}

func (*poolIndex) Step(context.Context, client.Client, string, time.Time) (time.Time, error) {
	return noRequeue(nil)
}

func (p *poolIndex) wakeAll(wake actor.Wake, after time.Duration) {
	for _, pool := range p.all {
		wake(pool.Name, after)
	}
}

// reselects reports whether a change to a pool can move nodes between pools.
func reselects(before, after *mcfgv1.MachineConfigPool) bool {
	return before == nil || after == nil || !reflect.DeepEqual(before.Spec.NodeSelector, after.Spec.NodeSelector)
}
