package apply

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// What clusters hold must open in every later release, so this spells the format out and shares none of the store's names.
const storedSetV1 = `{
  "pools": [{"metadata": {"name": "infra"}, "spec": {"paused": true}}],
  "machineConfigs": [{"metadata": {"name": "50-a"}, "spec": {"config": {"ignition":{"version":"3.4.0"}}}}],
  "kubeletConfigs": [{"metadata": {"name": "pods"}, "spec": {"kubeletConfig": {"maxPods":321}}}],
  "runtimeConfigs": [{"metadata": {"name": "logs"}, "spec": {"containerRuntimeConfig": {"logLevel": "warn"}}}],
  "nodes": [{"profile": "racks", "role": "worker", "labels": {"rack": "a"}}]
}`

func TestStoredSetOfTheFirstFormatOpens(t *testing.T) {
	plane := startPlane(t)

	var packed bytes.Buffer
	zipper := gzip.NewWriter(&packed)
	if _, err := zipper.Write([]byte(storedSetV1)); errors.Join(err, zipper.Close()) != nil {
		t.Fatal(err)
	}
	for index, chunk := range [][]byte{packed.Bytes()[:40], packed.Bytes()[40:]} {
		if _, err := (&setStore{rollout: "prod"}).load(t.Context(), plane.Client, "abc"); !errors.Is(err, errSetMissing) {
			t.Errorf("with %d of 2 chunks, got %v, want the set to be missing", index, err)
		}
		err := plane.Client.Create(t.Context(), &corev1.Secret{
			ObjectMeta: metav1.ObjectMeta{
				Namespace: "perch-system", Name: fmt.Sprint("prod-set-abc-", index), Annotations: map[string]string{"nodeperch.dev/chunks": "2"},
			},
			Type: "nodeperch.dev/set.v1",
			Data: map[string][]byte{"chunk": chunk},
		})
		if err != nil {
			t.Fatal(err)
		}
	}

	set, err := (&setStore{rollout: "prod"}).load(t.Context(), plane.Client, "abc")
	if err != nil || set.Len() != 4 || len(set.Nodes) != 1 {
		t.Fatalf("got %+v, %v", set, err)
	}
	got := fmt.Sprintf("%t %s %s %s %v", set.Pools[0].Spec.Paused, set.MachineConfigs[0].Spec.Config.Raw,
		set.KubeletConfigs[0].Spec.KubeletConfig.Raw, set.RuntimeConfigs[0].Spec.ContainerRuntimeConfig.LogLevel, set.Nodes[0].Labels)
	if want := `true {"ignition":{"version":"3.4.0"}} {"maxPods":321} warn map[rack:a]`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
