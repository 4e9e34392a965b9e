package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"syscall"
	"time"

	"github.com/prometheus/procfs"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nodeperch.dev/perch/api/v1alpha1"
)

const (
	sparseFetches = 15
	sparseMemory  = mebibytes(110)
)

// sparse compares 200 configs in a commit of 1 GB, under spec.sparseCheckout, with the same configs in a repository of their own.
func (b *bench) sparse(ctx context.Context) error {
	alone, err := startImported(ctx, filepath.Join(b.dir, "alone"), false)
	if err != nil {
		return err
	}
	defer alone.Stop()
	large, err := startImported(ctx, filepath.Join(b.dir, "large"), true)
	if err != nil {
		return err
	}
	defer large.Stop()
	return b.withTestbed(ctx, small(), func(r *testbed) error {
		if err := r.sparseFootprint(ctx, large); err != nil {
			return err
		}
		return r.compareFetches(ctx, alone, large)
	})
}

// sparseFootprint moves the Rollout to the large repository, and rolls out changes from there.
func (r *testbed) sparseFootprint(ctx context.Context, large *imported) error {
	peak, err := r.controller.footprintOf(ctx, func() error {
		patch := fmt.Appendf(nil, `{"spec":{"url":%q,"sparseCheckout":["base",%q]}}`, large.URL, overlay)
		source := &v1alpha1.GitRepository{ObjectMeta: own()}
		err := r.Client.Patch(ctx, source, client.RawPatch(types.MergePatchType, patch))
		for config := 0; config < commits && err == nil; config++ {
			if err = large.commit(ctx, r.change(repo{200}, config), nil); err == nil {
				err = errors.Join(r.request(ctx, source, large.revision), r.await(ctx, large.revision, v1alpha1.PhaseComplete))
			}
		}
		return errors.Join(err, r.Client.Patch(ctx, source, client.RawPatch(types.MergePatchType, []byte(`{"spec":{"suspend":true}}`))))
	})
	if err == nil {
		check(&r.report, "Peak resident memory, 200 configs in 1 GB", peak.together, sparseMemory, peak.String())
	}
	return err
}

// fetchCosts are the times of one kind of fetch. The CPU times are sums, because the kernel counts a process's in steps of 10 ms.
type fetchCosts struct {
	wall                     samples
	controllerCPU, serverCPU seconds
}

func (c fetchCosts) String() string {
	each := 1 / float64(len(c.wall))
	return fmt.Sprintf("%s (CPU: controller %s, server %s)", c.wall.median(), c.controllerCPU.times(each), c.serverCPU.times(each))
}

// compareFetches takes turns between the repositories, so that both meet the same load. No Rollout builds what is fetched.
func (r *testbed) compareFetches(ctx context.Context, alone, large *imported) error {
	var first, change [2]fetchCosts
	for range sparseFetches {
		for i, from := range []*imported{alone, large} {
			files := r.change(repo{200}, 1)
			source := &v1alpha1.GitRepository{
				ObjectMeta: metav1.ObjectMeta{Namespace: v1alpha1.Namespace, Name: fmt.Sprint("fetch-", r.editions)},
				Spec:       v1alpha1.GitRepositorySpec{URL: v1alpha1.GitURL(from.URL)},
			}
			if from == large {
				source.Spec.SparseCheckout = []string{"base", overlay}
			}
			if err := errors.Join(
				r.timeFetch(ctx, &first[i], from, func() error { return r.Client.Create(ctx, source) }),
				from.commit(ctx, files, nil),
				r.timeFetch(ctx, &change[i], from, func() error { return r.request(ctx, source, from.revision) }),
				r.Client.Delete(ctx, source),
			); err != nil {
				return err
			}
		}
	}
	r.checkRatio("First fetch, 200 configs in 1 GB against alone", first[1], first[0])
	r.checkRatio("Fetch of a change, 200 configs in 1 GB against alone", change[1], change[0])
	return nil
}

func (r *testbed) checkRatio(name string, large, alone fetchCosts) {
	check(&r.report, name, factor(large.wall.median())/factor(alone.wall.median()), 2, fmt.Sprintf("%s against %s", large, alone))
}

// timeFetch adds what it takes from a request until a GitRepository's status has the repository's revision.
func (r *testbed) timeFetch(ctx context.Context, costs *fetchCosts, from *imported, request func() error) error {
	sources, err := r.watchFromNow(ctx, &v1alpha1.GitRepositoryList{})
	if err != nil {
		return err
	}
	defer sources.Stop()
	controllerBefore, serverBefore, beforeErr := r.cpuTimes()
	start := time.Now()
	if err := request(); err != nil {
		return err
	}
	err = until(ctx, sources, func(source *v1alpha1.GitRepository) bool { return source.Status.Revision == from.revision })
	costs.wall = append(costs.wall, since(start))
	controller, server, afterErr := r.cpuTimes()
	costs.controllerCPU += controller - controllerBefore
	costs.serverCPU += server - serverBefore
	return errors.Join(err, beforeErr, afterErr)
}

// cpuTimes returns the CPU time of the controller, and that of the children that have ended, among which are the Git server's.
func (r *testbed) cpuTimes() (controller, children seconds, _ error) {
	process, err := procfs.NewProc(r.controller.command.Process.Pid)
	if err != nil {
		return 0, 0, err
	}
	stat, err := process.Stat()
	var usage syscall.Rusage
	err = errors.Join(err, syscall.Getrusage(syscall.RUSAGE_CHILDREN, &usage))
	return seconds(time.Second).times(stat.CPUTime()), seconds(usage.Utime.Nano() + usage.Stime.Nano()), err
}
