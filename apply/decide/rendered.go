package decide

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/render"
	"nodeperch.dev/perch/render/mco"
)

// A batch that the MCO caught half-applied can fail to render. An error that lasts this long is real.
const renderPatience = time.Minute

// rendering is how far the MCO has got with a pool's sources.
type rendering struct {
	// config is the pool's target, once that reflects exactly the sources that it has now.
	config string
	// failure is the MCO's complaint, if it has one.
	failure string
}

// rendering goes by content, because a pool's status describes the old config for seconds after a change.
func (p *planner) rendering(pool *mcfgv1.MachineConfigPool) rendering {
	for _, generator := range generatorsOf(p.Cluster.Live) {
		if !mco.Touches(generator, pool, p.Cluster.Live.Pools) {
			continue
		}
		if done, failure := generation(generator); !done || p.lacksOutput(generator, pool) {
			return rendering{failure: failure}
		}
	}
	target := pool.Spec.Configuration
	sources := mco.Sources(pool, p.Cluster.Live.MachineConfigs)
	if p.distrusted(target.Name) || slices.ContainsFunc(sources, p.outlivesGenerator) || !sameNames(target.Source, sources) {
		return rendering{failure: renderError(pool)}
	}
	switch fresh, err := p.Lookup.IsRenderOf(target.Name, sources); {
	case err != nil:
		return rendering{failure: cmp.Or(renderError(pool), "Perch cannot merge the sources of pool "+pool.Name+": "+firstLine(err.Error()))}
	case !fresh:
		return rendering{failure: renderError(pool)}
	}
	return rendering{config: target.Name}
}

func (p *planner) lacksOutput(generator render.Object, pool *mcfgv1.MachineConfigPool) bool {
	return p.owns(generator) && slices.ContainsFunc(p.pools, func(parent *mcfgv1.MachineConfigPool) bool {
		expected := parent == pool || slices.Contains(generator.GetFinalizers(), mco.GeneratedName(generator, parent.Name))
		return expected && selects(generator, parent) && p.outputOf(generator, parent.Name) == nil
	})
}

func (p *planner) outlivesGenerator(config *mcfgv1.MachineConfig) bool {
	key, generated := generatorOf(config)
	return generated && p.live[key] == nil
}

func (p *planner) distrusted(config string) bool {
	outdated := p.status.Outdated
	return outdated != nil && slices.Contains(outdated.Configs, config) && !p.passed(outdated.Until.Time)
}

func sameNames(listed []corev1.ObjectReference, sources []*mcfgv1.MachineConfig) bool {
	names := make(map[string]bool, len(listed))
	for _, reference := range listed {
		names[reference.Name] = true
	}
	return len(sources) > 0 && len(names) == len(sources) &&
		!slices.ContainsFunc(sources, func(source *mcfgv1.MachineConfig) bool { return !names[source.Name] })
}

func renderError(pool *mcfgv1.MachineConfigPool) string {
	if why := mco.RenderError(pool); why != "" {
		return "the MCO cannot render pool " + pool.Name + ": " + firstLine(why)
	}
	return ""
}

// firstLine keeps the start of the MCO's message. Further on, it may quote a file.
func firstLine(message string) string {
	line, _, _ := strings.Cut(message, "\n")
	return fmt.Sprintf("%.200s", line)
}

// awaitRender waits for the MCO. An error while the candidate is being rendered is the commit's, and any other is not.
func (p *planner) awaitRender(pool string, state rendering) flow {
	stage := p.active()
	switch {
	case state.failure == "":
	case stage == nil || stage.Step != v1alpha1.StepRender:
		return p.inconclusive("%s", state.failure)
	case p.passed(stage.Since.Add(renderPatience)):
		return p.fail("%s", state.failure)
	}
	return p.progress("waiting for the MCO to render pool %s", pool)
}
