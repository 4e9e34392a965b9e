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
	"nodeperch.dev/perch/render/mco"
	"nodeperch.dev/perch/render/release"
)

// builder is the MCO's build controller, which keeps a MachineOSBuild for each layered pool's config. It ignores a pause.
// Its keys are the names of pools.
type builder struct {
	*Cluster
	// ends holds when each build that is running ends.
	ends map[string]time.Time
	// missed holds, for a pool, the build that was due while the pool was Degraded.
	missed map[string]string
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
	due := buildName(osConfig, pool.Spec.Configuration.Name)
	build, err := get[mcfgv1.MachineOSBuild](ctx, c, due)
	if client.IgnoreNotFound(err) != nil {
		return noRequeue(err)
	}
	named := osConfig.Annotations[machineconfig.CurrentBuildAnnotation]
	if err == nil && named == due {
		return b.follow(ctx, c, osConfig, build, now)
	}
	// Up to 4.21, the controller gives up on a change that it could not build at the time.
	if hasCondition(pool, mcfgv1.MachineConfigPoolNodeDegraded) || named != "" && b.missed[name] == due && b.Release().Before(release.Release{Major: 4, Minor: 22}) {
		b.missed[name] = due
		return noRequeue(nil)
	}
	delete(b.missed, name)
	if err != nil {
		err = b.create(ctx, c, pool, osConfig, now)
	}
	if err := cmp.Or(err, deleteUnfinished(ctx, c, osConfig, due)); err != nil {
		return noRequeue(err)
	}
	return noRequeue(edit(ctx, c, osConfig, func(osConfig *mcfgv1.MachineOSConfig) {
		metav1.SetMetaDataAnnotation(&osConfig.ObjectMeta, machineconfig.CurrentBuildAnnotation, due)
	}))
}

func buildName(osConfig *mcfgv1.MachineOSConfig, config string) string {
	return fmt.Sprintf("%s-%.16x", osConfig.Name, sha256.Sum256(fmt.Append(nil, config, osConfig.Spec)))
}

// create starts a build, or records one that has succeeded with the pool's newest image.
func (b builder) create(ctx context.Context, c client.Client, pool *mcfgv1.MachineConfigPool, osConfig *mcfgv1.MachineOSConfig, now time.Time) error {
	build := &mcfgv1.MachineOSBuild{ObjectMeta: named(buildName(osConfig, pool.Spec.Configuration.Name))}
	build.OwnerReferences = ownedBy(osConfig, mcfgv1.GroupVersion.WithKind("MachineOSConfig"))
	build.Spec.MachineConfig.Name, build.Spec.MachineOSConfig.Name = pool.Spec.Configuration.Name, osConfig.Name
	build.Spec.RenderedImagePushSpec = mcfgv1.ImageTagFormat(imageRepository + ":" + build.Name)
	if b.keepsImage(ctx, c, pool, osConfig) {
		build.Status.DigestedImagePushSpec = osConfig.Status.CurrentImagePullSpec
		setProgress(build, mcfgv1.MachineOSBuildSucceeded, now)
	} else {
		build.Status.BuildStart, b.ends[build.Name] = new(stamp(now)), now.Add(b.options.Delays.Build)
		setProgress(build, mcfgv1.MachineOSBuilding, now)
	}
	return createWithStatus(ctx, c, build)
}

// keepsImage compares the pool's config with the one in its status, and not with the one that the newest image was built for.
func (b builder) keepsImage(ctx context.Context, c client.Client, pool *mcfgv1.MachineConfigPool, osConfig *mcfgv1.MachineOSConfig) bool {
	last, errLast := get[mcfgv1.MachineOSBuild](ctx, c, osConfig.Annotations[machineconfig.CurrentBuildAnnotation], shared)
	before, errBefore := get[mcfgv1.MachineConfig](ctx, c, pool.Status.Configuration.Name, shared)
	after, errAfter := get[mcfgv1.MachineConfig](ctx, c, pool.Spec.Configuration.Name, shared)
	return cmp.Or(errLast, errBefore, errAfter) == nil && osConfig.Status.CurrentImagePullSpec != "" &&
		last.Name == buildName(osConfig, last.Spec.MachineConfig.Name) && !mco.BuildsImage(b.Release(), before.Spec, after.Spec)
}

// follow ends a build whose time is up, and gives the pool the image of one that has succeeded.
func (b builder) follow(ctx context.Context, c client.Client, osConfig *mcfgv1.MachineOSConfig, build *mcfgv1.MachineOSBuild, now time.Time) (time.Time, error) {
	switch {
	case hasProgress(build, mcfgv1.MachineOSBuildSucceeded):
		return noRequeue(editStatus(ctx, c, osConfig, func(osConfig *mcfgv1.MachineOSConfig) {
			osConfig.Status.CurrentImagePullSpec = build.Status.DigestedImagePushSpec
		}))
	case hasProgress(build, mcfgv1.MachineOSBuildFailed):
		return noRequeue(nil)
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
func deleteUnfinished(ctx context.Context, c client.Client, osConfig *mcfgv1.MachineOSConfig, due string) error {
	var list mcfgv1.MachineOSBuildList
	if err := c.List(ctx, &list); err != nil {
		return err
	}
	for _, build := range slices.DeleteFunc(pointers(list.Items), func(build *mcfgv1.MachineOSBuild) bool {
		return build.Spec.MachineOSConfig.Name != osConfig.Name || build.Name == due || hasProgress(build, mcfgv1.MachineOSBuildSucceeded)
	}) {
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
