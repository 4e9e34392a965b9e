// Package simulator simulates what an OpenShift cluster has beside its API server: the
// Machine Config Operator's controllers and daemons, the nodes, the garbage
// collector and the Machine API. It keeps the real ones' awkward habits on
// purpose, because a forgiving simulator would hide Perch's faults.
package simulator

import (
	"cmp"
	"context"
	"time"

	configv1 "github.com/openshift/api/config/v1"
	machinev1beta1 "github.com/openshift/api/machine/v1beta1"
	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	operatorv1 "github.com/openshift/api/operator/v1"
	operatorv1alpha1 "github.com/openshift/api/operator/v1alpha1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nodeperch.dev/perch/internal/sandbox/actor"
	"nodeperch.dev/perch/render/release"
)

// Options set up a Cluster.
type Options struct {
	Topology Topology
	// Release is the one that the cluster starts on. It defaults to the newest.
	Release release.Release
	// Delays default to RealDelays.
	Delays Delays
	// Dir holds a root folder for each node. If it is empty, nothing is written to disk.
	Dir string
	// NewMachine may give a node that joins a machine with a real kubelet, which has not booted yet. The simulation
	// creates the Node, and leaves its status and its pods to that kubelet. A nil Machine gives the node a simulated one.
	NewMachine func(ctx context.Context, node NewNode) (Machine, error)
	// Registries, if set, is the registries.conf that is generated while there is no mirror set, and the templates then have none.
	// It lets a cluster render the same hashes as a captured one.
	Registries string
	// Memo may be shared by many clusters, to spare them each other's merges.
	Memo *Memo
}

// Cluster is the simulation. Like its schedule, it is not for concurrent use.
type Cluster struct {
	options  Options
	client   client.Client
	clock    clock.PassiveClock
	schedule *actor.Schedule

	pools  *poolIndex
	hosts  map[string]*host
	faults []Fault
	// containerfiles holds what each layered image was built from.
	containerfiles map[string]string
	// version is the release that the MCO's controllers are of.
	version         string
	release         release.Release
	machinesStalled bool
	// stalledRegistries names the pool whose registries config is not generated for now.
	stalledRegistries string
	installed         bool
}

// The names that the actors have in a schedule.
const (
	NodeController = "node-controller"
	Renderer       = "renderer"
	Builder        = "builder"
	Templates      = "templates"
	KubeletConfigs = "kubelet-configs"
	RuntimeConfigs = "runtime-configs"
	Registries     = "registries"
	Drainer        = "drainer"
	Daemon         = "daemon"
	Operator       = "operator"
	Collector      = "collector"
	Reaper         = "reaper"
	MachineSets    = "machine-sets"
	Machines       = "machines"
)

// New adds the simulation's actors to a schedule. The caller passes each write on to the
// schedule, and then calls Install. The client and clock serve the Cluster's own methods.
func New(schedule *actor.Schedule, c client.Client, clock clock.PassiveClock, options Options) *Cluster {
	options.Delays = cmp.Or(options.Delays, RealDelays())
	options.Memo = cmp.Or(options.Memo, &Memo{})
	if options.Topology.Masters == 0 {
		options.Topology = Standard()
	}
	cluster := &Cluster{
		options: options, client: c, clock: clock, schedule: schedule,
		pools: &poolIndex{osConfigs: map[string]*mcfgv1.MachineOSConfig{}}, hosts: map[string]*host{}, containerfiles: map[string]string{},
	}
	cluster.setVersion(cmp.Or(options.Release, release.Newest()).String() + ".0")
	schedule.Add("pool-index", cluster.pools)
	// If both are due together, the node controller goes first, as the real one acts before the renderer has finished.
	schedule.Add(NodeController, nodeController{cluster})
	schedule.Add(Renderer, renderer{cluster})
	schedule.Add(Builder, builder{cluster, map[string]time.Time{}})
	schedule.Add(Templates, templates{cluster})
	schedule.Add(KubeletConfigs, newGenerator(cluster, kubeletKind{}))
	schedule.Add(RuntimeConfigs, newGenerator(cluster, runtimeKind{}))
	schedule.Add(Registries, registries{cluster})
	schedule.Add(Drainer, &drainer{Cluster: cluster, drains: map[string]drain{}})
	schedule.Add(Daemon, daemon{cluster})
	schedule.Add(Operator, operator{cluster})
	schedule.Add(Collector, newCollector(options.Delays.React))
	schedule.Add(Reaper, reaper{cluster})
	schedule.Add(MachineSets, machineSets{cluster})
	schedule.Add(Machines, &machines{Cluster: cluster, arrivals: map[types.UID]time.Time{}})
	return cluster
}

// Kinds returns what the actors read, or must be told of.
func Kinds() []client.ObjectList {
	return []client.ObjectList{
		&corev1.NodeList{}, &corev1.PodList{}, &corev1.SecretList{}, &batchv1.JobList{}, &policyv1.PodDisruptionBudgetList{},
		&mcfgv1.MachineConfigPoolList{}, &mcfgv1.MachineConfigList{}, &mcfgv1.KubeletConfigList{},
		&mcfgv1.ContainerRuntimeConfigList{}, &mcfgv1.ControllerConfigList{}, &operatorv1.MachineConfigurationList{},
		&configv1.ClusterVersionList{}, &configv1.ClusterOperatorList{}, &configv1.FeatureGateList{}, &configv1.NodeList{},
		&configv1.ImageList{}, &configv1.ImageDigestMirrorSetList{}, &configv1.ImageTagMirrorSetList{}, &operatorv1alpha1.ImageContentSourcePolicyList{},
		&mcfgv1.MachineOSConfigList{}, &mcfgv1.MachineOSBuildList{}, &machinev1beta1.MachineSetList{}, &machinev1beta1.MachineList{},
	}
}

// Release returns the one whose MCO runs now.
func (c *Cluster) Release() release.Release { return c.release }

func (c *Cluster) setVersion(version string) {
	c.version = version
	c.release, _ = release.Parse(version) // An upgrade to a version that does not parse gets the newest rules.
}

func (c *Cluster) wake(name, key string) {
	c.schedule.Wake(actor.Task{Actor: name, Key: key}, c.clock.Now())
}
