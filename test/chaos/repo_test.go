package chaos

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/apply/decide/state"
	"nodeperch.dev/perch/internal/sandbox/simulator"
	"nodeperch.dev/perch/render"
	"nodeperch.dev/perch/render/mco"
	"nodeperch.dev/perch/test/chaos/audit"
	"nodeperch.dev/perch/test/harness"
)

// tree is what a commit holds.
type tree struct {
	// files are MachineConfigs, by name.
	files   map[string]file
	kubelet kubelet
	// edge is the rack whose nodes pool edge selects. Without one, there is no such pool.
	edge string
	// tier is the value of a label for the workers.
	tier string
	// broken is set when the commit does not build.
	broken bool
}

type file struct {
	role, path string
	version    int
	// flaw is a kernel argument that breaks a node.
	flaw string
	// extra is what else the config has, in a world with disks.
	extra  extra
	oneWay bool
}

// kubelet is a KubeletConfig, if it has a level.
type kubelet struct {
	// selector is a label of pools.
	selector string
	level    int32
	// refused is set when the MCO will not generate from it.
	refused bool
}

const (
	edgePool  = "edge"
	rackLabel = "example.com/rack"
	tierLabel = "example.com/tier"
	// The daemon writes this file with no reboot.
	quietPath  = "/var/lib/kubelet/config.json"
	flawPrefix = audit.Breaks
)

func flaw(effect simulator.Effect) string { return flawPrefix + string(effect) }

func effects() []simulator.Effect {
	return []simulator.Effect{simulator.NotReady, simulator.CrashLoop, simulator.DegradedBeforeDrain, simulator.DegradedAfterDrain, simulator.NeverReturns}
}

func (t tree) String() string {
	return strings.ReplaceAll(fmt.Sprintf("files %v, kubelet %v, edge %q, tier %q, broken %t", t.files, t.kubelet, t.edge, t.tier, t.broken), " false", "")
}

func (t tree) set() (set render.Set) {
	for _, name := range slices.Sorted(maps.Keys(t.files)) {
		f := t.files[name]
		config := machineConfig(name, f.role, f.path, fmt.Sprint(audit.Marker, f.version))
		if f.flaw != "" {
			config.Spec.KernelArguments = []string{f.flaw}
		}
		f.extra.addTo(config, f)
		if f.oneWay {
			config.Annotations = map[string]string{v1alpha1.IrreversibleAnnotation: "true"}
		}
		set.MachineConfigs = append(set.MachineConfigs, config)
	}
	if t.kubelet.level > 0 {
		set.KubeletConfigs = append(set.KubeletConfigs, t.kubelet.object())
	}
	if t.edge != "" {
		pool := simulator.NewPool(edgePool)
		pool.Spec.NodeSelector.MatchLabels = map[string]string{rackLabel: t.edge}
		set.Pools = append(set.Pools, pool)
	}
	if t.tier != "" {
		set.Nodes = []render.NodeRule{{Profile: "tiers", Role: machineconfig.Worker, Labels: map[string]string{tierLabel: t.tier}}}
	}
	return set
}

func machineConfig(name, role, path, contents string) *mcfgv1.MachineConfig {
	config := &mcfgv1.MachineConfig{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{machineconfig.RoleLabel: role}}}
	config.Spec.Config.Raw = fmt.Appendf(nil,
		`{"ignition":{"version":"3.4.0"},"storage":{"files":[{"path":%q,"mode":420,"contents":{"source":"data:,%s"}}]}}`, path, contents)
	return config
}

func (k kubelet) object() *mcfgv1.KubeletConfig {
	settings := fmt.Sprintf(`{"maxPods":%d}`, 300+k.level)
	if k.refused {
		settings = `{"cgroupDriver":"cgroupfs"}`
	}
	return &mcfgv1.KubeletConfig{ObjectMeta: metav1.ObjectMeta{Name: "kubelet"}, Spec: mcfgv1.KubeletConfigSpec{
		MachineConfigPoolSelector: &metav1.LabelSelector{MatchLabels: map[string]string{k.selector: ""}},
		KubeletConfig:             &runtime.RawExtension{Raw: []byte(settings)}, LogLevel: &k.level,
	}}
}

func kubeletSelectors() []string { return []string{harness.WorkerPool, harness.BuiltInPools} }

// repo stands in for Git and the build.
type repo struct {
	trees   []tree
	commits []state.Commit
}

func (r *repo) head() tree {
	head := tree{files: map[string]file{}}
	if len(r.trees) > 0 {
		last := r.trees[len(r.trees)-1]
		maps.Copy(head.files, last.files)
		head.kubelet, head.edge, head.tier = last.kubelet, last.edge, last.tier
	}
	return head
}

func (r *repo) push(t tree) state.Commit {
	commit := state.Commit{Revision: fmt.Sprintf("c%06d", len(r.commits)), Locate: func(problems render.Problems) render.Problems { return problems }}
	if t.broken {
		commit.Problems = render.Problems{{Cause: "it does not build"}}
	} else {
		commit.Set = t.set()
		commit.Digest = render.Digest(commit.Set)
	}
	r.trees, r.commits = append(r.trees, t), append(r.commits, commit)
	return commit
}

// treeOf returns the tree with a digest. What was live before the first rollout is the empty one.
func (r *repo) treeOf(digest string) tree {
	if i := slices.IndexFunc(r.commits, func(commit state.Commit) bool { return commit.Digest == digest }); i >= 0 && digest != "" {
		return r.trees[i]
	}
	return tree{}
}

// repos holds a repo for each Rollout, by its name.
type repos map[string]*repo

func (r repos) names() []string { return slices.Sorted(maps.Keys(r)) }

func (r repos) Latest(_ context.Context, rollout *v1alpha1.Rollout, _ *mco.Cluster) (state.Commit, time.Time, error) {
	if rollout.Spec.OnlyGuards() {
		return state.Commit{Unavailable: "the Rollout has no sourceRef"}, time.Time{}, nil
	}
	commits := r[rollout.Name].commits
	return commits[len(commits)-1], time.Time{}, nil
}

func (repos) Upstream(*v1alpha1.Rollout, string) state.UpstreamVerdict {
	return state.UpstreamVerdict{}
}

func (repos) FollowUpstream(*v1alpha1.Rollout, bool) {}

func (repos) Forget(string) {}
