package policy

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"nodeperch.dev/perch/api/v1alpha1"
)

const defaultSoak = 10 * time.Minute

// MaxCanaries bounds a stage's canaries, because the status holds each check's result for each of them.
const MaxCanaries = 100

// Soak returns how long canaries must stay healthy.
func Soak(canary v1alpha1.Canary) time.Duration {
	if canary.Soak == "" {
		return defaultSoak
	}
	return canary.Soak.Value()
}

// CanaryCount returns how many canaries a group of nodes gets, which is at least one.
func CanaryCount(canary v1alpha1.Canary, nodes int) int {
	count, err := intstr.GetScaledValueFromIntOrPercent(canary.Nodes, nodes, true)
	if err != nil {
		return 1
	}
	return min(max(count, 1), MaxCanaries)
}

// Choice is what canaries are chosen from.
type Choice struct {
	Canary v1alpha1.Canary
	// Nodes are those of the pool that the change affects.
	Nodes []*corev1.Node
	// Keep names the canaries of an earlier attempt. They are chosen first, so that no further node is put at risk. An
	// unhealthy one is kept even beyond the number asked for, since the new attempt may repair it.
	Keep []string
	// Avoid names nodes that are chosen only if no other can be, and a later one only after those before it.
	Avoid []string
	// Self is the node that Perch runs on.
	Self string
}

// ChooseCanaries picks nodes that are in service, spread over zones. The error says why it cannot.
func ChooseCanaries(choice Choice) ([]string, error) {
	selector := labels.Everything()
	if choice.Canary.NodeSelector != nil {
		var err error
		if selector, err = metav1.LabelSelectorAsSelector(choice.Canary.NodeSelector); err != nil {
			return nil, fmt.Errorf("canary.nodeSelector is invalid: %w", err)
		}
	}
	groups := map[string][]*corev1.Node{}
	for _, node := range choice.Nodes {
		if slices.Contains(choice.Keep, node.Name) || selector.Matches(labels.Set(node.Labels)) {
			value := node.Labels[choice.Canary.SpreadBy]
			groups[value] = append(groups[value], node)
		}
	}
	if len(groups) == 0 {
		return nil, errors.New("canary.nodeSelector matches none of the nodes that the change affects")
	}

	var canaries []string
	zones := map[string]int{}
	for _, value := range slices.Sorted(maps.Keys(groups)) {
		size := len(choice.Nodes)
		if choice.Canary.SpreadBy != "" {
			size = len(groups[value])
		}
		chosen := choice.pick(groups[value], CanaryCount(choice.Canary, size), zones)
		if len(chosen) == 0 {
			return nil, fmt.Errorf("no healthy node can be the canary: %s is skipped or not in service; bring a node back, or take the pool's change out of Git", groups[value][0].Name)
		}
		canaries = append(canaries, chosen...)
	}
	if len(canaries) > MaxCanaries && choice.Canary.SpreadBy != "" {
		return nil, fmt.Errorf("canary.spreadBy asks for %d canaries, and a stage has at most %d; lower canary.nodes, or spread by another label", len(canaries), MaxCanaries)
	}
	slices.Sort(canaries)
	return canaries, nil
}

func (c Choice) pick(group []*corev1.Node, count int, zones map[string]int) []string {
	var chosen []string
	var free []*corev1.Node
	for _, node := range group {
		if slices.Contains(c.Keep, node.Name) && (!InService(node) || Withdrawn(node)) {
			chosen = append(chosen, node.Name)
			zones[zoneOf(node)]++
		} else if InService(node) && Deferral(node) == "" {
			free = append(free, node)
		}
	}
	for len(chosen) < count && len(free) > 0 {
		best := slices.MinFunc(free, func(a, b *corev1.Node) int {
			return cmp.Or(
				last(!slices.Contains(c.Keep, a.Name), !slices.Contains(c.Keep, b.Name)),
				cmp.Compare(slices.Index(c.Avoid, a.Name), slices.Index(c.Avoid, b.Name)),
				last(a.Name == c.Self, b.Name == c.Self),
				cmp.Compare(zones[zoneOf(a)], zones[zoneOf(b)]),
				cmp.Compare(a.Name, b.Name),
			)
		})
		chosen = append(chosen, best.Name)
		zones[zoneOf(best)]++
		free = slices.DeleteFunc(free, func(node *corev1.Node) bool { return node == best })
	}
	return chosen
}
