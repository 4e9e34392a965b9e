package profile

import (
	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

// ContainerRuntime is CRI-O's settings.
type ContainerRuntime struct {
	// LogLevel is how much CRI-O itself logs.
	// +kubebuilder:validation:Enum=fatal;panic;error;warn;info;debug;trace
	LogLevel string `json:"logLevel,omitempty"`
	// LogSizeMax is the most that a container's log file holds, such as 50Mi. -1 lifts the limit.
	LogSizeMax *resource.Quantity `json:"logSizeMax,omitempty"`
	// OverlaySize is the most that a container may write to its own file system, such as 10Gi.
	OverlaySize *resource.Quantity `json:"overlaySize,omitempty"`
	// PidsLimit is the most processes that a container may have.
	PidsLimit *int64 `json:"pidsLimit,omitempty"`
	// DefaultRuntime runs the containers of pods that name no RuntimeClass.
	// +kubebuilder:validation:Enum=crun;runc
	DefaultRuntime string `json:"defaultRuntime,omitempty"`
}

// addRuntimeConfigs leaves the values to the checks that every ContainerRuntimeConfig gets.
func (c *compiler) addRuntimeConfigs() {
	settings := c.ContainerRuntime
	if settings == nil || *settings == (ContainerRuntime{}) {
		return
	}
	c.trace("spec.containerRuntimeConfig", origin{field: "spec.containerRuntime", verbatim: true})
	for _, t := range c.targets {
		c.output.Set.RuntimeConfigs = append(c.output.Set.RuntimeConfigs, &mcfgv1.ContainerRuntimeConfig{
			TypeMeta: typeMeta("ContainerRuntimeConfig"), ObjectMeta: c.objectMeta(t),
			Spec: mcfgv1.ContainerRuntimeConfigSpec{
				MachineConfigPoolSelector: t.poolSelector(),
				ContainerRuntimeConfig: &mcfgv1.ContainerRuntimeConfiguration{
					LogLevel: settings.LogLevel, LogSizeMax: settings.LogSizeMax, OverlaySize: settings.OverlaySize, PidsLimit: settings.PidsLimit,
					DefaultRuntime: mcfgv1.ContainerRuntimeDefaultRuntime(settings.DefaultRuntime),
				},
			},
		})
	}
}
