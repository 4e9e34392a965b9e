package simulator

import (
	"context"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nodeperch.dev/perch/api/machineconfig"
)

const (
	imageRepository = "registry.example.com/os"
	// imageAnnotation is on a daemon's own copy of a config, and has the layered image that goes with it.
	imageAnnotation = "sandbox.nodeperch.dev/image"
)

// Layer gives a pool a MachineOSConfig with a Containerfile, or changes the Containerfile of the one that it has.
// The MCO then builds an image, and moves the pool's nodes to it unless the pool is paused.
func (c *Cluster) Layer(ctx context.Context, pool, containerfile string) error {
	spec := mcfgv1.MachineOSConfigSpec{
		MachineConfigPool:       mcfgv1.MachineConfigPoolReference{Name: pool},
		ImageBuilder:            mcfgv1.MachineOSImageBuilder{ImageBuilderType: mcfgv1.JobBuilder},
		RenderedImagePushSecret: mcfgv1.ImageSecretObjectReference{Name: "push"},
		RenderedImagePushSpec:   imageRepository + ":latest",
		Containerfile:           []mcfgv1.MachineOSContainerfile{{ContainerfileArch: mcfgv1.NoArch, Content: containerfile}},
	}
	osConfig, err := get[mcfgv1.MachineOSConfig](ctx, c.client, pool)
	if apierrors.IsNotFound(err) {
		return c.client.Create(ctx, &mcfgv1.MachineOSConfig{ObjectMeta: named(pool), Spec: spec})
	} else if err != nil {
		return err
	}
	patch := client.MergeFrom(osConfig.DeepCopy())
	osConfig.Spec = spec
	return c.client.Patch(ctx, osConfig, patch)
}

// targetOf returns what the node controller gives a pool's nodes. It is not ready while a layered pool lacks the image for its config.
func (c *Cluster) targetOf(ctx context.Context, api client.Client, pool *mcfgv1.MachineConfigPool) (target machineconfig.Target, ready bool) {
	target.Config = pool.Spec.Configuration.Name
	osConfig := c.pools.osConfigs[pool.Name]
	if osConfig == nil {
		return target, true
	}
	target.Image = string(osConfig.Status.CurrentImagePullSpec)
	build, err := get[mcfgv1.MachineOSBuild](ctx, api, buildName(osConfig, target.Config), shared)
	return target, err == nil && hasProgress(build, mcfgv1.MachineOSBuildSucceeded) && string(build.Status.DigestedImagePushSpec) == target.Image
}

// withImage returns a config as a daemon sees it beside a layered image, which takes the place of the config's own OS.
func withImage(config *mcfgv1.MachineConfig, image string) *mcfgv1.MachineConfig {
	if image == "" {
		return config
	}
	layered := *config
	layered.Spec.OSImageURL, layered.Annotations = image, map[string]string{imageAnnotation: image}
	return &layered
}

// targetIn undoes withImage.
func targetIn(config *mcfgv1.MachineConfig) machineconfig.Target {
	return machineconfig.Target{Config: config.Name, Image: config.Annotations[imageAnnotation]}
}
