package main

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"sync"
)

// withKubernetes calls a function while the real scheduler, ReplicaSet controller and disruption controller run.
// Its context ends if one of them does.
func (r *testbed) withKubernetes(ctx context.Context, use func(context.Context) error) error {
	var running sync.WaitGroup
	defer running.Wait()
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	for program, flags := range map[string][]string{
		"kube-scheduler":          nil,
		"kube-controller-manager": {"--controllers=replicaset-controller,disruption-controller"},
	} {
		flags = append(flags, "--kubeconfig", r.Kubeconfig, "--leader-elect=false", "--secure-port=0", "--kube-api-qps=1000", "--kube-api-burst=1000")
		running.Go(func() {
			log, err := exec.CommandContext(ctx, filepath.Join(r.kubernetes, program), flags...).CombinedOutput()
			stop(fmt.Errorf("%s ended: %w; the end of its log:\n%s", program, err, tail(log)))
		})
	}
	err := use(ctx)
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}
