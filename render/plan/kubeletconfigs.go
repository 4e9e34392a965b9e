package plan

import (
	"fmt"
	"maps"
	"reflect"
	"slices"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/render"
	"nodeperch.dev/perch/render/mco"
)

// warnOfLostKubeletSettings finds KubeletConfigs for one pool that were meant to add up. Each generates a whole kubelet.conf,
// so only the last one counts. A custom pool's own KubeletConfig replaces that of worker in the same way.
func (p *builder) warnOfLostKubeletSettings(pool string) {
	var winner *mcfgv1.KubeletConfig
	for _, source := range slices.Backward(p.after.render(pool).sources) {
		origin := mco.Origin(source)
		config := render.Named(p.after.KubeletConfigs, origin.Name)
		switch {
		case config == nil || render.KeyOf(config) != origin:
		case winner == nil:
			winner = config
		case p.to[origin] != nil || p.to[render.KeyOf(winner)] != nil:
			p.warnOfReplaced(pool, config, winner, source.Labels[machineconfig.RoleLabel] == pool)
		}
	}
}

// warnOfReplaced names the settings that the nodes do not get. Where the loser is only inherited, another value for a setting
// is the reason why the winner exists, and only settings that it leaves out are lost by mistake.
func (p *builder) warnOfReplaced(pool string, loser, winner *mcfgv1.KubeletConfig, samePool bool) {
	replaced, _ := mco.KubeletSettings(loser.Spec)
	kept, _ := mco.KubeletSettings(winner.Spec)
	lost := slices.DeleteFunc(slices.Sorted(maps.Keys(replaced)), func(key string) bool {
		// Reservations go into a file of their own.
		return key == "systemReserved" || key == "apiVersion" || key == "kind" ||
			kept[key] != nil && (!samePool || reflect.DeepEqual(kept[key], replaced[key]))
	})
	if len(lost) == 0 {
		return
	}
	blamed, fix := winner, "merge the two into one"
	if p.to[render.KeyOf(winner)] == nil {
		blamed = loser
	}
	if !samePool {
		fix = "repeat those settings in " + winner.Name
	}
	p.warn(render.Problem{
		Object: render.KeyOf(blamed), Field: "spec.kubeletConfig",
		Cause: fmt.Sprintf("the MCO does not combine two KubeletConfigs for one pool, so in pool %s, %s replaces %s, and the nodes lose its %s",
			pool, winner.Name, loser.Name, firstFew(lost)),
		Fix: fix,
	})
}
