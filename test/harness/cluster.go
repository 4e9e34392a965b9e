package harness

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/cluster"
	"nodeperch.dev/perch/render"
	"nodeperch.dev/perch/render/mco"
)

// Apply creates an object from YAML, as someone other than Perch.
func (c *Cluster) Apply(manifest string) {
	c.T.Helper()
	object := &unstructured.Unstructured{}
	c.Must(yaml.Unmarshal([]byte(manifest), object))
	c.Must(c.Client.Create(c.T.Context(), object))
}

// PatchObject applies a merge patch, written as YAML.
func (c *Cluster) PatchObject(object client.Object, patch string) {
	c.T.Helper()
	data, err := yaml.YAMLToJSON([]byte(patch))
	c.Must(err)
	c.Must(c.Client.Patch(c.T.Context(), object, client.RawPatch(types.MergePatchType, data)))
}

// State reads the node objects and the nodes.
func (c *Cluster) State() *mco.Cluster {
	c.T.Helper()
	state, err := cluster.Read(c.T.Context(), c.Client)
	c.Must(err)
	return state
}

// Pool reads a pool.
func (c *Cluster) Pool(name string) *mcfgv1.MachineConfigPool {
	return read[mcfgv1.MachineConfigPool](c, name)
}

// Node reads a node.
func (c *Cluster) Node(name string) *corev1.Node { return read[corev1.Node](c, name) }

// MachineConfig reads a config. It is nil if there is none.
func (c *Cluster) MachineConfig(name string) *mcfgv1.MachineConfig {
	return read[mcfgv1.MachineConfig](c, name)
}

func read[T any, P interface {
	*T
	client.Object
}](c *Cluster, name string) P {
	c.T.Helper()
	object := P(new(T))
	if err := c.Client.Get(c.T.Context(), client.ObjectKey{Name: name}, object); err != nil {
		c.Must(client.IgnoreNotFound(err))
		return nil
	}
	return object
}

// File returns what a node has on its disk, or "" if there is no such file.
func (c *Cluster) File(node, path string) string {
	c.T.Helper()
	data, err := os.ReadFile(filepath.Join(c.Root(node), path))
	if !errors.Is(err, fs.ErrNotExist) {
		c.Must(err)
	}
	return string(data)
}

// ExpectReboots checks how often nodes have rebooted. Those that are left out must not have.
func (c *Cluster) ExpectReboots(want map[string]int) {
	c.T.Helper()
	got := c.Reboots()
	maps.DeleteFunc(got, func(_ string, count int) bool { return count == 0 })
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		c.T.Errorf("reboots (-want +got):\n%s", diff)
	}
}

// Each returns a count for each node whose name starts with one of the pools'.
func (c *Cluster) Each(count int, pools ...string) map[string]int {
	counts := map[string]int{}
	for node := range c.Reboots() {
		for _, pool := range pools {
			if strings.HasPrefix(node, pool+"-") {
				counts[node] = count
			}
		}
	}
	return counts
}

// AwaitPoolsUpdated waits until the MCO has rendered each pool's sources, and every node is done with its pool's config.
func (c *Cluster) AwaitPoolsUpdated() {
	c.T.Helper()
	c.Eventually("the MCO is done", func() bool {
		state := c.State()
		targets := map[string]machineconfig.Target{}
		for _, pool := range state.Live.Pools {
			rendered := c.MachineConfig(max(pool.Spec.Configuration.Name, "none"))
			sources := mco.Sources(pool, state.Live.MachineConfigs)
			if rendered == nil || len(sources) != len(pool.Spec.Configuration.Source) {
				return false
			}
			if fresh, _ := new(mco.Merger).IsRenderOf(rendered, sources); !fresh {
				return false
			}
			target := machineconfig.Target{Config: rendered.Name}
			if state.IsLayered(pool.Name) {
				target.Image = c.Image(pool.Name)
			}
			targets[pool.Name] = target
		}
		membership := mco.NewMembership(state.Live.Pools)
		for _, node := range state.Nodes {
			if machineconfig.Current(node) != targets[membership.Pool(node)] || node.Annotations[machineconfig.State] != machineconfig.Done {
				return false
			}
		}
		return true
	})
}

// ExpectTidy checks that Perch has left no hold and no playground, and that the MCO has nothing to do.
func (c *Cluster) ExpectTidy() {
	c.T.Helper()
	before := c.Reboots()
	c.AwaitPoolsUpdated()
	if diff := cmp.Diff(before, c.Reboots()); diff != "" {
		c.T.Errorf("the MCO went on to reboot nodes:\n%s", diff)
	}
	state := c.State()
	for object := range state.Live.All() {
		_, held := object.GetAnnotations()[v1alpha1.HoldAnnotation]
		if pool, ok := object.(*mcfgv1.MachineConfigPool); ok && pool.Spec.Paused {
			held = true
		}
		if held || object.GetAnnotations()[v1alpha1.RenderPendingAnnotation] != "" || strings.Contains(object.GetName(), "perch-") {
			c.T.Errorf("%s is left over, or still held", render.KeyOf(object))
		}
	}
	c.Eventually("no node has Perch's taint", func() bool {
		return !slices.ContainsFunc(c.State().Nodes, func(node *corev1.Node) bool {
			return slices.ContainsFunc(node.Spec.Taints, func(taint corev1.Taint) bool { return taint.Key == v1alpha1.UpdatePendingTaint })
		})
	})
	for _, node := range state.Nodes {
		for label := range node.Labels {
			if strings.HasPrefix(label, machineconfig.NodeRolePrefix+"perch-") {
				c.T.Errorf("node %s still has label %s", node.Name, label)
			}
		}
	}
}
