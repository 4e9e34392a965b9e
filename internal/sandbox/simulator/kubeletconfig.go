package simulator

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"time"

	configv1 "github.com/openshift/api/config/v1"
	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/render/release"
)

const (
	kubeletConf = "/etc/kubernetes/kubelet.conf"
	sizingEnv   = "/etc/node-sizing-enabled.env"
)

// kubeletSettings are the top-level fields of a kubelet.conf.
type kubeletSettings map[string]json.RawMessage

func (s kubeletSettings) String() string {
	// Each value was read as JSON, so this cannot fail.
	text, _ := json.MarshalIndent(s, "", "  ")
	return string(text) + "\n"
}

// templateKubelet is a role's kubelet.conf. Custom pools get the workers'.
func templateKubelet(pool string) kubeletSettings {
	settings := kubeletSettings{
		"apiVersion": []byte(`"kubelet.config.k8s.io/v1beta1"`), "kind": []byte(`"KubeletConfiguration"`),
		"cgroupDriver": []byte(`"systemd"`), "maxPods": []byte(`250`), "nodeStatusUpdateFrequency": []byte(`"10s"`),
	}
	if pool == machineconfig.Master {
		settings["staticPodPath"] = []byte(`"/etc/kubernetes/manifests"`)
	}
	return settings
}

// stockKubelet adds the latency profile, which only the pool named worker gets.
func stockKubelet(ctx context.Context, c client.Client, pool string) (kubeletSettings, error) {
	settings := templateKubelet(pool)
	config, err := get[configv1.Node](ctx, c, singleton, shared)
	frequency, isSet := map[configv1.WorkerLatencyProfileType]string{
		configv1.MediumUpdateAverageReaction: `"20s"`, configv1.LowUpdateSlowReaction: `"1m0s"`,
	}[config.Spec.WorkerLatencyProfile]
	if isSet && pool == machineconfig.Worker {
		settings["nodeStatusUpdateFrequency"] = []byte(frequency)
	}
	return settings, client.IgnoreNotFound(err)
}

func sizing(auto bool, reserved map[string]string) string {
	return fmt.Sprintf("NODE_SIZING_ENABLED=%t\nSYSTEM_RESERVED_MEMORY=%s\nSYSTEM_RESERVED_CPU=%s\nSYSTEM_RESERVED_ES=%s\n",
		auto, cmp.Or(reserved["memory"], "1Gi"), cmp.Or(reserved["cpu"], "500m"), cmp.Or(reserved["ephemeral-storage"], "1Gi"))
}

type kubeletKind struct{}

func (kubeletKind) nameSuffix() string { return "kubelet" }

func (kubeletKind) is(object client.Object) bool {
	_, ok := object.(*mcfgv1.KubeletConfig)
	return ok
}

func (kubeletKind) list(ctx context.Context, c client.Client) (all []request, err error) {
	var list mcfgv1.KubeletConfigList
	err = c.List(ctx, &list)
	for _, config := range pointers(list.Items) {
		all = append(all, kubeletRequest{config})
	}
	return all, err
}

type kubeletRequest struct{ *mcfgv1.KubeletConfig }

func (r kubeletRequest) object() client.Object           { return r.KubeletConfig }
func (r kubeletRequest) selector() *metav1.LabelSelector { return r.Spec.MachineConfigPoolSelector }

func (r kubeletRequest) succeeded() bool {
	conditions := r.Status.Conditions
	return r.Status.ObservedGeneration == r.Generation && len(conditions) > 0 && conditions[len(conditions)-1].Status == corev1.ConditionTrue
}

func (r kubeletRequest) report(refusal error, now time.Time) {
	r.Status.ObservedGeneration = r.Generation
	r.Status.Conditions = []mcfgv1.KubeletConfigCondition{{
		Type: mcfgv1.KubeletConfigAccepted, Status: conditionStatus(refusal == nil), Message: outcome(refusal), LastTransitionTime: stamp(now),
	}}
}

func outcome(refusal error) string {
	if refusal != nil {
		return "Error: " + refusal.Error()
	}
	return "Success"
}

// files holds a whole kubelet.conf, which is why two requests do not combine.
func (r kubeletRequest) files(stock kubeletSettings, running release.Release) (files, error) {
	var own kubeletSettings
	var typed struct{ SystemReserved map[string]string }
	if raw := r.Spec.KubeletConfig; raw != nil && len(raw.Raw) > 0 {
		if err := errors.Join(json.Unmarshal(raw.Raw, &own), json.Unmarshal(raw.Raw, &typed)); err != nil {
			return nil, fmt.Errorf("KubeletConfig could not be unmarshalled: %w", err)
		}
	}
	forbidden := []string{"cgroupDriver", "clusterDNS", "clusterDomain", "featureGates", "staticPodPath"}
	if running.Has(release.RefusesSwap) {
		forbidden = append(forbidden, "failSwapOn", "memorySwap")
	}
	for _, field := range forbidden {
		if own[field] != nil {
			return nil, fmt.Errorf("KubeletConfiguration: %s is not allowed to be set", field)
		}
	}
	auto := ptr.Deref(r.Spec.AutoSizingReserved, false)
	if auto && len(typed.SystemReserved) > 0 {
		return nil, errors.New("KubeletConfiguration: autoSizingReserved and systemReserved cannot be set together")
	}
	delete(own, "systemReserved")
	maps.Copy(stock, own)
	written := files{kubeletConf: stock.String()}
	if r.Spec.AutoSizingReserved != nil || len(typed.SystemReserved) > 0 {
		written[sizingEnv] = sizing(auto, typed.SystemReserved)
	}
	if level := r.Spec.LogLevel; level != nil {
		written["/etc/systemd/system/kubelet.service.d/20-logging.conf"] = fmt.Sprintf("[Service]\nEnvironment=\"KUBELET_LOG_LEVEL=%d\"\n", *level)
	}
	return written, nil
}
