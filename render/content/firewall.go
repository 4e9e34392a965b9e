package content

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"nodeperch.dev/perch/api/machineconfig"
)

// rule is a firewall rule for packets that come in. Whatever it leaves empty matches all.
type rule struct {
	protocol string
	// ports are numbers or ranges.
	ports   []string
	sources []netip.Prefix
	// otherPorts and otherSources turn their list around.
	otherPorts, otherSources bool
	drops                    bool
	// unclear is set if the rule has a further condition, or a verdict that Perch does not follow.
	unclear bool
	spot    spot
}

// clusterPort is a port that nodes need to reach on each other.
type clusterPort struct {
	protocol string
	number   int
	purpose  string
	// onControlPlane and fromControlPlane narrow down which nodes listen, and which call.
	onControlPlane, fromControlPlane bool
	// optional is set if some clusters do without.
	optional bool
}

func clusterPorts() []clusterPort {
	return []clusterPort{
		{protocol: "tcp", number: 6443, purpose: "the API server", onControlPlane: true},
		{protocol: "tcp", number: 2379, purpose: "etcd", onControlPlane: true, fromControlPlane: true},
		{protocol: "tcp", number: 2380, purpose: "etcd", onControlPlane: true, fromControlPlane: true},
		{protocol: "tcp", number: 22623, purpose: "the Machine Config Server", onControlPlane: true, optional: true},
		{protocol: "tcp", number: 10250, purpose: "the kubelet", fromControlPlane: true},
		{protocol: "udp", number: 6081, purpose: "the pod network", optional: true},
	}
}

// checkChain follows a new connection to each of the cluster's ports through the rules. It refuses only where it knows the
// nodes' addresses, understands each rule on the way, and is told that the rules are certain to be loaded as they stand.
func (c *checker) checkChain(rules []rule, certain bool) {
	for _, port := range clusterPorts() {
		if port.onControlPlane && c.Name != machineconfig.Master {
			continue
		}
		callers, known := c.callers(port)
		what := fmt.Sprintf("%s (%s port %d)", port.purpose, port.protocol, port.number)
		for _, caller := range callers {
			drop, sure := follow(rules, port, caller)
			if drop == nil {
				continue
			}
			// The finding stays the same when other rules change, or nodes come and go.
			at := drop.spot
			at.evidence = ""
			if known {
				c.report(refusalIf(certain && sure && !port.optional), firewallCheck, at, "the firewall shuts the cluster's own nodes out of "+what, "allow the network of the nodes")
			} else {
				c.warn(firewallCheck, at, "the firewall closes "+what+" to all but listed sources", "make sure that those cover the network of the nodes")
			}
			break
		}
	}
}

// callers returns the addresses of the nodes that need a port. If it knows none, it returns one that is in no network.
func (c *checker) callers(port clusterPort) (addresses []netip.Addr, known bool) {
	for _, node := range c.Nodes {
		_, isMaster := node.Labels["node-role.kubernetes.io/master"]
		i := slices.IndexFunc(node.Status.Addresses, func(a corev1.NodeAddress) bool { return a.Type == corev1.NodeInternalIP })
		if i < 0 || port.fromControlPlane && !isMaster {
			continue
		}
		if address, err := netip.ParseAddr(node.Status.Addresses[i].Address); err == nil {
			addresses = append(addresses, address)
		}
	}
	// A lone master reaches itself over loopback.
	if len(addresses) == 0 || len(addresses) == 1 && c.Name == machineconfig.Master {
		return []netip.Addr{{}}, false
	}
	return addresses, true
}

// follow returns the rule that drops a connection, if one does, and whether no unclear rule could have accepted it before.
func follow(rules []rule, port clusterPort, caller netip.Addr) (drop *rule, sure bool) {
	sure = true
	for i, r := range rules {
		switch {
		case !r.matches(port, caller):
		case r.unclear && !r.drops && len(r.ports) > 0:
			return nil, false // Someone has thought of this port.
		case r.unclear && (!r.drops || len(r.ports) == 0):
			sure = sure && r.drops
		case r.drops:
			return &rules[i], sure && !r.unclear
		default:
			return nil, sure
		}
	}
	return nil, sure
}

func (r rule) matches(port clusterPort, caller netip.Addr) bool {
	hasPort := slices.ContainsFunc(r.ports, func(ports string) bool {
		low, high, _ := strings.Cut(strings.ReplaceAll(ports, ":", "-"), "-")
		from, _ := strconv.Atoi(low)
		to, _ := strconv.Atoi(cmp.Or(high, low))
		return from <= port.number && port.number <= to
	})
	return (r.protocol == "" || r.protocol == port.protocol) && (len(r.ports) == 0 || hasPort != r.otherPorts) && r.matchesSource(caller)
}

func (r rule) matchesSource(caller netip.Addr) bool {
	if len(r.sources) == 0 {
		return true
	}
	listed := slices.ContainsFunc(r.sources, func(network netip.Prefix) bool { return network.Contains(caller) || network.Bits() == 0 })
	// A rule for one version of IP says nothing of the other.
	return listed != r.otherSources && (!caller.IsValid() || caller.Is4() == r.sources[0].Addr().Is4())
}

// setSources makes the rule unclear if a source is a variable, a named set or a host name.
func (r *rule) setSources(sources []string, others bool) {
	r.otherSources = others
	for _, source := range sources {
		network, err := netip.ParsePrefix(source)
		if address, failed := netip.ParseAddr(source); failed == nil {
			network, err = address.Prefix(address.BitLen())
		}
		if r.sources = append(r.sources, network); err != nil {
			r.sources, r.unclear = nil, true
			return
		}
	}
}

// setPorts makes the rule unclear if a port is a variable, a named set, or the name that /etc/services has for one of the cluster's.
func (r *rule) setPorts(ports []string, others bool) {
	if slices.ContainsFunc(ports, func(port string) bool { return matchesAny(port, "[$@]*", "etcd-*", "sun-sr-https", "geneve") }) {
		r.unclear = true
		return
	}
	r.ports, r.otherPorts = ports, others
}
