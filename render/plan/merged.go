package plan

import (
	"fmt"
	"maps"
	"slices"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nodeperch.dev/perch/render"
	"nodeperch.dev/perch/render/mco"
)

// Check refuses a resolved set that the cluster would not render. Unlike Between, it does not check the transition from the
// current state.
func Check(c *mco.Cluster, s render.Set) (warnings render.Problems, err error) {
	wanted := s.Index()
	p := newBuilder(c, c.Live.Filter(func(live render.Object) bool { return wanted[render.KeyOf(live)] != nil }), s)
	p.pastUnknown = len(c.Live.MachineConfigs) == 0
	p.problems = append(p.problems, p.after.problems...)
	p.checkObjects()
	p.checkContents()
	for _, pool := range p.after.Pools {
		p.problems = append(p.problems, p.after.check(pool)...)
		p.checkInheritedCompression(p.after.render(pool.Name))
		p.noteUnwritable(p.after.render(pool.Name))
		p.warnOfLostKubeletSettings(pool.Name)
	}
	p.noteUnmatched()
	return render.FirstOfEach(p.plan.Warnings, render.Problem.String), asError(p.problems)
}

// Merged returns the MachineConfig that the MCO would render for a pool, with a resolved set in force.
// The notes name the generated configs that the cluster does not have yet, which are only predicted.
func Merged(c *mco.Cluster, s render.Set, pool string) (merged *mcfgv1.MachineConfig, notes []string, err error) {
	view, live := newClusterView(c, new(mco.Merger), s.Index(), s), c.Live.Index()
	if render.Named(view.Pools, pool) == nil {
		return nil, nil, fmt.Errorf("there is no pool %q; see oc get machineconfigpools", pool)
	}
	outdated := view.generated()
	maps.DeleteFunc(outdated, func(_ string, generator render.Object) bool {
		return live[render.KeyOf(generator)] != nil && sameObject(live[render.KeyOf(generator)], generator)
	})
	view.predictGenerated(outdated)
	if slices.ContainsFunc(s.MirrorSets(), func(set render.Object) bool {
		return live[render.KeyOf(set)] == nil || !render.SameSpec(live[render.KeyOf(set)], set)
	}) {
		if err := asError(view.predictRegistries()); err != nil {
			return nil, nil, err
		}
	}
	r := view.render(pool)
	if err := asError(r.problems); err != nil {
		return nil, nil, err
	}
	for _, source := range r.sources {
		if mco.IsPredicted(source) {
			notes = append(notes, fmt.Sprintf("the files of %s are predicted: the MCO lays its settings over the platform's own", mco.Origin(source)))
		}
	}
	spec, err := r.Encode()
	return &mcfgv1.MachineConfig{
		TypeMeta:   metav1.TypeMeta{APIVersion: mcfgv1.GroupVersion.String(), Kind: "MachineConfig"},
		ObjectMeta: metav1.ObjectMeta{Name: "rendered-" + pool},
		Spec:       spec,
	}, notes, err
}
