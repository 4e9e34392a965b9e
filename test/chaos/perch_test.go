package chaos

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime/debug"
	"slices"
	"time"

	"github.com/go-logr/logr"
	"github.com/go-logr/logr/funcr"
	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nodeperch.dev/perch/apply"
	"nodeperch.dev/perch/apply/check"
	"nodeperch.dev/perch/internal/sandbox/actor"
	"nodeperch.dev/perch/test/chaos/audit"
)

const perchActor = "perch"

// perch runs the real Reconciler as one more actor. It wakes as the controller does, so a missed deadline shows as a stall.
type perch struct {
	world  *world
	random *rand.Rand
	// wrap may put a client between the Reconciler and the cluster.
	wrap func(client.Client) client.Client
	// trouble is the share of its writes that go wrong.
	trouble float64
	// refused is set while the API server takes none of its writes to MachineConfigs.
	refused bool

	reconciler *apply.Reconciler
	log        logr.Logger
	// stepping names the Rollout whose step is under way.
	stepping string
	// watched holds the nodes whose pods wake each Rollout.
	watched map[string][]string
	// failures counts each Rollout's steps that have failed in a row since Perch started.
	failures map[string]int
	// back is when it starts again, after it was killed.
	back time.Time
}

func (p *perch) Notice(change actor.Change, wake actor.Wake) {
	if _, isSecret := change.Object().(*corev1.Secret); isSecret {
		return
	}
	pod, isPod := change.Object().(*corev1.Pod)
	for _, name := range p.world.repos.names() {
		if !isPod || pod.Labels[check.RolloutLabel] == name || slices.Contains(p.watched[name], pod.Spec.NodeName) {
			wake(name, time.Duration(p.random.IntN(2))*time.Second)
		}
	}
}

func (p *perch) Step(ctx context.Context, _ client.Client, name string, now time.Time) (time.Time, error) {
	if now.Before(p.back) {
		return p.back, nil
	}
	if p.reconciler == nil {
		p.start()
	}
	defer func() {
		if cause := recover(); cause != nil {
			p.world.note("%s", debug.Stack())
			p.world.report(fmt.Errorf("a step panics: %v", cause))
		}
	}()
	p.stepping = name
	result, err := p.reconciler.Step(logr.NewContext(ctx, p.log), name)
	p.watched[name] = result.Nodes
	if err != nil {
		return now.Add(p.backOff(name, err)), nil
	}
	if p.failures[name] = 0; result.Acted {
		p.world.note("%-10s decided in step %s", "Perch "+name, result.Step)
		return now, nil
	}
	p.world.auditor.SeeIdleStep(name)
	return result.WakeAt, nil
}

// backOff judges a failed step, and returns how long the controller's work queue would wait before the next.
func (p *perch) backOff(name string, err error) time.Duration {
	p.world.report(audit.Said(err.Error()))
	p.world.note("perch: %v", err)
	p.failures[name]++
	switch {
	case p.trouble > 0 || p.reconciler == nil:
	case p.refused || apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err):
		p.world.report(p.world.auditor.SeeFailedSteps(name, p.failures[name]))
	default:
		p.world.report(fmt.Errorf("a step failed with no cause: %w", err))
	}
	return max(time.Second, 5*time.Millisecond<<min(p.failures[name], 16))
}

func (p *perch) start() {
	var api client.Client = flaky{p.world.Client, p}
	if p.wrap != nil {
		api = p.wrap(api)
	}
	p.failures = map[string]int{}
	p.log = funcr.New(func(_, line string) { p.world.report(audit.Said(line)) }, funcr.Options{Verbosity: 1})
	p.reconciler = &apply.Reconciler{Cached: api, Direct: api, Clock: p.world.Clock, Git: p.world.repos, Checks: p.world.newChecks(api), Events: p}
}

func (p *perch) kill(away time.Duration) {
	p.world.note("perch is killed for %s", away)
	p.reconciler, p.back = nil, p.world.Clock.Now().Add(away)
	p.world.alone = 0 // A new process has forgotten a refusal, and may write the status again.
	p.world.wakePerch()
}

func (p *perch) Eventf(_, _ runtime.Object, _, reason, _, format string, args ...any) {
	message := fmt.Sprintf(format, args...)
	p.world.note("event %s: %s", reason, message)
	p.world.report(audit.Said(message))
}

var errInjected = errors.New("simulated trouble")

// write makes one of Perch's writes, unless it fails. It may also lose its answer, or be Perch's last.
func (p *perch) write(object client.Object, do func() error) error {
	if _, isConfig := object.(*mcfgv1.MachineConfig); isConfig && p.refused {
		return apierrors.NewForbidden(mcfgv1.Resource("machineconfigs"), object.GetName(), errInjected)
	}
	if p.reconciler == nil {
		return errInjected
	}
	troubled, kind := p.random.Float64() < p.trouble, p.random.IntN(4)
	if troubled && kind == 0 {
		return errInjected
	}
	var err error
	p.world.as(audit.Perch, func() { err = do() })
	if p.random.IntN(4) == 0 {
		p.world.interleave()
	}
	switch {
	case !troubled:
		return err
	case kind == 2:
		p.kill(time.Second)
	case kind == 3:
		p.kill(time.Duration(p.random.IntN(1200)) * time.Second)
	}
	return errInjected
}

// flaky sends each write through Perch's troubles.
type flaky struct {
	client.Client
	perch *perch
}

func (f flaky) Create(ctx context.Context, object client.Object, opts ...client.CreateOption) error {
	return f.perch.write(object, func() error { return f.Client.Create(ctx, object, opts...) })
}

func (f flaky) Update(ctx context.Context, object client.Object, opts ...client.UpdateOption) error {
	return f.perch.write(object, func() error { return f.Client.Update(ctx, object, opts...) })
}

func (f flaky) Patch(ctx context.Context, object client.Object, patch client.Patch, opts ...client.PatchOption) error {
	return f.perch.write(object, func() error { return f.Client.Patch(ctx, object, patch, opts...) })
}

func (f flaky) Delete(ctx context.Context, object client.Object, opts ...client.DeleteOption) error {
	return f.perch.write(object, func() error { return f.Client.Delete(ctx, object, opts...) })
}

func (f flaky) DeleteAllOf(ctx context.Context, object client.Object, opts ...client.DeleteAllOfOption) error {
	return f.perch.write(object, func() error { return f.Client.DeleteAllOf(ctx, object, opts...) })
}

func (f flaky) Status() client.SubResourceWriter { return flakyStatus{f.Client.Status(), f.perch} }

type flakyStatus struct {
	client.SubResourceWriter
	perch *perch
}

func (f flakyStatus) Update(ctx context.Context, object client.Object, opts ...client.SubResourceUpdateOption) error {
	return f.perch.write(object, func() error { return f.SubResourceWriter.Update(ctx, object, opts...) })
}
