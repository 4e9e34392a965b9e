package policy

import (
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"
)

// isEvicted reports whether a drain evicts a pod through the budgets that select it.
func isEvicted(pod *corev1.Pod) bool {
	return daemonSetOf(pod) == "" && pod.DeletionTimestamp == nil && pod.Status.Phase != corev1.PodSucceeded && pod.Status.Phase != corev1.PodFailed
}

// releasesUnready reports whether the Eviction API lets a budget's pod that is not Ready go, even with no disruption allowed.
// Often that very pod has used the budget up, and its node is the only one of the budget's that can be drained.
func releasesUnready(budget *policyv1.PodDisruptionBudget) bool {
	return ptr.Deref(budget.Spec.UnhealthyPodEvictionPolicy, policyv1.IfHealthyBudget) == policyv1.AlwaysAllow ||
		budget.Status.DesiredHealthy > 0 && budget.Status.CurrentHealthy >= budget.Status.DesiredHealthy
}

// Protects reports whether draining a pod's node uses up one of a budget's disruptions.
func Protects(budget *policyv1.PodDisruptionBudget, pod *corev1.Pod) bool {
	if pod.Namespace != budget.Namespace || !isEvicted(pod) || !podReady(pod) && releasesUnready(budget) {
		return false
	}
	selector, err := metav1.LabelSelectorAsSelector(budget.Spec.Selector)
	return err == nil && selector.Matches(labels.Set(pod.Labels))
}

// DrainWait ranks how long a node's drain would wait for a disruption budget. A higher value is a longer wait.
type DrainWait int

const (
	// DrainsNow means that no budget is in the way.
	DrainsNow DrainWait = iota
	// WaitsForPods means that a budget allows the drain once its other pods are healthy again.
	WaitsForPods
	// WaitsForOwner means that a budget allows no disruption although all its pods are healthy.
	WaitsForOwner
)

// Drains knows which nodes can be drained without waiting for a disruption budget. It reads only the pods of the budgets that
// are used up, or that a drain is about to use.
type Drains struct {
	budgets []policyv1.PodDisruptionBudget
	podsOf  func(*policyv1.PodDisruptionBudget) []corev1.Pod
	// protected counts, for each budget by its index, the pods on each node. It is nil for a budget whose pods were not read.
	protected []map[string]int32
	// claimed counts, for each budget, the pods on the nodes that are being drained.
	claimed []int32
}

// NewDrains starts with no node being drained.
func NewDrains(budgets []policyv1.PodDisruptionBudget, podsOf func(*policyv1.PodDisruptionBudget) []corev1.Pod) *Drains {
	d := &Drains{budgets: budgets, podsOf: podsOf, protected: make([]map[string]int32, len(budgets)), claimed: make([]int32, len(budgets))}
	for i := range budgets {
		if budgets[i].Status.DisruptionsAllowed == 0 {
			d.read(i)
		}
	}
	return d
}

func (d *Drains) read(i int) {
	if d.protected[i] != nil {
		return
	}
	d.protected[i] = map[string]int32{}
	pods := d.podsOf(&d.budgets[i])
	for j := range pods {
		if Protects(&d.budgets[i], &pods[j]) {
			d.protected[i][pods[j].Spec.NodeName]++
		}
	}
}

// Claim notes that the node with these pods is being drained, or is about to be.
func (d *Drains) Claim(pods []corev1.Pod) {
	for i := range d.budgets {
		for j := range pods {
			if Protects(&d.budgets[i], &pods[j]) {
				d.claimed[i]++
				d.read(i)
			}
		}
	}
}

// Wait says how long a node's drain would wait, and names the budget as NAMESPACE/NAME. A node whose own pods outnumber what a
// budget allows drains one pod after the other, which is no wait.
func (d *Drains) Wait(node string) (wait DrainWait, budget string) {
	for i := range d.budgets {
		status, own, found := d.budgets[i].Status, d.protected[i][node], DrainsNow
		switch {
		case own == 0:
		case status.DisruptionsAllowed == 0 && status.CurrentHealthy >= status.ExpectedPods:
			found = WaitsForOwner
		case status.DisruptionsAllowed == 0, d.claimed[i] > 0 && d.claimed[i]+own > status.DisruptionsAllowed:
			found = WaitsForPods
		}
		if found > wait {
			wait, budget = found, d.budgets[i].Namespace+"/"+d.budgets[i].Name
		}
	}
	return wait, budget
}

// DrainBlocker says which of a node's pods a disruption budget keeps from being evicted, or "".
func DrainBlocker(pods []corev1.Pod, budgets []policyv1.PodDisruptionBudget) string {
	for i := range pods {
		for j := range budgets {
			if pod, budget := &pods[i], &budgets[j]; budget.Status.DisruptionsAllowed == 0 && Protects(budget, pod) {
				return "PodDisruptionBudget " + budget.Name + " keeps pod " + pod.Namespace + "/" + pod.Name + " from being evicted"
			}
		}
	}
	return ""
}
