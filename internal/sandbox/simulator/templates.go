package simulator

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	configv1 "github.com/openshift/api/config/v1"
	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	"github.com/vincent-petithory/dataurl"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/internal/sandbox/actor"
	"nodeperch.dev/perch/render/mco"
)

// templates writes the platform's MachineConfigs. It runs when the controller restarts or the
// cluster's settings change, but not for a new pool, which so gets its 97 and 98 configs late.
type templates struct{ *Cluster }

// RestartController restarts the MCO's controller, as happens whenever its node is drained.
func (c *Cluster) RestartController() {
	c.wake(Templates, "")
	c.wakeRegistries()
	for _, host := range c.hosts {
		host.drainBegun = false
	}
	// A controller that starts looks at every pool, also one whose sources stay as they are.
	for _, pool := range c.pools.all {
		c.schedule.Wake(actor.Task{Actor: Renderer, Key: pool.Name}, c.clock.Now().Add(c.options.Delays.Render))
	}
}

func (t templates) Notice(change actor.Change, wake actor.Wake) {
	switch change.After.(type) {
	case *configv1.Node, *configv1.FeatureGate:
		if change.Before != nil && change.Before.GetGeneration() != change.After.GetGeneration() {
			wake("", t.options.Delays.React)
		}
	}
}

func (t templates) Step(ctx context.Context, c client.Client, _ string, now time.Time) (time.Time, error) {
	controller, err := get[mcfgv1.ControllerConfig](ctx, c, controllerConfigName, shared)
	if err != nil {
		return noRequeue(client.IgnoreNotFound(err))
	}
	configs := slices.Concat(t.roleConfigs(machineconfig.Master, controller), t.roleConfigs(machineconfig.Worker, controller))
	for _, pool := range t.pools.all {
		stock, err := stockKubelet(ctx, c, pool.Name)
		if err != nil {
			return noRequeue(err)
		}
		for _, prefix := range []string{"97-", "98-"} {
			configs = append(configs, t.generated(prefix+pool.Name+"-generated-kubelet", pool.Name, files{kubeletConf: stock.String()}))
		}
	}
	for _, config := range configs {
		if err := applyConfig(ctx, c, config); err != nil {
			return noRequeue(err)
		}
	}
	nameSuffix := kubeletKind{}.nameSuffix()
	return noRequeue(errors.Join(
		t.deleteStrayConfigs(ctx, c, "97", nameSuffix), t.deleteStrayConfigs(ctx, c, "98", nameSuffix),
		t.resync(ctx, c, KubeletConfigs, kubeletKind{}, now), t.resync(ctx, c, RuntimeConfigs, runtimeKind{}, now)))
}

func (t templates) resync(ctx context.Context, c client.Client, generator string, kind requestKind, now time.Time) error {
	all, err := kind.list(ctx, c)
	for _, request := range all {
		t.schedule.Wake(actor.Task{Actor: generator, Key: request.object().GetName()}, now)
	}
	return err
}

func (t templates) roleConfigs(role string, controller *mcfgv1.ControllerConfig) []*mcfgv1.MachineConfig {
	baseFiles := files{
		"/etc/crio/crio.conf.d/00-default": "[crio.runtime]\nlog_level = \"info\"\n",
		mco.RegistriesConf:                 "unqualified-search-registries = ['registry.access.redhat.com', 'docker.io']\n",
		sizingEnv:                          sizing(role == machineconfig.Worker, nil),
	}
	if t.options.Registries != "" {
		delete(baseFiles, mco.RegistriesConf)
	}
	base := t.generated("00-"+role, role, baseFiles)
	base.Spec.OSImageURL = controller.Spec.BaseOSContainerImage
	base.Spec.BaseOSExtensionsContainerImage = controller.Spec.BaseOSExtensionsContainerImage
	return []*mcfgv1.MachineConfig{
		base,
		t.generated("01-"+role+"-kubelet", role, files{kubeletConf: templateKubelet(role).String()}),
	}
}

// sshConfig is the installer's, so no controller's version is on it.
func sshConfig(role string) *mcfgv1.MachineConfig {
	return machineConfig("99-"+role+"-ssh", role,
		`{"ignition":{"version":"3.2.0"},"passwd":{"users":[{"name":"core","sshAuthorizedKeys":["ssh-ed25519 AAAA sandbox"]}]}}`)
}

// files maps paths to contents.
type files map[string]string

// generated returns a config of the controller's own making.
func (c *Cluster) generated(name, role string, files files) *mcfgv1.MachineConfig {
	var entries []string
	for _, path := range slices.Sorted(maps.Keys(files)) {
		// The keys are sorted, as the API server returns them.
		entries = append(entries, fmt.Sprintf(`{"contents":{"source":"data:,%s"},"mode":420,"overwrite":true,"path":%q}`,
			dataurl.EscapeString(files[path]), path))
	}
	config := machineConfig(name, role, `{"ignition":{"version":"`+c.Release().Ignition().String()+`"},"storage":{"files":[`+strings.Join(entries, ",")+`]}}`)
	config.Annotations = map[string]string{machineconfig.GeneratedByAnnotation: c.version}
	return config
}

func machineConfig(name, role, ignition string) *mcfgv1.MachineConfig {
	config := &mcfgv1.MachineConfig{ObjectMeta: named(name)}
	config.Labels, config.Spec.Config.Raw = map[string]string{machineconfig.RoleLabel: role}, []byte(ignition)
	return config
}

// applyConfig creates a config, or takes over the one of its name.
func applyConfig(ctx context.Context, c client.Client, config *mcfgv1.MachineConfig) error {
	existing, err := get[mcfgv1.MachineConfig](ctx, c, config.Name, shared)
	if apierrors.IsNotFound(err) {
		return c.Create(ctx, config)
	} else if err != nil {
		return err
	}
	return edit(ctx, c, existing, func(existing *mcfgv1.MachineConfig) {
		existing.Annotations, existing.OwnerReferences, existing.Spec = config.Annotations, config.OwnerReferences, config.Spec
	})
}
