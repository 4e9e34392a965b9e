package simulator

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nodeperch.dev/perch/render/release"
)

type runtimeKind struct{}

func (runtimeKind) nameSuffix() string { return "containerruntime" }

func (runtimeKind) is(object client.Object) bool {
	_, ok := object.(*mcfgv1.ContainerRuntimeConfig)
	return ok
}

func (runtimeKind) list(ctx context.Context, c client.Client) (all []request, err error) {
	var list mcfgv1.ContainerRuntimeConfigList
	err = c.List(ctx, &list)
	for _, config := range pointers(list.Items) {
		all = append(all, runtimeRequest{config})
	}
	return all, err
}

type runtimeRequest struct{ *mcfgv1.ContainerRuntimeConfig }

func (r runtimeRequest) object() client.Object           { return r.ContainerRuntimeConfig }
func (r runtimeRequest) selector() *metav1.LabelSelector { return r.Spec.MachineConfigPoolSelector }

func (r runtimeRequest) succeeded() bool {
	conditions := r.Status.Conditions
	return r.Status.ObservedGeneration == r.Generation && len(conditions) > 0 && conditions[len(conditions)-1].Type == mcfgv1.ContainerRuntimeConfigSuccess
}

func (r runtimeRequest) report(refusal error, now time.Time) {
	condition := mcfgv1.ContainerRuntimeConfigCondition{
		Type: mcfgv1.ContainerRuntimeConfigSuccess, Status: corev1.ConditionTrue, Message: outcome(refusal), LastTransitionTime: stamp(now),
	}
	if refusal != nil {
		condition.Type, condition.Status = mcfgv1.ContainerRuntimeConfigFailure, corev1.ConditionFalse
	}
	r.Status.ObservedGeneration, r.Status.Conditions = r.Generation, []mcfgv1.ContainerRuntimeConfigCondition{condition}
}

// files has one CRI-O drop-in for each setting.
func (r runtimeRequest) files(kubeletSettings, release.Release) (files, error) {
	settings := r.Spec.ContainerRuntimeConfig
	if settings == nil {
		return nil, errors.New("containerRuntimeConfig is not valid")
	}
	written := files{}
	dropIn := func(name, line string) {
		written["/etc/crio/crio.conf.d/01-ctrcfg-"+name] = "[crio.runtime]\n" + line + "\n"
	}
	if level := settings.LogLevel; level != "" {
		if !slices.Contains([]string{"error", "fatal", "panic", "warn", "info", "debug", "trace"}, level) {
			return nil, fmt.Errorf("invalid LogLevel %q", level)
		}
		dropIn("logLevel", fmt.Sprintf("log_level = %q", level))
	}
	if limit := settings.PidsLimit; limit != nil {
		if *limit > 0 && *limit < 20 {
			return nil, fmt.Errorf("invalid PidsLimit %d", *limit)
		}
		dropIn("pidsLimit", fmt.Sprintf("pids_limit = %d", *limit))
	}
	if size := settings.LogSizeMax; size != nil {
		dropIn("logSizeMax", fmt.Sprintf("log_size_max = %d", size.Value()))
	}
	if runtime := settings.DefaultRuntime; runtime != "" {
		dropIn("defaultRuntime", fmt.Sprintf("default_runtime = %q", runtime))
	}
	if size := settings.OverlaySize; size != nil {
		written["/etc/containers/storage.conf"] = fmt.Sprintf("[storage.options.overlay]\nsize = %q\n", size)
	}
	return written, nil
}
