package profile

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"
)

// addFirewall keeps to a table of its own. A packet must pass every table, so this one
// can close a port without knowing of the cluster's rules, and never opens one that they close.
func (c *compiler) addFirewall() {
	if len(c.Firewall) == 0 {
		return
	}
	const field = "spec.firewall"
	ports, portFields := map[string][]netip.Prefix{}, map[string]string{}
	for name, rule := range sorted(c.Firewall) {
		field := field + "." + name
		if rule.Port < 1 || rule.Port > 65535 {
			c.refuse(field+".port", fmt.Sprintf("there is no port %d", rule.Port), "use 1 to 65535")
		}
		match := fmt.Sprintf("%s dport %d", c.oneOf(field+".protocol", cmp.Or(rule.Protocol, "tcp"), "tcp", "udp", "sctp"), rule.Port)
		ports[match] = append(ports[match], c.networks(field+".sources", rule.Sources)...)
		portFields[match] = field
	}
	table, path := "inet "+c.stem(), "/etc/nftables/"+c.stem()+".nft"
	lines := []string{
		// Adding the table first lets the deletion succeed, and nft applies the whole file at once.
		"add table " + table,
		"delete table " + table,
		"table " + table + " {",
		"\tchain input {",
		"\t\ttype filter hook input priority filter; policy accept;",
		"\t\tiif lo accept",
		"\t\tct direction reply accept",
	}
	dropFields := map[int]string{}
	for match, networks := range sorted(ports) {
		for family, sources := range sorted(byFamily(networks)) {
			lines = append(lines, fmt.Sprintf("\t\t%s %s saddr { %s } accept", match, family, strings.Join(sources, ", ")))
		}
		dropFields[len(lines)] = portFields[match]
		lines = append(lines, "\t\t"+match+" counter drop")
	}
	c.generate(field, path, append(lines, "\t}", "}"))
	for i, field := range dropFields {
		c.traceLine(path, i, field)
	}
	c.enable(field, c.stem()+"-firewall.service", "multi-user.target",
		"[Unit]",
		"Description=Close ports to all but the listed sources",
		"Wants=network-pre.target",
		"Before=network-pre.target",
		// The stock service flushes every table when it starts.
		"After=nftables.service",
		"[Service]",
		"Type=oneshot",
		"RemainAfterExit=yes",
		"ExecStart=/usr/sbin/nft -f "+path,
		"ExecStop=/usr/sbin/nft delete table "+table,
	)
}

func (c *compiler) networks(field string, sources []string) []netip.Prefix {
	if len(sources) == 0 {
		c.refuse(field, "the port would be closed to everyone", "list who may reach it, or 127.0.0.1 for the node alone")
	}
	var networks []netip.Prefix
	for i, source := range sources {
		network, err := netip.ParsePrefix(source)
		if address, failed := netip.ParseAddr(source); failed == nil && address.Zone() == "" {
			network, err = address.Prefix(address.BitLen())
		}
		switch {
		case err != nil || network.Addr().Is4In6():
			c.refuse(item(field, i), fmt.Sprintf("%q is neither an address nor a network", source), "write it as 192.0.2.7, 192.0.2.0/24 or 2001:db8::/32")
		case network != network.Masked():
			c.refuse(item(field, i), source+" could mean an address or its network", fmt.Sprintf("write %s or %s", network.Addr(), network.Masked()))
		default:
			networks = append(networks, network)
		}
	}
	return networks
}

// byFamily sorts the networks, and leaves out those inside others, which nft can refuse.
func byFamily(networks []netip.Prefix) map[string][]string {
	families := map[string][]string{}
	var last netip.Prefix
	for _, network := range slices.SortedFunc(slices.Values(networks), netip.Prefix.Compare) {
		if last.Overlaps(network) {
			continue
		}
		family := "ip"
		if last = network; network.Addr().Is6() {
			family = "ip6"
		}
		families[family] = append(families[family], network.String())
	}
	return families
}
