package pools

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/apply/decide/state"
	"nodeperch.dev/perch/render"
	"nodeperch.dev/perch/render/mco"
)

const (
	// RenderPatience is how long an error in rendering must last to be real. The MCO can fail on a batch of writes that it caught half-applied.
	RenderPatience = time.Minute
	// The MCO regenerates a config at once and renders it 5 s later. A render that has not changed after this long will not.
	regenerationTime = 30 * time.Second
)

// Rendering is how far the MCO has got with a pool's sources.
type Rendering struct {
	// Target is the pool's, once that reflects exactly the sources that the pool has now.
	Target machineconfig.Target
	// Failure is the MCO's error, if it has one.
	Failure string
	// Building is set if the config is rendered, and a layered pool lacks the image for it. A Failure is then that of the build.
	Building bool

	// nudge has the write, if any, without which the MCO would not go on.
	nudge []state.Write
}

// Done reports whether there is a Target.
func (r Rendering) Done() bool { return r.Target.Config != "" }

// Rendering compares content, because a pool's status describes the old config for seconds after a change.
func (m *Manager) Rendering(pool *mcfgv1.MachineConfigPool) Rendering {
	for _, generator := range m.Cluster.Live.Generators() {
		if !mco.Touches(generator, pool, m.Cluster.Live.Pools) {
			continue
		}
		if done, failure := Generation(generator); !done || m.lacksOutput(generator, pool) {
			return Rendering{Failure: failure}
		}
	}
	if done, failure := m.mirrorsGenerated(pool); !done {
		return Rendering{Failure: failure}
	}
	config := pool.Spec.Configuration
	sources := mco.Sources(pool, m.Cluster.Live.MachineConfigs)
	if m.isOutdated(config.Name) || slices.ContainsFunc(sources, m.outlivesGenerator) || !sameNames(config.Source, sources) {
		return Rendering{Failure: renderError(pool)}
	}
	switch fresh, err := m.Lookup.IsRenderOf(config.Name, sources); {
	case err != nil:
		return Rendering{Failure: cmp.Or(renderError(pool), "Perch cannot merge the sources of pool "+pool.Name+": "+firstLine(err.Error()))}
	case !fresh:
		return Rendering{Failure: renderError(pool)}
	}
	return m.withImage(pool)
}

// WaitForRender waits for a rendering that is not done. An error while a stage's candidate is being rendered is the commit's fault, and any other is not.
func (m *Manager) WaitForRender(pool string, rendering Rendering) state.Result {
	waiting := state.Progressing("waiting for the MCO to render pool %s", pool)
	if rendering.Building {
		waiting = m.describeBuild(pool)
	}
	stage := m.renderingStage()
	switch {
	case rendering.Failure == "" && rendering.Building:
		return m.waitForBuild(pool)
	case rendering.Failure == "":
		return waiting
	case stage == nil:
		return state.Inconclusive("%s", rendering.Failure)
	}
	if deadline := stage.Since.Add(RenderPatience); m.Now.Before(deadline) {
		return waiting.WakeAt(deadline)
	}
	return state.Failed("%s", rendering.Failure)
}

// renderingStage returns the stage that waits for its candidate, or nil.
func (m *Manager) renderingStage() *v1alpha1.StageStatus {
	if stage := m.ActiveStage(); stage != nil && stage.Step == v1alpha1.StepRender {
		return stage
	}
	return nil
}

// MarkOutdated notes the present renders of pools whose generators are about to change. The MCO can report
// a generator done before it has rewritten the generated config, and until then those renders look current.
func (m *Manager) MarkOutdated(pools []*mcfgv1.MachineConfigPool) {
	outdated := &v1alpha1.Outdated{Until: metav1.NewTime(m.Timestamp().Add(regenerationTime))}
	for _, pool := range pools {
		outdated.Configs = append(outdated.Configs, pool.Spec.Configuration.Name)
	}
	m.Status.Outdated = outdated
}

// ExpireOutdated drops the note of MarkOutdated once its time has passed. Until then it returns that time.
func (m *Manager) ExpireOutdated() (deadline time.Time) {
	if outdated := m.Status.Outdated; outdated != nil && m.Now.Before(outdated.Until.Time) {
		return outdated.Until.Time
	}
	m.Status.Outdated = nil
	return time.Time{}
}

func (m *Manager) isOutdated(config string) bool {
	outdated := m.Status.Outdated
	return outdated != nil && slices.Contains(outdated.Configs, config) && m.Now.Before(outdated.Until.Time)
}

func (m *Manager) lacksOutput(generator render.Object, pool *mcfgv1.MachineConfigPool) bool {
	return m.Owns(generator) && slices.ContainsFunc(m.ClusterPools, func(parent *mcfgv1.MachineConfigPool) bool {
		expected := parent == pool || slices.Contains(generator.GetFinalizers(), mco.GeneratedName(generator, parent.Name))
		return expected && Selects(generator, parent) && m.OutputOf(generator, parent.Name) == nil
	})
}

func (m *Manager) outlivesGenerator(config *mcfgv1.MachineConfig) bool {
	key, generated := mco.GeneratorOf(config)
	return generated && m.Live[key] == nil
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

// firstLine keeps only the start of the MCO's message, because the rest may quote a file that holds a secret.
func firstLine(message string) string {
	line, _, _ := strings.Cut(message, "\n")
	return fmt.Sprintf("%.200s", line)
}
