package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nodeperch.dev/perch/internal/sandbox/simulator"
)

const (
	replicasPerNode = 20
	// The ReplicaSet database has a pod on every fifth worker, and each other ReplicaSet has as many pods.
	database        = "app-0"
	databaseSpacing = 5
	// budgetSpacing gives every fifth ReplicaSet a disruption budget.
	budgetSpacing = 5
	// appLabel names a pod's ReplicaSet, and the budget of the same name.
	appLabel = "app.kubernetes.io/name"
	// stopping keeps an evicted pod until replicaKubelet lets it go.
	stopping = "example.com/stopping"
)

// placement returns the workers of each ReplicaSet's pods. Every worker has as many, so no order of nodes has a head start.
func placement(workers int) [][]string {
	var databases, others []string
	for i := range workers * replicasPerNode {
		if i < workers && i%databaseSpacing == 0 {
			databases = append(databases, workerName(i))
		} else {
			others = append(others, workerName(i%workers))
		}
	}
	rand.New(rand.NewPCG(1, 1)).Shuffle(len(others), func(i, j int) { others[i], others[j] = others[j], others[i] })
	return slices.Collect(slices.Chunk(append(databases, others...), len(databases)))
}

// deploy creates the ReplicaSets with their pods and budgets. The ReplicaSet controller must not run yet.
func (r *testbed) deploy(ctx context.Context, s scenario) error {
	apps := placement(r.workers)
	return inParallel(ctx, 0, len(apps), func(ctx context.Context, i int) error {
		set := replicaSet(fmt.Sprint("app-", i), len(apps[i]))
		if err := r.Client.Create(ctx, set); err != nil {
			return err
		}
		for replica, node := range apps[i] {
			template := set.Spec.Template.DeepCopy()
			pod := &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}
			pod.Namespace, pod.Name, pod.Spec.NodeName = set.Namespace, fmt.Sprint(set.Name, "-", replica), node
			pod.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(set, appsv1.SchemeGroupVersion.WithKind("ReplicaSet"))}
			if err := r.Client.Create(ctx, pod); err != nil {
				return err
			}
		}
		if i%budgetSpacing != 0 {
			return nil
		}
		budget := &policyv1.PodDisruptionBudget{ObjectMeta: metav1.ObjectMeta{Namespace: set.Namespace, Name: set.Name}}
		budget.Spec.Selector, budget.Spec.MaxUnavailable = set.Spec.Selector, new(intstr.FromInt32(1))
		if s.blocked && set.Name == database {
			budget.Spec.MaxUnavailable.IntVal = 0
		}
		return r.Client.Create(ctx, budget)
	})
}

// replicaSet asks for so much CPU that the pods fill two fifths of the workers, and a worker has room for 50.
func replicaSet(name string, replicas int) *appsv1.ReplicaSet {
	labels := map[string]string{appLabel: name}
	container := corev1.Container{Name: name, Image: "registry.example.com/" + name}
	container.Resources.Requests = corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("1280m"), corev1.ResourceMemory: resource.MustParse("4Gi")}
	return &appsv1.ReplicaSet{
		ObjectMeta: metav1.ObjectMeta{Namespace: simulator.WorkloadNamespace, Name: name},
		Spec: appsv1.ReplicaSetSpec{
			Replicas: new(int32(replicas)), Selector: &metav1.LabelSelector{MatchLabels: labels},
			Template: corev1.PodTemplateSpec{
				ObjectMeta: metav1.ObjectMeta{Labels: labels, Finalizers: []string{stopping}},
				Spec:       corev1.PodSpec{Containers: []corev1.Container{container}, TerminationGracePeriodSeconds: new(int64(0))},
			},
		},
	}
}

// awaitBudgets returns once the disruption controller has found the pods of every budget healthy.
func (r *testbed) awaitBudgets(ctx context.Context) error {
	return wait.PollUntilContextTimeout(ctx, time.Second, waitTimeout, true, func(ctx context.Context) (bool, error) {
		var budgets policyv1.PodDisruptionBudgetList
		err := r.Client.List(ctx, &budgets, client.InNamespace(simulator.WorkloadNamespace))
		return !slices.ContainsFunc(budgets.Items, func(budget policyv1.PodDisruptionBudget) bool {
			return budget.Status.ExpectedPods == 0 || budget.Status.CurrentHealthy < budget.Status.ExpectedPods
		}), err
	})
}
