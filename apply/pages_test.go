package apply

import (
	"fmt"
	"testing"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clientfeatures "k8s.io/client-go/features"
	clientfeaturestesting "k8s.io/client-go/features/testing"
	"sigs.k8s.io/controller-runtime/pkg/cache"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/cluster"
)

func TestCacheIsWholeAndSlimWithoutStreams(t *testing.T) {
	clientfeaturestesting.SetFeatureDuringTest(t, clientfeatures.WatchListClient, false)
	plane := startPlane(t)

	const each = 13 // Together they fill more than two pages.
	for i := range each {
		for _, name := range []string{fmt.Sprint("50-site-", i), fmt.Sprintf("rendered-worker-%032x", i)} {
			config := &mcfgv1.MachineConfig{ObjectMeta: metav1.ObjectMeta{Name: name}}
			config.Spec.KernelArguments = []string{"quiet"}
			must(t, plane.Client.Create(t.Context(), config))
		}
	}

	options := CacheOptions()
	options.Scheme = cluster.Scheme()
	cached, err := cache.New(plane.Controller, options)
	must(t, err)
	go func() { _ = cached.Start(t.Context()) }()
	cached.WaitForCacheSync(t.Context())

	var configs mcfgv1.MachineConfigList
	must(t, cached.List(t.Context(), &configs))
	if len(configs.Items) != 2*each {
		t.Errorf("the cache has %d configs, want %d", len(configs.Items), 2*each)
	}
	for _, config := range configs.Items {
		if kept := config.Spec.KernelArguments != nil; kept == machineconfig.IsRendered(config.Name) {
			t.Errorf("%s: the cache kept its spec: %t", config.Name, kept)
		}
	}
}
