package apply

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"

	configv1 "github.com/openshift/api/config/v1"
	machinev1beta1 "github.com/openshift/api/machine/v1beta1"
	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/apply/decide/state"
	"nodeperch.dev/perch/render"
	"nodeperch.dev/perch/render/mco"
)

const machineNamespace = "openshift-machine-api"

// lookup reads on demand, for one step, what is not cached.
type lookup struct {
	*Reconciler
	ctx     context.Context
	memory  *memory
	rollout *v1alpha1.Rollout
	cluster *mco.Cluster

	// pods has a resource version only where the list was loaded, and not taken from a watch.
	pods    map[string]corev1.PodList
	budgets *policyv1.PodDisruptionBudgetList
	// verifies is nil until the step has asked whether names are verified.
	verifies *bool
	// err is the first read that failed.
	err error
}

// done ends the step's reading, and says whether the answers were sound.
func (l *lookup) done() error {
	l.memory.trim(l.rollout.Status.Run == nil && len(l.rollout.Status.Held) == 0)
	return l.err
}

func (l *lookup) note(err error) { l.err = cmp.Or(l.err, err) }

// get reports whether the object, and its kind, exist.
func (l *lookup) get(key client.ObjectKey, into client.Object) bool {
	err := l.Direct.Get(l.ctx, key, into)
	if !apierrors.IsNotFound(err) && !meta.IsNoMatchError(err) {
		l.note(err)
	}
	return err == nil
}

func (l *lookup) Set(key string) (render.Set, bool) {
	set, err := l.memory.sets.get(key, func() (render.Set, error) { return l.memory.store.load(l.ctx, l.Direct, key) })
	if !errors.Is(err, errSetMissing) {
		l.note(err)
	}
	return set, err == nil
}

func (l *lookup) Node(name string) *corev1.Node {
	if node := (&corev1.Node{}); l.get(client.ObjectKey{Name: name}, node) {
		return node
	}
	return nil
}

func (l *lookup) Pods(node string) []corev1.Pod {
	list, known := l.pods[node]
	if !known {
		if list.Items, known = l.watched.get(podsOf{l.rollout.Name, node}); !known {
			l.note(l.Direct.List(l.ctx, &list, onNode(node)))
			slices.SortFunc(list.Items, byName)
		}
		if l.pods == nil {
			l.pods = map[string]corev1.PodList{}
		}
		l.pods[node] = list
	}
	return list.Items
}

func onNode(node string) client.ListOption { return client.MatchingFields{"spec.nodeName": node} }

func (l *lookup) Budgets() []policyv1.PodDisruptionBudget {
	if l.budgets == nil {
		l.budgets = &policyv1.PodDisruptionBudgetList{}
		l.note(l.Direct.List(l.ctx, l.budgets))
	}
	return l.budgets.Items
}

func (l *lookup) PodsOf(budget *policyv1.PodDisruptionBudget) []corev1.Pod {
	var list corev1.PodList
	// A budget without a selector, or with an invalid one, protects no pod.
	if selector, err := metav1.LabelSelectorAsSelector(budget.Spec.Selector); err == nil && budget.Spec.Selector != nil {
		l.note(l.Direct.List(l.ctx, &list, client.InNamespace(budget.Namespace), client.MatchingLabelsSelector{Selector: selector}))
	}
	return list.Items
}

func (l *lookup) MachineSet(name string) *machinev1beta1.MachineSet {
	if set := (&machinev1beta1.MachineSet{}); l.get(client.ObjectKey{Namespace: machineNamespace, Name: name}, set) {
		return set
	}
	return nil
}

func (l *lookup) HasLatencyProfile() bool {
	config := &configv1.Node{}
	l.get(client.ObjectKey{Name: "cluster"}, config)
	return cmp.Or(config.Spec.WorkerLatencyProfile, configv1.DefaultUpdateDefaultReaction) != configv1.DefaultUpdateDefaultReaction
}

func (l *lookup) Upstream(revision string) state.UpstreamVerdict {
	return l.Git.Upstream(l.rollout, revision)
}

var errNoConfig = errors.New("no such rendered config")

// rendered reads a rendered config. Its name follows from its content, so it can be remembered.
func (l *lookup) rendered(name string) (*mcfgv1.MachineConfig, error) {
	return l.memory.rendered.get(name, func() (*mcfgv1.MachineConfig, error) {
		config := &mcfgv1.MachineConfig{}
		if name == "" || !l.get(client.ObjectKey{Name: name}, config) {
			return nil, errNoConfig
		}
		return config, nil
	})
}

func (l *lookup) renderedOrEmpty(name string) *mcfgv1.MachineConfig {
	config, _ := l.rendered(name)
	return cmp.Or(config, &mcfgv1.MachineConfig{})
}

func (l *lookup) IsRenderOf(name string, sources []*mcfgv1.MachineConfig) (bool, error) {
	versions := sha256.New()
	for _, source := range sources {
		fmt.Fprintln(versions, source.Name, source.ResourceVersion)
	}
	is, err := l.memory.renders.get(name+string(versions.Sum(nil)), func() (bool, error) {
		config, err := l.rendered(name)
		if err != nil {
			return false, err
		}
		return l.memory.merger.IsRenderOf(config, sources)
	})
	if errors.Is(err, errNoConfig) {
		return false, nil
	}
	return is, err
}

func (l *lookup) Release(name string) string {
	return l.renderedOrEmpty(name).Annotations[machineconfig.ReleaseAnnotation]
}

func (l *lookup) Change(from, to machineconfig.Target) mco.Change {
	change, err := l.memory.changes.get(l.changeKey(from, to), func() (mco.Change, error) {
		before, errBefore := l.rendered(from.Config)
		after, errAfter := l.rendered(to.Config)
		if err := errors.Join(errBefore, errAfter); err != nil {
			return mco.Change{}, err
		}
		return l.memory.merger.Disrupt(before.Spec, after.Spec, l.cluster.Policy())
	})
	if err != nil {
		// What cannot be known is treated as the worst that a daemon would attempt.
		return mco.Change{Disruption: v1alpha1.DisruptionReboot, Drains: true}
	}
	if from.Image != to.Image {
		return change.WithNewImage()
	}
	return change
}

func (l *lookup) DiskChange(from, to machineconfig.Target) (mco.DiskChange, bool) {
	change, err := l.memory.diskChanges.get(l.changeKey(from, to), func() (mco.DiskChange, error) {
		before, errBefore := l.decoded(from.Config)
		after, errAfter := l.decoded(to.Config)
		if err := errors.Join(errBefore, errAfter); err != nil {
			return mco.DiskChange{}, err
		}
		return mco.CompareDisks(before, after, l.cluster.Policy())
	})
	if from.Image != to.Image {
		change = change.WithNewImage()
	}
	return change, err == nil
}

func (l *lookup) decoded(name string) (mco.NodeConfig, error) {
	config, err := l.rendered(name)
	if err != nil {
		return mco.NodeConfig{}, err
	}
	return l.memory.merger.Decode(config.Spec)
}

// changeKey has the version of the disruption policy, on which a change depends too.
func (l *lookup) changeKey(from, to machineconfig.Target) [3]string {
	var policyVersion string
	if operator := l.cluster.MachineConfiguration; operator != nil {
		policyVersion = operator.ResourceVersion
	}
	return [3]string{from.Config, to.Config, policyVersion}
}
