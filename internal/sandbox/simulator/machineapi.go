package simulator

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	machinev1beta1 "github.com/openshift/api/machine/v1beta1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/internal/sandbox/actor"
)

const (
	// MachineNamespace holds the MachineSets, their Machines and each pool's user data.
	MachineNamespace = "openshift-machine-api"
	// WorkerMachineSet is the MachineSet that a cluster starts with. It has no replicas.
	WorkerMachineSet = "workers"

	userDataSuffix = "-user-data-managed"
)

// StallMachines keeps new Machines from becoming nodes, as a cloud that is out of quota does.
func (c *Cluster) StallMachines(ctx context.Context, stalled bool) error {
	c.machinesStalled = stalled
	var list machinev1beta1.MachineList
	err := c.client.List(ctx, &list, shared)
	for _, machine := range pointers(list.Items) {
		c.wake(Machines, machine.Name)
	}
	return err
}

func machineKey(name string) client.ObjectKey {
	return client.ObjectKey{Namespace: MachineNamespace, Name: name}
}

func workerMachineSet() *machinev1beta1.MachineSet {
	labels := map[string]string{"machine.openshift.io/cluster-api-machineset": WorkerMachineSet}
	set := &machinev1beta1.MachineSet{ObjectMeta: metav1.ObjectMeta{Namespace: MachineNamespace, Name: WorkerMachineSet}}
	set.Spec.Replicas, set.Spec.Selector.MatchLabels, set.Spec.Template.Labels = new(int32), labels, labels
	set.Spec.Template.Spec.ProviderSpec.Value = &runtime.RawExtension{
		Raw: []byte(`{"instanceType":"small","userDataSecret":{"name":"` + machineconfig.Worker + userDataSuffix + `"}}`),
	}
	return set
}

// machineSets keeps each MachineSet's Machines at its number of replicas.
type machineSets struct{ *Cluster }

func (m machineSets) Notice(change actor.Change, wake actor.Wake) {
	switch object := change.Object().(type) {
	case *machinev1beta1.MachineSet:
		wake(object.Name, m.options.Delays.React)
	case *machinev1beta1.Machine:
		if owner := metav1.GetControllerOf(object); owner != nil {
			wake(owner.Name, m.options.Delays.React)
		}
	}
}

func (m machineSets) Step(ctx context.Context, c client.Client, name string, _ time.Time) (time.Time, error) {
	set := &machinev1beta1.MachineSet{}
	err := c.Get(ctx, machineKey(name), set)
	if err != nil || set.DeletionTimestamp != nil || !selects(&set.Spec.Selector, set.Spec.Template.Labels) {
		return noRequeue(client.IgnoreNotFound(err))
	}
	var list machinev1beta1.MachineList
	if err := c.List(ctx, &list, shared, client.InNamespace(MachineNamespace)); err != nil {
		return noRequeue(err)
	}
	own := slices.DeleteFunc(pointers(list.Items), func(machine *machinev1beta1.Machine) bool {
		return !metav1.IsControlledBy(machine, set) || machine.DeletionTimestamp != nil
	})
	// Each step creates one Machine. That write triggers the next step.
	switch want := int(ptr.Deref(set.Spec.Replicas, 1)); {
	case len(own) < want:
		return noRequeue(c.Create(ctx, &machinev1beta1.Machine{Spec: set.Spec.Template.Spec, ObjectMeta: metav1.ObjectMeta{
			Namespace: MachineNamespace, GenerateName: name + "-", Labels: set.Spec.Template.Labels,
			Finalizers: []string{machinev1beta1.MachineFinalizer}, OwnerReferences: ownedBy(set, machinev1beta1.GroupVersion.WithKind("MachineSet")),
		}}))
	case len(own) > want:
		return noRequeue(c.Delete(ctx, own[len(own)-1]))
	}
	return noRequeue(editStatus(ctx, c, set, func(set *machinev1beta1.MachineSet) {
		set.Status = machinev1beta1.MachineSetStatus{ObservedGeneration: set.Generation}
		for _, machine := range own {
			set.Status.Replicas++
			if machine.Status.NodeRef != nil {
				set.Status.ReadyReplicas++
				set.Status.AvailableReplicas++
			}
		}
	}))
}

// machines gives each Machine a node of the same name, and removes the node with it.
type machines struct {
	*Cluster
	arrivals map[types.UID]time.Time
}

func (m *machines) Notice(change actor.Change, wake actor.Wake) {
	if machine, ok := change.After.(*machinev1beta1.Machine); ok {
		wake(machine.Name, m.options.Delays.React)
	}
}

func (m *machines) Step(ctx context.Context, c client.Client, name string, now time.Time) (time.Time, error) {
	machine := &machinev1beta1.Machine{}
	if err := c.Get(ctx, machineKey(name), machine); err != nil {
		return noRequeue(client.IgnoreNotFound(err))
	}
	if machine.DeletionTimestamp != nil {
		if err := c.Delete(ctx, &corev1.Node{ObjectMeta: named(name)}); client.IgnoreNotFound(err) != nil {
			return noRequeue(err)
		}
		controllerutil.RemoveFinalizer(machine, machinev1beta1.MachineFinalizer)
		return noRequeue(client.IgnoreNotFound(c.Update(ctx, machine)))
	}
	if m.arrivals[machine.UID].IsZero() {
		m.arrivals[machine.UID] = now.Add(m.options.Delays.Provision)
	}
	var next time.Time
	if arrival := m.arrivals[machine.UID]; now.Before(arrival) {
		next = arrival
	} else if err := m.provision(ctx, c, machine, now); err != nil && !errors.Is(err, errUnbootable) {
		return noRequeue(err)
	}
	return next, editStatus(ctx, c, machine, func(machine *machinev1beta1.Machine) {
		machine.Status.Phase = new(machinev1beta1.PhaseProvisioning)
		if m.hosts[name] != nil {
			machine.Status.Phase, machine.Status.NodeRef = new(machinev1beta1.PhaseRunning), &corev1.ObjectReference{Kind: "Node", Name: name}
		}
	})
}

// provision boots the pool that the Machine's user data is for.
func (m *machines) provision(ctx context.Context, c client.Client, machine *machinev1beta1.Machine, now time.Time) error {
	if m.hosts[machine.Name] != nil || m.machinesStalled {
		return nil
	}
	var provider struct{ UserDataSecret, UserData corev1.LocalObjectReference } // Bare-metal providers use the second field.
	value := machine.Spec.ProviderSpec.Value
	if value == nil || json.Unmarshal(value.Raw, &provider) != nil {
		return errUnbootable
	}
	secret := cmp.Or(provider.UserDataSecret.Name, provider.UserData.Name)
	if err := c.Get(ctx, machineKey(secret), &corev1.Secret{}, shared); err != nil {
		return fmt.Errorf("%w: %w", errUnbootable, err)
	}
	return m.join(ctx, c, NewNode{
		Name: machine.Name, Pool: strings.TrimSuffix(secret, userDataSuffix),
		Labels: machine.Spec.Labels, Taints: machine.Spec.Taints,
		Annotations: map[string]string{"machine.openshift.io/machine": machineKey(machine.Name).String()},
	}, now)
}
