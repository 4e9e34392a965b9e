package podrunner

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nodeperch.dev/perch/apply/check"
	"nodeperch.dev/perch/node/host"
	"nodeperch.dev/perch/node/probe"
	"nodeperch.dev/perch/node/repair"
	"nodeperch.dev/perch/node/selfrescue"
)

// runProgram runs one of Perch's programs on a node. The error is the API server's, and the program's own is in the Outcome.
func (r *Runner) runProgram(ctx context.Context, c client.Client, pod *corev1.Pod, node *corev1.Node) (Outcome, error) {
	var secret corev1.Secret
	for _, volume := range pod.Spec.Volumes {
		if volume.Secret != nil {
			if err := c.Get(ctx, client.ObjectKey{Namespace: pod.Namespace, Name: volume.Secret.SecretName}, &secret); err != nil {
				return Outcome{}, err
			}
		}
	}
	machine := r.hostOf(node.Name)
	if machine.Root == "" {
		return Outcome{ExitCode: 1, Message: "the nodes of this sandbox have no disks"}, nil
	}
	request := bytes.NewReader(slices.Concat(slices.Collect(maps.Values(secret.Data))...))
	program := pod.Spec.Containers[0].Name
	if program != check.ProbeProgram && r.cluster != nil {
		defer r.cluster.Touch(node.Name)
	}
	switch program {
	case check.RepairProgram:
		return answer(request, func(request repair.Request) (string, error) { return repair.Run(ctx, machine, request) }), nil
	case check.SelfRescueProgram:
		// A simulated node never runs the unit, so its binary may be empty.
		return answer(request, func(request selfrescue.Request) (string, error) {
			return "", selfrescue.Run(ctx, machine, request, os.DevNull)
		}), nil
	}
	system := inspect(ctx, node.Name, machine)
	if r.Script.System != nil {
		r.Script.System(system)
	}
	probed, err := system.host(machine, node.Status.NodeInfo.BootID)
	if err != nil {
		return Outcome{}, err
	}
	return answer(request, func(request probe.Request) (string, error) {
		report, err := probe.Run(ctx, probed, request)
		return string(report), err
	}), nil
}

func (r *Runner) hostOf(node string) host.Host {
	return host.Host{Root: r.Root(node), Run: func(ctx context.Context, program string, args ...string) (string, error) {
		if r.cluster == nil {
			return "", fs.ErrNotExist
		}
		output, err := r.cluster.Machine(node).Run(ctx, program, args...)
		if err != nil {
			err = fmt.Errorf("%s %s: %w: %s", program, strings.Join(args, " "), err, bytes.TrimSpace(output))
		}
		return string(output), err
	}}
}

func answer[T any](encoded io.Reader, program func(T) (string, error)) Outcome {
	var report string
	request, err := host.DecodeRequest[T](encoded)
	if err == nil {
		report, err = program(request)
	}
	if err != nil {
		return Outcome{ExitCode: 1, Message: err.Error()}
	}
	return Outcome{Message: report}
}
