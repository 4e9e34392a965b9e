package plan

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"nodeperch.dev/perch/render/mco"
)

// noteRepairs says where a pool's change depends on Perch's own pods on the nodes, or would be safer with them.
func (p *builder) noteRepairs(plan *Pool) {
	if plan.before == nil {
		return
	}
	change, err := mco.CompareDisks(plan.before.NodeConfig, plan.after.NodeConfig, p.policy)
	if err != nil {
		return // A file that does not decode is a problem already.
	}
	for _, path := range change.StalePaths() {
		p.note("the MCO leaves %s on the nodes, so Perch removes it; with spec.probe off, list the unit with mask: false", path)
	}
	switch cause, obstacle := cutOffRisk(change, plan.after), change.SelfRescueObstacle(); {
	case cause == "":
	case plan.OneWay || change.OS || plan.newImage || obstacle != "":
		p.note("%s can cut a node off, and self-rescue cannot undo this change, so have a console ready", cause)
	default:
		p.note("%s can cut a node off; with spec.selfRescue the node then restores itself, unless its kernel does not boot or a unit has harmed its disks", cause)
	}
}

// cutOffRisk names a part of a change that can take the network, CRI-O or the kubelet away, and with them the MCO's daemon. It is "" if there is none.
func cutOffRisk(change mco.DiskChange, after *poolRender) string {
	path := change.FirstPath("/etc/NetworkManager/", "/etc/nmstate/", "/etc/sysconfig/network", "/etc/sysconfig/nftables", "/etc/nftables/",
		"/etc/systemd/network/", "/etc/crio/", "/etc/containers/storage.conf", "/etc/kubernetes/kubelet", "/etc/node-sizing")
	isVital := regexp.MustCompile(`^(kubelet|crio|NetworkManager|nftables|iptables|openvswitch|ovs)`).MatchString
	configuresNetwork := regexp.MustCompile(`(?m)^Exec.*\b(nft|ip6?tables|nmcli|nmstatectl|ovs-vsctl|ip (link|route|addr))`).MatchString
	unitFiles := mco.UnitFiles(after.Ignition.Systemd.Units)
	risky := map[string]bool{}
	for _, file := range change.Files {
		if unit := mco.UnitOf(file.Path); isVital(unit) || configuresNetwork(unitFiles[file.Path]) {
			risky[unit] = true
		}
	}
	var argument string
	for _, added := range change.AddedArguments {
		if name, _, _ := strings.Cut(added, "="); slices.Contains([]string{"ip", "bond", "vlan", "ifname", "net.ifnames", "ipv6.disable"}, name) {
			argument = "the kernel argument " + name
		}
	}
	return cmp.Or(path, cmp.Or(slices.Sorted(maps.Keys(risky))...), argument)
}
