package chaos

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/internal/sandbox/simulator"
	"nodeperch.dev/perch/test/chaos/audit"
)

// extra is a part of a config that matters only on a disk.
type extra string

const (
	nothingElse extra = "nothingElse"
	ownUnit     extra = "ownUnit"
	argument    extra = "argument"
	// The daemon leaves the mask or the contents of a platform unit in place when the next config only lists that unit.
	listsUnit    extra = "listsUnit"
	masksUnit    extra = "masksUnit"
	replacesUnit extra = "replacesUnit"

	// These fail an update halfway, or leave a disk that the daemon refuses.
	unknownOwner   extra = "unknownOwner"
	cannotEnable   extra = "cannotEnable"
	rewritesAtBoot extra = "rewritesAtBoot"
)

const tuning = "tuned=1"

func harmlessExtras() []extra {
	return []extra{nothingElse, ownUnit, argument, listsUnit, listsUnit, masksUnit, replacesUnit}
}

func harmfulExtras() []extra { return []extra{unknownOwner, cannotEnable, rewritesAtBoot} }

// flaw is the kernel argument by which the auditor knows a config with a harmful extra.
func (e extra) flaw() string { return flawPrefix + string(e) }

func (e extra) addTo(config *mcfgv1.MachineConfig, f file) {
	own := func(name, command, install string) string {
		contents := fmt.Sprintf("[Service]\nExecStart=%s\n[Install]\n%sWantedBy=multi-user.target\n", command, install)
		return fmt.Sprintf(`{"name":"%s-%s.service","enabled":true,"contents":%q}`, name, filepath.Base(f.path), contents)
	}
	const platform = `{"name":"chrony-wait.service"`
	raw := string(config.Spec.Config.Raw)
	switch e {
	case argument:
		config.Spec.KernelArguments = append(config.Spec.KernelArguments, tuning)
	case unknownOwner:
		raw = strings.Replace(raw, `}]}}`, `},{"path":"`+f.path+`.owned","user":{"name":"unknown"},"contents":{"source":"data:,"}}]}}`, 1)
	default:
	}
	units := map[extra]string{
		ownUnit:   own("good", "/usr/bin/true", ""),
		listsUnit: platform + `}`, masksUnit: platform + `,"mask":true}`, replacesUnit: platform + `,"contents":"[Service]\nExecStart=/usr/bin/true\n"}`,
		cannotEnable:   own("sound", "/usr/bin/true", "") + "," + own("unsound", "/usr/bin/true", "Alias=dbus.service\n"),
		rewritesAtBoot: own("rewrite", "/usr/bin/cp /etc/passwd "+f.path, ""),
	}
	if units[e] != "" {
		raw = strings.TrimSuffix(raw, "}") + `,"systemd":{"units":[` + units[e] + `]}}`
	}
	config.Spec.Config.Raw = []byte(raw)
}

// diskCommits and diskFaults are drawn beside the others in a world with disks.
func diskCommits() []func(*world) {
	return []func(*world){(*world).commitHarmful, (*world).commitHarmful, (*world).commitGood}
}

func diskFaults() []func(*world) {
	return []func(*world){(*world).editFileByHand, (*world).removeArgumentByHand, (*world).abort}
}

func (w *world) commitHarmful() { w.pushHarmful(w.role(), pick(w.random, harmfulExtras()...)) }

func (w *world) pushHarmful(role string, e extra) {
	w.pushFile(file{role: role, extra: e, flaw: e.flaw()})
}

// editFileByHand changes a file of the platform. The person puts it back later, unless a forced daemon has done so.
func (w *world) editFileByHand() {
	one(w, w.nodes(), func(node *corev1.Node) {
		const byHand = "by hand"
		path := filepath.Join(w.Root(node.Name), "etc/containers/registries.conf")
		replace := func(old func(string) bool, contents string) string {
			found, err := os.ReadFile(path)
			if w.report(err); old(string(found)) {
				w.note("registries.conf on %s is now %.20q", node.Name, contents)
				w.report(os.WriteFile(path, []byte(contents), 0o644))
				w.Touch(node.Name)
			}
			return string(found)
		}
		original := replace(func(string) bool { return true }, byHand)
		w.auditor.SeeDiskEdit(node.Name)
		w.undo = append(w.undo, func() { replace(func(found string) bool { return found == byHand }, original) })
	})
}

// removeArgumentByHand is drift that the daemon notices only at the node's next update.
func (w *world) removeArgumentByHand() {
	tuned := func(node *corev1.Node) bool { return slices.Contains(w.OnDisk(node.Name).Spec.KernelArguments, tuning) }
	one(w, where(w.nodes(), tuned), func(node *corev1.Node) {
		w.runOn(node.Name, "rpm-ostree", "kargs", "--delete-if-present="+tuning)
		w.undo = append(w.undo, func() {
			if tuned(node) {
				w.runOn(node.Name, "rpm-ostree", "kargs", "--append-if-missing="+tuning)
			}
		})
	})
}

// onDisks plays a scenario in a plain world with disks, ends the chaos, and returns the first violation.
func onDisks(t *testing.T, scenario func(*world)) (err error) {
	synctest.Test(t, func(t *testing.T) {
		s := plainSetting()
		s.topology.Workers, s.topology.Pools, s.disks = 2, nil, t.TempDir()
		w := newWorld(t.Context(), 1, s, nil)
		w.trace = func(line string) { fmt.Fprintln(t.Output(), line) }
		w.runUntilIdle()
		scenario(w)
		w.endAndVerify()
		err = w.err
	})
	return err
}

// failsHalfway has the workers try a harmful config, which either changes a file that they have or only adds things.
func failsHalfway(e extra, changesFile bool) func(*world) {
	return func(w *world) {
		if changesFile {
			w.pushFile(file{role: machineconfig.Worker, extra: nothingElse})
			w.runUntilIdle()
		}
		w.pushHarmful(machineconfig.Worker, e)
		w.runUntilIdle()
		w.expectPhase(v1alpha1.PhaseRolledBack)
	}
}

// fixesOneWay pushes a fix for a harmful config that Git has marked as one-way, so that the canary could not go back.
func fixesOneWay(e extra, changesFile bool) func(*world) {
	return func(w *world) {
		if changesFile {
			w.pushFile(file{role: machineconfig.Worker, extra: nothingElse})
			w.runUntilIdle()
		}
		w.pushFile(file{role: machineconfig.Worker, extra: e, flaw: e.flaw(), oneWay: true})
		w.runUntilIdle()
		w.expectPhase(v1alpha1.PhaseHalted)
		w.pushFile(file{role: machineconfig.Worker, extra: nothingElse})
		w.runUntilIdle()
		w.expectPhase(v1alpha1.PhaseComplete)
	}
}

// fixesNotReadyNode has a fix for a node that was no canary, and on which the probe cannot take a baseline.
func fixesNotReadyNode(w *world) {
	w.patch(w.rollout(), `{"spec":{"stages":[{"pool":"worker","canary":{"strategy":"None"}}]}}`)
	w.pushFile(file{role: machineconfig.Worker, flaw: flaw(simulator.NotReady), oneWay: true})
	w.runUntilIdle()
	w.pushFile(file{role: machineconfig.Worker})
	w.until(func() bool { return w.rollout().Status.Phase == v1alpha1.PhaseComplete })
}

func removesMask(w *world) {
	for _, e := range []extra{masksUnit, listsUnit} {
		w.pushFile(file{role: machineconfig.Worker, extra: e})
		w.runUntilIdle()
		w.expectPhase(v1alpha1.PhaseComplete)
	}
}

func TestDisks(t *testing.T) {
	all := map[string]func(*world){"a mask is removed": removesMask, "a fix for a node that is NotReady": fixesNotReadyNode}
	for _, e := range harmfulExtras() {
		all[string(e)+" with new files"], all[string(e)+" with a changed file"] = failsHalfway(e, false), failsHalfway(e, true)
		all["a fix for "+string(e)+" with new files"], all["a fix for "+string(e)+" with a changed file"] = fixesOneWay(e, false), fixesOneWay(e, true)
	}
	for name, scenario := range all {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if err := onDisks(t, scenario); err != nil {
				t.Error(err)
			}
		})
	}
}

// These scenarios pass in TestDisks. A Perch that takes the daemon's word for a node's disk must fail them.
func TestASkippedRepairIsNoticed(t *testing.T) {
	skipsRepair := mutation{write: on(func(rollout *v1alpha1.Rollout) {
		for i, task := range rollout.Status.Tasks {
			if task.Action == v1alpha1.ActionRepair || task.Action == v1alpha1.ActionVerify {
				rollout.Status.Tasks[i].Verdict = v1alpha1.Pass
			}
		}
	})}
	for name, scenario := range map[string]func(*world){
		"a file stays": failsHalfway(unknownOwner, false), "units stay": failsHalfway(cannotEnable, false),
		"a mask stays": func(w *world) {
			w.patch(w.rollout(), `{"spec":{"stages":[{"pool":"worker","canary":{"strategy":"None"}}]}}`)
			removesMask(w)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if err := onDisks(t, func(w *world) { w.mutate(skipsRepair); scenario(w) }); !errors.Is(err, audit.ErrDisk) {
				t.Errorf("the auditor says %v, want %v", err, audit.ErrDisk)
			}
		})
	}
}
