package simulator

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/internal/sandbox/actor"
	"nodeperch.dev/perch/render"
	"nodeperch.dev/perch/render/mco"
	"nodeperch.dev/perch/render/release"
)

// builder is the MCO's build controller, which keeps a MachineOSBuild for each layered pool's config. It ignores a pause.
// Its keys are the names of pools.
type builder struct {
	*Cluster
	// ends holds when each build ends whose outcome the pool has yet to get.
	ends map[string]time.Time
}

func (b builder) Notice(change actor.Change, wake actor.Wake) {
	switch object := change.Object().(type) {
	case *mcfgv1.MachineOSConfig:
		wake(object.Spec.MachineConfigPool.Name, b.options.Delays.React)
	case *mcfgv1.MachineConfigPool, *mcfgv1.MachineOSBuild:
		for pool := range b.pools.osConfigs {
			wake(pool, b.options.Delays.React)
		}
	}
}

func (b builder) Step(ctx context.Context, c client.Client, name string, now time.Time) (time.Time, error) {
	pool, osConfig := b.pools.byName[name], b.pools.osConfigs[name].DeepCopy()
	if pool == nil || osConfig == nil || pool.Spec.Configuration.Name == "" {
		return noRequeue(nil)
	}
	var list mcfgv1.MachineOSBuildList
	if err := c.List(ctx, &list); err != nil {
		return noRequeue(err)
	}
	builds := slices.DeleteFunc(pointers(list.Items), func(build *mcfgv1.MachineOSBuild) bool { return build.Spec.MachineOSConfig.Name != osConfig.Name })
	// Each write wakes the builder again, so a step need not see its own.
	if changed, err := b.followPool(ctx, c, pool, osConfig, builds, now); changed || err != nil {
		return noRequeue(err)
	}
	for _, build := range builds {
		if _, unsettled := b.ends[build.Name]; unsettled && !hasProgress(build, mcfgv1.MachineOSBuildFailed) {
			return b.followBuild(ctx, c, osConfig, build, now)
		}
	}
	return noRequeue(nil)
}

// followPool makes the build for the pool's config the current one, and reports whether it had to.
func (b builder) followPool(ctx context.Context, c client.Client, pool *mcfgv1.MachineConfigPool, osConfig *mcfgv1.MachineOSConfig, builds []*mcfgv1.MachineOSBuild, now time.Time) (bool, error) {
	due := buildName(osConfig, pool.Spec.Configuration.Name)
	build, current := render.Named(builds, due), render.Named(builds, osConfig.Annotations[machineconfig.CurrentBuildAnnotation])
	if build != nil && build == current {
		return false, nil
	}
	onlyPoolChanged := current != nil && current.Name == buildName(osConfig, current.Spec.MachineConfig.Name)
	switch {
	case onlyPoolChanged && b.keepsImage(ctx, c, pool, osConfig):
		// The pool keeps its newest image even if the build exists with another one, and other builds go on.
		if build == nil {
			kept := newBuild(pool, osConfig)
			kept.Status.DigestedImagePushSpec = osConfig.Status.CurrentImagePullSpec
			setProgress(kept, mcfgv1.MachineOSBuildSucceeded, now)
			return true, createWithStatus(ctx, c, kept)
		}
		return true, nameBuild(ctx, c, osConfig, due)
	case onlyPoolChanged && b.ignores(pool), hasCondition(pool, mcfgv1.MachineConfigPoolNodeDegraded):
		return false, nil
	case build == nil:
		build = newBuild(pool, osConfig)
		build.Status.BuildStart, b.ends[due] = new(stamp(now)), now.Add(b.options.Delays.Build)
		setProgress(build, mcfgv1.MachineOSBuilding, now)
		return true, createWithStatus(ctx, c, build)
	case hasProgress(build, mcfgv1.MachineOSBuildSucceeded):
		b.ends[due] = now
	}
	if err := deleteUnfinished(ctx, c, builds, due); err != nil {
		return true, err
	}
	return true, nameBuild(ctx, c, osConfig, due)
}

// ignores reports whether the MCO overlooks that a pool has returned to the config in its status, as 4.21 does.
func (b builder) ignores(pool *mcfgv1.MachineConfigPool) bool {
	return b.Release() == release.Release{Major: 4, Minor: 21} && pool.Status.Configuration.Name == pool.Spec.Configuration.Name
}

func nameBuild(ctx context.Context, c client.Client, osConfig *mcfgv1.MachineOSConfig, name string) error {
	return edit(ctx, c, osConfig, func(osConfig *mcfgv1.MachineOSConfig) {
		metav1.SetMetaDataAnnotation(&osConfig.ObjectMeta, machineconfig.CurrentBuildAnnotation, name)
	})
}

func buildName(osConfig *mcfgv1.MachineOSConfig, config string) string {
	return fmt.Sprintf("%s-%.16x", osConfig.Name, sha256.Sum256(fmt.Append(nil, config, osConfig.Spec)))
}

func newBuild(pool *mcfgv1.MachineConfigPool, osConfig *mcfgv1.MachineOSConfig) *mcfgv1.MachineOSBuild {
	build := &mcfgv1.MachineOSBuild{ObjectMeta: named(buildName(osConfig, pool.Spec.Configuration.Name))}
	build.OwnerReferences = ownedBy(osConfig, mcfgv1.GroupVersion.WithKind("MachineOSConfig"))
	build.Spec.MachineConfig.Name, build.Spec.MachineOSConfig.Name = pool.Spec.Configuration.Name, osConfig.Name
	build.Spec.RenderedImagePushSpec = mcfgv1.ImageTagFormat(imageRepository + ":" + build.Name)
	return build
}

// keepsImage compares the pool's config with the one in its status, and not with the one that the newest image was built for.
func (b builder) keepsImage(ctx context.Context, c client.Client, pool *mcfgv1.MachineConfigPool, osConfig *mcfgv1.MachineOSConfig) bool {
	before, errBefore := get[mcfgv1.MachineConfig](ctx, c, pool.Status.Configuration.Name, shared)
	after, errAfter := get[mcfgv1.MachineConfig](ctx, c, pool.Spec.Configuration.Name, shared)
	return cmp.Or(errBefore, errAfter) == nil && osConfig.Status.CurrentImagePullSpec != "" &&
		before.Name != after.Name && !mco.BuildsImage(b.Release(), before.Spec, after.Spec)
}

// followBuild ends a build whose time is up. One that has succeeded becomes the current one, whichever config the pool has by then.
func (b builder) followBuild(ctx context.Context, c client.Client, osConfig *mcfgv1.MachineOSConfig, build *mcfgv1.MachineOSBuild, now time.Time) (time.Time, error) {
	switch {
	case hasProgress(build, mcfgv1.MachineOSBuildSucceeded):
		if err := nameBuild(ctx, c, osConfig, build.Name); err != nil {
			return noRequeue(err)
		}
		err := editStatus(ctx, c, osConfig, func(osConfig *mcfgv1.MachineOSConfig) {
			osConfig.Status.CurrentImagePullSpec = build.Status.DigestedImagePushSpec
		})
		if err == nil {
			delete(b.ends, build.Name)
		}
		return noRequeue(err)
	case now.Before(b.ends[build.Name]):
		return b.ends[build.Name], nil
	}
	config, err := get[mcfgv1.MachineConfig](ctx, c, build.Spec.MachineConfig.Name, shared)
	if err != nil {
		return noRequeue(err)
	}
	// No two builds give the same image, even from the same inputs.
	image := fmt.Sprintf("%s@sha256:%x", imageRepository, sha256.Sum256([]byte(build.UID)))
	b.containerfiles[image] = fmt.Sprint(osConfig.Spec.Containerfile)
	if b.hasBuildFault(withImage(config, image), BuildHangs) {
		return noRequeue(nil)
	}
	return noRequeue(editStatus(ctx, c, build, func(build *mcfgv1.MachineOSBuild) {
		if b.hasBuildFault(withImage(config, image), BuildFails) {
			setProgress(build, mcfgv1.MachineOSBuildFailed, now)
			return
		}
		build.Status.DigestedImagePushSpec = mcfgv1.ImageDigestFormat(image)
		setProgress(build, mcfgv1.MachineOSBuildSucceeded, now)
	}))
}

// deleteUnfinished deletes the builds that are running or have failed, but for the one that is due.
func deleteUnfinished(ctx context.Context, c client.Client, builds []*mcfgv1.MachineOSBuild, due string) error {
	for _, build := range builds {
		if build.Name == due || hasProgress(build, mcfgv1.MachineOSBuildSucceeded) {
			continue
		}
		if err := c.Delete(ctx, build); client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	return nil
}

func hasProgress(build *mcfgv1.MachineOSBuild, progress mcfgv1.BuildProgress) bool {
	return meta.IsStatusConditionTrue(build.Status.Conditions, string(progress))
}

func setProgress(build *mcfgv1.MachineOSBuild, progress mcfgv1.BuildProgress, now time.Time) {
	build.Status.Conditions = []metav1.Condition{{Type: string(progress), Status: metav1.ConditionTrue, Reason: string(progress), LastTransitionTime: stamp(now)}}
}
