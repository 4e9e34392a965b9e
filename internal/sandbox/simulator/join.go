package simulator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nodeperch.dev/perch/api/machineconfig"
)

// WorkloadNamespace holds the pod that each node runs for a DaemonSet. Tests may add their own.
const WorkloadNamespace = "default"

const (
	agent      = "node-agent"
	agentImage = "registry.example.com/node-agent"
)

// NewNode describes a node that joins.
type NewNode struct {
	Name string
	// Pool is the one whose config it boots, worker by default. Whichever that is,
	// its kubelet registers as a worker or a master: a custom role goes into Labels.
	Pool                string
	Labels, Annotations map[string]string
	Taints              []corev1.Taint
}

// errUnbootable is the failure of a machine that would never become a node.
var errUnbootable = errors.New("it cannot boot")

// Join adds a node, on the config that the machine config server would serve it now.
func (c *Cluster) Join(ctx context.Context, node NewNode) error {
	return c.join(ctx, c.client, node, c.clock.Now())
}

// Leave removes a node.
func (c *Cluster) Leave(ctx context.Context, node string) error {
	return c.client.Delete(ctx, &corev1.Node{ObjectMeta: named(node)})
}

func (c *Cluster) join(ctx context.Context, api client.Client, spec NewNode, now time.Time) error {
	config, err := serve(ctx, api, cmp.Or(spec.Pool, machineconfig.Worker))
	if err != nil {
		return fmt.Errorf("node %s: %w: %w", spec.Name, errUnbootable, err)
	}
	node := c.newNode(spec, config.Name)
	if c.hasFault(node, config, NeverReturns) {
		return fmt.Errorf("node %s: %w on %s", spec.Name, errUnbootable, config.Name)
	}
	if _, err := get[corev1.Node](ctx, api, spec.Name, shared); err == nil {
		return apierrors.NewAlreadyExists(corev1.Resource("nodes"), spec.Name)
	}
	host, err := c.newHost(ctx, spec, config)
	if err != nil {
		return fmt.Errorf("node %s: %w: %w", spec.Name, errUnbootable, err)
	}
	if host.simulated != nil {
		host.nodeReport, host.podReport = nodeReport{ready: conditionStatus(!c.hasFault(node, config, NotReady))}, podReport{ready: true}
		host.nodeReport.writeTo(node, now)
	}
	if err := api.Create(ctx, node); err != nil {
		return err
	}
	if c.hosts[spec.Name] = host; host.simulated == nil {
		return host.machine.Boot(ctx)
	}
	pod := agentPod(spec.Name)
	if err := api.Create(ctx, pod); err != nil {
		return err
	}
	return editStatus(ctx, api, pod, func(pod *corev1.Pod) { host.podReport.writeTo(pod, now) })
}

// newHost writes a machine's first config. A simulated machine is then up at once.
func (c *Cluster) newHost(ctx context.Context, spec NewNode, config *mcfgv1.MachineConfig) (_ *host, err error) {
	host := &host{onDisk: config}
	if c.options.NewMachine != nil {
		if host.machine, err = c.options.NewMachine(ctx, spec); err != nil {
			return nil, err
		}
	}
	if host.machine != nil {
		return host, c.writerOf(host).install(ctx, config)
	}
	host.simulated = &simulatedMachine{disk: disk(c.Folder(spec.Name))}
	host.machine = host.simulated
	err = errors.Join(installImage(host.simulated.disk), c.writerOf(host).install(ctx, config), host.simulated.comeUp())
	// The daemon's first run writes nothing to the Node, unless the disk fails its validation.
	host.status, host.starting = host.machine.Status(ctx), c.writerOf(host).validate(ctx, config) != nil
	return host, err
}

// serve is the machine config server. Paused or not, a pool's target is served once one node has it.
func serve(ctx context.Context, c client.Client, poolName string) (*mcfgv1.MachineConfig, error) {
	pool, err := get[mcfgv1.MachineConfigPool](ctx, c, poolName, shared)
	if err != nil {
		return nil, err
	}
	name := pool.Status.Configuration.Name
	if pool.Status.UpdatedMachineCount > 0 {
		name = pool.Spec.Configuration.Name
	}
	return get[mcfgv1.MachineConfig](ctx, c, name, shared)
}

func (c *Cluster) newNode(spec NewNode, config string) *corev1.Node {
	node := &corev1.Node{ObjectMeta: named(spec.Name), Spec: corev1.NodeSpec{Taints: spec.Taints}}
	node.Labels = map[string]string{
		corev1.LabelHostname: spec.Name, corev1.LabelOSStable: "linux", corev1.LabelTopologyZone: fmt.Sprintf("zone-%c", 'a'+len(c.hosts)%3),
	}
	if spec.Pool == machineconfig.Master {
		node.Labels[machineconfig.NodeRolePrefix+machineconfig.Master], node.Labels[machineconfig.NodeRolePrefix+"control-plane"] = "", ""
	} else {
		node.Labels[machineconfig.NodeRolePrefix+machineconfig.Worker] = ""
	}
	maps.Copy(node.Labels, spec.Labels)
	node.Annotations = map[string]string{
		machineconfig.CurrentConfig: config, machineconfig.DesiredConfig: config, firstConfigAnnotation: config,
		machineconfig.State: machineconfig.Done, machineconfig.Reason: "",
		machineconfig.DesiredDrain: "uncordon-" + config, machineconfig.LastAppliedDrain: "uncordon-" + config,
	}
	maps.Copy(node.Annotations, spec.Annotations)
	return node
}

func agentKey(node string) client.ObjectKey {
	return client.ObjectKey{Namespace: WorkloadNamespace, Name: agent + "-" + node}
}

func agentPod(node string) *corev1.Pod {
	owner := &appsv1.DaemonSet{ObjectMeta: metav1.ObjectMeta{Name: agent, UID: agent}}
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: WorkloadNamespace, Name: agentKey(node).Name, Labels: map[string]string{"app": agent},
			OwnerReferences: ownedBy(owner, appsv1.SchemeGroupVersion.WithKind("DaemonSet")),
		},
		Spec: corev1.PodSpec{NodeName: node, Containers: []corev1.Container{{Name: agent, Image: agentImage}}},
	}
}
