package chaos

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/internal/sandbox/actor"
	"nodeperch.dev/perch/internal/sandbox/memory"
	"nodeperch.dev/perch/internal/sandbox/simulator"
	"nodeperch.dev/perch/render"
	"nodeperch.dev/perch/test/chaos/audit"
)

const (
	rolloutName = "prod"
	// secondName is that of a Rollout with a repository of its own, which some worlds have.
	secondName = "team"
)

// world is a cluster in memory with Perch on it, on virtual time. After the first violation, time stands still.
type world struct {
	*simulator.Cluster
	*memory.Driver
	ctx     context.Context
	random  *rand.Rand
	perch   *perch
	auditor *audit.Auditor
	// guard judges the writes in place of the auditor, in a story about guarded pools.
	guard *audit.Guard

	// repos holds each Rollout's Git. The scenario's commits and steering go to the Rollout that focus names.
	repos repos
	focus string

	author audit.Author
	// serial makes names and versions unique.
	serial int
	// undo holds what ends each disturbance that lasts.
	undo []func()
	// upgrading is set until an upgrade reaches the MCO.
	upgrading bool
	hasDisks  bool
	// statusLost is set once any Rollout has lost its status.
	statusLost bool

	// trace gets a line for each thing that happens, if it is set.
	trace func(string)
	err   error
	// alone counts Perch's writes since anything else happened.
	alone int
	// lastProgress is like lastWrite, but leaves out the writes to pods and Jobs.
	lastWrite, lastProgress time.Time
}

func newWorld(ctx context.Context, seed uint64, s setting, memo *simulator.Memo) *world {
	driver := memory.NewDriver(epoch(), seed)
	w := &world{
		Cluster: simulator.New(driver.Schedule, driver.Client, driver.Clock, simulator.Options{Topology: s.topology, Delays: s.delays, Memo: memo, Dir: s.disks}),
		Driver:  driver, ctx: ctx, random: rand.New(rand.NewPCG(seed, 1)), repos: repos{}, auditor: audit.New(), guard: s.guard, author: audit.MCO,
	}
	w.auditor.InWindow = s.inWindow
	w.auditor.Git = func(rollout, digest string) render.Set { return w.repos[rollout].treeOf(digest).set() }
	if w.hasDisks = s.disks != ""; w.hasDisks {
		w.runPods()
		w.auditor.Disk = w.Root
	}
	w.Client.OnWrite(w.see)
	w.report(w.Install(ctx))
	w.repairNodes()
	for i, node := range w.nodes() {
		if isWorker(node) {
			w.patch(node, `{"metadata":{"labels":{%q:"%c"}}}`, rackLabel, 'a'+i%3)
		}
	}
	for _, pool := range w.pools() {
		w.patch(pool, `{"spec":{"maxUnavailable":%s}}`, s.maxUnavailable)
	}
	w.perch = &perch{world: w, random: rand.New(rand.NewPCG(seed, 2)), watched: map[string][]string{}}
	w.Schedule.Add(perchActor, w.perch)
	if second := s.spec; s.second {
		if second.Guard != nil {
			second.Guard, second.Windows = nil, nil // The guard's windows must bind this Rollout.
		}
		w.addRollout(secondName, second)
	}
	w.addRollout(rolloutName, s.spec)
	return w
}

// addRollout creates a Rollout of an empty repository, and turns to it.
func (w *world) addRollout(name string, spec v1alpha1.RolloutSpec) {
	w.focus, w.repos[name] = name, &repo{}
	w.repo().push(w.repo().head())
	w.create(&v1alpha1.Rollout{ObjectMeta: metav1.ObjectMeta{Namespace: v1alpha1.Namespace, Name: name}, Spec: spec})
}

func (w *world) repo() *repo { return w.repos[w.focus] }

// eachRollout turns to each Rollout in order, and then back.
func (w *world) eachRollout(do func()) {
	for _, name := range w.repos.names() {
		w.withRollout(name, do)
	}
}

func (w *world) withRollout(name string, do func()) {
	was := w.focus
	w.focus = name
	do()
	w.focus = was
}

func epoch() time.Time { return time.Date(2027, 3, 1, 12, 0, 0, 0, time.UTC) }

// Perch needs a few dozen writes at most before it must wait for someone.
const maxWritesAlone = 300

func (w *world) see(change actor.Change) {
	write := audit.Write{Change: change, By: w.author, At: w.Clock.Now()}
	if write.By == audit.Perch {
		write.For = w.perch.stepping
	}
	if w.trace != nil {
		if text := describe(change); text != "" {
			w.note("%-10s %s", string(write.By)+" "+write.For, text)
		}
	}
	if w.guard != nil {
		w.report(w.guard.See(write))
	} else {
		w.report(w.auditor.See(write))
	}
	w.countWrite(write)
}

// countWrite finds a loop. A pod that no node can run is tried again for as long as it takes, which is no loop if time passes in between.
func (w *world) countWrite(write audit.Write) {
	switch write.Object().(type) {
	case *corev1.Pod, *corev1.Secret, *batchv1.Job:
		if write.At.Sub(w.lastWrite) >= time.Minute {
			w.alone = 0
		}
	default:
		w.lastProgress = write.At
	}
	w.lastWrite = write.At
	// While its writes are refused, Perch waits for someone, and notes each try in the status.
	if w.alone++; write.By != audit.Perch || w.perch.refused {
		w.alone = 0
	} else if w.alone > maxWritesAlone {
		w.report(fmt.Errorf("%w: Perch writes in a loop", audit.ErrNotAtRest))
	}
}

// onlyRetries reports whether Perch has done nothing but try pods again, for longer than any window or freeze makes it wait.
func (w *world) onlyRetries(since time.Time) bool {
	return w.lastWrite.Sub(w.lastProgress) > 12*time.Hour && w.lastWrite.Sub(since) > 12*time.Hour
}

func (w *world) note(format string, args ...any) {
	if w.trace != nil && w.err == nil {
		w.trace(w.Clock.Now().Format("Jan 2 15:04:05 ") + fmt.Sprintf(format, args...))
	}
}

func (w *world) report(err error) {
	if w.err == nil {
		w.err = err
	}
}

func (w *world) as(author audit.Author, do func()) {
	was := w.author
	w.author = author
	do()
	w.author = was
}

// No run in these small clusters takes a tenth of this.
const maxSteps = 50_000

// run steps the actors until something holds, or all are at rest, or the time is up.
func (w *world) run(limit time.Duration, done func() bool) {
	start := w.Clock.Now()
	end := start.Add(limit)
	for steps := 0; w.err == nil && !done() && !w.onlyRetries(start); steps++ {
		stepped, err := w.Step(w.ctx, end)
		if w.simulate(err); !stepped {
			return
		}
		if steps > maxSteps {
			w.report(fmt.Errorf("%w: it is still busy after %d steps", audit.ErrNotAtRest, steps))
		}
	}
}

// interleave runs one of the MCO's steps that is due, in the middle of one of Perch's.
func (w *world) interleave() {
	now := w.Clock.Now()
	one(w, where(w.Schedule.Due(now), func(task actor.Task) bool { return task.Actor != perchActor }), func(task actor.Task) {
		w.simulate(w.Schedule.Run(w.ctx, w.Client, task, now))
	})
}

const forever = 365 * 24 * time.Hour

func never() bool { return false }

// wait lets time pass, even if nothing happens.
func (w *world) wait(d time.Duration) {
	end := w.Clock.Now().Add(d)
	w.run(d, never)
	w.Clock.SetTime(end)
}

func (w *world) wakePerch() {
	for name := range w.repos {
		w.Schedule.Wake(actor.Task{Actor: perchActor, Key: name}, w.Clock.Now())
	}
}

// rollout returns the Rollout in focus, which is empty once it is gone. It must not be changed.
func (w *world) rollout() *v1alpha1.Rollout {
	rollout := &v1alpha1.Rollout{}
	w.report(client.IgnoreNotFound(w.Client.Get(w.ctx, client.ObjectKey{Namespace: v1alpha1.Namespace, Name: w.focus}, rollout, client.UnsafeDisableDeepCopy)))
	return rollout
}

func (w *world) nodes() []*corev1.Node {
	var list corev1.NodeList
	w.report(w.Client.List(w.ctx, &list))
	return pointers(list.Items)
}

func (w *world) pools() []*mcfgv1.MachineConfigPool {
	var list mcfgv1.MachineConfigPoolList
	w.report(w.Client.List(w.ctx, &list))
	return pointers(list.Items)
}

func pointers[T any](items []T) (all []*T) {
	for i := range items {
		all = append(all, &items[i])
	}
	return all
}

func where[T any](items []T, keep func(T) bool) []T {
	return slices.DeleteFunc(items, func(item T) bool { return !keep(item) })
}

// The writes below are a person's. An object that has gone meanwhile is no error.

func (w *world) asPerson(do func() error) {
	w.as(audit.Person, func() { w.report(client.IgnoreNotFound(do())) })
}

func (w *world) create(object client.Object) {
	w.asPerson(func() error { return w.Client.Create(w.ctx, object) })
}

func (w *world) remove(object client.Object) {
	w.asPerson(func() error { return w.Client.Delete(w.ctx, object) })
}

func (w *world) patch(object client.Object, format string, args ...any) {
	w.asPerson(func() error {
		return w.Client.Patch(w.ctx, object, client.RawPatch(types.MergePatchType, fmt.Appendf(nil, format, args...)))
	})
}

// steer sets a steering annotation.
func (w *world) steer(annotation, digest string) {
	w.patch(w.rollout(), `{"metadata":{"annotations":{%q:%q}}}`, annotation, digest)
}

// commit pushes a change to the newest tree.
func (w *world) commit(change func(*tree)) {
	head := w.repo().head()
	if change(&head); w.focus == secondName {
		// The other objects have fixed names, and one Rollout refuses what another manages.
		head = tree{files: head.files, broken: head.broken}
	}
	commit := w.repo().push(head)
	w.note("commit for %s %s %s: %s", w.focus, commit.Revision, commit.Digest, head)
	w.wakePerch()
}

// repairNodes repairs the nodes that failed by themselves. A flawed config still breaks them.
func (w *world) repairNodes() {
	w.Heal()
	for _, effect := range effects() {
		w.Fail(simulator.Fault{Effect: effect, KernelArgument: flaw(effect)})
	}
}

func (w *world) next() int {
	w.serial++
	return w.serial
}

// simulate notes an error of the simulation. A node that cannot boot is part of the scenario.
func (w *world) simulate(err error) {
	if err != nil {
		w.note("%v", err)
	}
}
