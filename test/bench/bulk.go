package main

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/internal/sandbox/simulator"
)

const (
	podsPerNode = 30
	// imagesPerNode is as many as a kubelet reports.
	imagesPerNode = 50
	oldRenders    = 100
	oldRenderSize = 400 << 10
)

// inParallel does something for each number of a range, with enough requests in flight to keep the API server busy.
func inParallel(ctx context.Context, from, to int, do func(context.Context, int) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(16)
	for i := from; i < to && ctx.Err() == nil; i++ {
		group.Go(func() error { return do(ctx, i) })
	}
	return group.Wait()
}

// grow adds workers with the bulk of real ones, and their pods.
func (r *testbed) grow(ctx context.Context, from, to int) error {
	err := r.Do(func(cluster *simulator.Cluster) error {
		for i := from; i < to; i++ {
			if err := cluster.Join(ctx, bulkyNode(workerName(i))); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	return inParallel(ctx, from, to, func(ctx context.Context, i int) error {
		for pod := 1; pod < podsPerNode; pod++ { // The node came with one.
			if err := r.Client.Create(ctx, workload(workerName(i), pod)); err != nil {
				return err
			}
		}
		return r.reportAsKubelet(ctx, workerName(i))
	})
}

func workerName(i int) string { return fmt.Sprint(machineconfig.Worker, "-", i) }

// reportAsKubelet gives a node its capacity and images.
func (r *testbed) reportAsKubelet(ctx context.Context, name string) error {
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}}
	return r.Client.Status().Patch(ctx, kubeletReport(node), client.MergeFrom(node), client.FieldOwner("kubelet"))
}

func bulkyNode(name string) simulator.NewNode {
	node := simulator.NewNode{Name: name, Labels: map[string]string{}, Annotations: map[string]string{}}
	for i := range 10 {
		node.Labels[fmt.Sprint("hardware.example.com/feature-", i)] = "true"
		node.Annotations[fmt.Sprint("network.example.com/setting-", i)] = strings.Repeat(name, 20)
	}
	return node
}

func kubeletReport(node *corev1.Node) *corev1.Node {
	node = node.DeepCopy()
	node.Status.Capacity = corev1.ResourceList{
		corev1.ResourceCPU: resource.MustParse("64"), corev1.ResourceMemory: resource.MustParse("256Gi"),
		corev1.ResourceEphemeralStorage: resource.MustParse("1Ti"), corev1.ResourcePods: resource.MustParse("250"),
	}
	node.Status.Allocatable = node.Status.Capacity
	node.Status.Addresses = []corev1.NodeAddress{{Type: corev1.NodeHostName, Address: node.Name}}
	for i := range imagesPerNode {
		repository := fmt.Sprint("registry.example.com/release/component-", i)
		node.Status.Images = append(node.Status.Images, corev1.ContainerImage{
			Names:     []string{fmt.Sprintf("%s@sha256:%x", repository, sha256.Sum256([]byte(repository))), repository + ":latest"},
			SizeBytes: 500 << 20,
		})
	}
	return node
}

func workload(node string, i int) *corev1.Pod {
	app := fmt.Sprint("app-", i)
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: simulator.WorkloadNamespace, Name: app + "-" + node, Labels: map[string]string{"app": app}},
		Spec:       corev1.PodSpec{NodeName: node, Containers: []corev1.Container{{Name: app, Image: "registry.example.com/" + app}}},
	}
}

// addOldRenders leaves what years of changes do, since the MCO prunes no rendered config.
func (r *testbed) addOldRenders(ctx context.Context) error {
	ignition := fmt.Appendf(nil, `{"ignition":{"version":"3.5.0"},"storage":{"files":[{"path":"/etc/old","contents":{"source":"data:,%s"}}]}}`,
		strings.Repeat("x", oldRenderSize))
	return inParallel(ctx, 0, oldRenders, func(ctx context.Context, i int) error {
		config := &mcfgv1.MachineConfig{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprintf("rendered-worker-%032x", i)}}
		config.Spec.Config.Raw = slices.Clone(ignition)
		return r.Client.Create(ctx, config)
	})
}
