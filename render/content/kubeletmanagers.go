package content

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"nodeperch.dev/perch/render"
)

// The kubelet checks the settings in this file only when it starts its CPU, topology and memory managers.

func (k *kubeletChecker) checkCPUManager() {
	const key = "cpuManagerPolicyOptions"
	if k.CPUManagerPolicy != "static" {
		if len(k.CPUManagerPolicyOptions) > 0 && cmp.Or(k.CPUManagerPolicy, "none") == "none" {
			k.exits(key, nil, "only the static policy takes options", "set cpuManagerPolicy: static")
		}
		return
	}
	const cores, numa, whole, cache = "distribute-cpus-across-cores", "distribute-cpus-across-numa", "full-pcpus-only", "prefer-align-cpus-by-uncorecache"
	known, on := []string{cores, numa, whole, cache, "align-by-socket", "strict-cpu-reservation"}, map[string]bool{}
	for _, name := range slices.Sorted(maps.Keys(k.CPUManagerPolicyOptions)) {
		var err error
		if on[name], err = strconv.ParseBool(k.CPUManagerPolicyOptions[name]); !slices.Contains(known, name) {
			k.exits(key+"."+name, nil, "there is no such option", render.Suggest(name, known, "use one of "+strings.Join(known, ", ")))
		} else if err != nil {
			k.exits(key+"."+name, nil, "the value is not a boolean", `write "true" or "false"`)
		}
	}
	for _, pair := range [][2]string{{whole, cores}, {numa, cores}, {cache, cores}, {cache, numa}} {
		if on[pair[0]] && on[pair[1]] {
			k.exits(key+"."+pair[0], nil, "it is set beside "+pair[1], "remove one of the two")
		}
	}
	system, set := parseQuantity(k.SystemReserved["cpu"])
	if kube, _ := parseQuantity(k.KubeReserved["cpu"]); set && system.IsZero() && kube.IsZero() && k.ReservedSystemCPUs == "" {
		k.exits("systemReserved.cpu", nil, "the static CPU policy needs a reserved CPU", "reserve 500m or more")
	}
}

func (k *kubeletChecker) checkTopologyManager() {
	if cmp.Or(k.TopologyManagerPolicy, "none") == "none" {
		return // That policy reads no options.
	}
	for _, name := range slices.Sorted(maps.Keys(k.TopologyManagerPolicyOptions)) {
		const closest, most = "prefer-closest-numa-nodes", "max-allowable-numa-nodes"
		key, value := "topologyManagerPolicyOptions."+name, k.TopologyManagerPolicyOptions[name]
		switch name {
		case closest:
			if _, err := strconv.ParseBool(value); err != nil {
				k.exits(key, value, "the value is not a boolean", `write "true" or "false"`)
			}
		case most:
			if nodes, _ := strconv.Atoi(value); nodes < 8 {
				k.outOfRange(key, value, "8 or more")
			}
		default:
			k.exits(key, nil, "there is no such option", render.Suggest(name, []string{closest, most}, "use "+closest+" or "+most))
		}
	}
}

func (k *kubeletChecker) checkMemoryManager() {
	reserved := k.reservedMemory()
	if k.MemoryManagerPolicy != "Static" {
		return
	}
	const sum = "systemReserved.memory, kubeReserved.memory and evictionHard's memory.available"
	if reserved.IsZero() {
		k.exits("memoryManagerPolicy", nil, "the Static policy needs reservedMemory", "add it, with as much memory as the sum of "+sum)
		return
	}
	eviction := k.EvictionHard["memory.available"]
	if len(k.EvictionHard) == 0 || k.mergesEvictionDefaults() {
		eviction = cmp.Or(eviction, "100Mi")
	}
	var want resource.Quantity
	for _, part := range []string{cmp.Or(k.SystemReserved["memory"], "1Gi"), k.KubeReserved["memory"], eviction} {
		amount, ok := parseQuantity(cmp.Or(part, "0"))
		if !ok {
			return // A share of the memory differs from node to node.
		}
		want.Add(amount)
	}
	cause, fix := "it does not add up to "+want.String()+", the sum of "+sum, "make the two equal"
	switch {
	case want.Equal(reserved):
	case k.SystemReserved["memory"] != "" && k.platform != nil:
		k.exits("reservedMemory", reserved, cause, fix)
	default:
		// The platform passes what it reserves as a flag, and may size that by the node.
		k.warn(kubeletSettingCheck, k.at("reservedMemory", reserved), "where the platform reserves 1Gi, "+cause+noKubelet, "set systemReserved.memory, and "+fix)
	}
}

// reservedMemory checks the reservation of each NUMA node, and returns their sum.
func (k *kubeletChecker) reservedMemory() (sum resource.Quantity) {
	seen := map[string]bool{}
	for i, reservation := range k.ReservedMemory {
		for _, name := range slices.Sorted(maps.Keys(reservation.Limits)) {
			key, amount := "reservedMemory."+strconv.Itoa(i)+".limits."+string(name), reservation.Limits[name]
			id := strconv.Itoa(int(reservation.NumaNode)) + string(name)
			switch {
			case name != corev1.ResourceMemory && !strings.HasPrefix(string(name), corev1.ResourceHugePagesPrefix):
				k.exits(key, nil, "there is no such kind of memory", "use memory, or a size such as hugepages-1Gi")
			case amount.IsZero():
				k.exits(key, nil, "the amount is 0", "leave this NUMA node out")
			case seen[id]:
				k.exits(key, nil, "its NUMA node is listed twice", "keep one")
			case name == corev1.ResourceMemory:
				k.checkBytes(k.at(key, amount), amount.String())
				sum.Add(amount)
			}
			seen[id] = true
		}
	}
	return sum
}
