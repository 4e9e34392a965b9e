package content

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nodeperch.dev/perch/api/machineconfig"
)

func TestFirewall(t *testing.T) {
	node := func(role, address string) *corev1.Node {
		return &corev1.Node{
			ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"node-role.kubernetes.io/" + role: ""}},
			Status:     corev1.NodeStatus{Addresses: []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: address}}},
		}
	}
	nodes := []*corev1.Node{node("master", "192.0.2.1"), node("master", "192.0.2.2"), node("worker", "198.51.100.1")}
	chain := func(policy, rules string) part {
		return plain(nftablesConf, lines("table inet a {|chain a {|type filter hook input priority 0; policy "+policy+";|"+rules+"|}|}"))
	}
	script := func(text string) part { return withMode("/usr/local/bin/a", 0o755, lines("#!/bin/sh|"+text)) }
	const warns, refuses = "warn firewall-cluster-ports:", "refuse firewall-cluster-ports:"
	for name, test := range map[string]struct {
		rules                part
		offline, withCluster string
	}{
		"another port":            {rules: chain("accept", "tcp dport { ssh, 8080 } drop|udp dport 6443 drop")},
		"all nodes":               {chain("accept", "tcp dport 6443 ip saddr { 192.0.2.0/24, 198.51.100.1 } accept|tcp dport 6443 counter drop"), warns + "5", ""},
		"the masters alone":       {chain("accept", "tcp dport 6443 ip saddr 192.0.2.0/24 accept|tcp dport 6443 counter drop"), warns + "5", refuses + "5"},
		"them, for etcd":          {chain("accept", "ip saddr != 192.0.2.0/24 tcp dport 2379 reject with tcp reset"), warns + "4", ""},
		"a range":                 {chain("accept", "iif lo accept|ct state established,related accept|tcp dport 10000-11000 drop"), warns + "6", refuses + "6"},
		"one stranger":            {rules: chain("accept", "ip saddr 203.0.113.7 drop")},
		"the other version of IP": {chain("accept", "ip6 saddr != 2001:db8::/32 tcp dport 6443 drop"), warns + "4", ""},
		"a set over lines":        {chain("accept", "tcp dport 6443 ip saddr {|192.0.2.0/24, # masters|198.51.100.0/24|} accept|tcp dport 6443 drop"), warns + "8", ""},
		"a named set":             {chain("accept", "ip saddr @nodes accept|tcp dport 10250 drop"), warns + "5", warns + "5"},
		"one interface":           {chain("accept", "iifname eth1 tcp dport 10250 drop"), warns + "4", warns + "4"},
		"a policy, and enough":    {rules: chain("drop", "tcp dport { 2379-2380, 6443, 10250, 22623 } accept|udp dport 6081 accept")},
		"a policy, and less":      {chain("drop", "tcp dport { 2379-2380, 6443, 22623 } accept|udp dport 6081 accept"), warns + "3", refuses + "3"},
		"never loaded":            {plain("/etc/nftables/a.nft", lines("table inet a {|chain a {|type filter hook input priority 0;|tcp dport 6443 drop|}|}")), warns + "4", warns + "4"},
		"logged and counted":      {chain("accept", "tcp dport { 2379-2380, 6443, 22623 } accept|udp dport 6081 accept|counter packets 0 bytes 0 log prefix \"a b\" drop"), warns + "6", refuses + "6"},
		"comparisons":             {rules: chain("drop", "tcp dport >= 1024 accept|udp dport == 6081 accept")},
		"a comparison that drops": {chain("accept", "tcp dport 2379-6443 accept|tcp dport < 10251 drop"), warns + "5", refuses + "5"},
		"rules on one line":       {rules: chain("drop", "iif lo accept; ip protocol 6 accept; udp dport 6081 accept")},
		"states with spaces":      {rules: chain("drop", "ct state established, new accept")},
		"a chain on one line":     {plain(nftablesConf, lines("table inet a {|chain a { type filter hook input priority 0; tcp dport 6443 drop; }|}")), warns + "2", refuses + "2"},
		"the output chain":        {rules: plain(nftablesConf, lines("table inet a {|chain input { type filter hook output priority 0; policy drop; }|}"))},
		"commands":                {plain(nftablesConf, lines("add chain inet a b { type filter hook input priority 0; }|add rule inet a b tcp dport 6443 drop")), warns + "2", warns + "2"},
		"nft in a unit":           {runs("/usr/sbin/nft add rule inet filter INPUT tcp dport 6443 drop"), warns + "2", warns + "2"},
		"nft in a script":         {script(`f() {|nft add chain inet a b '{ type filter hook input priority 0; }'|nft "add rule inet a b tcp dport 6443 drop"|}`), warns + "4", warns + "4"},
		"opened before":           {rules: script("nft add rule a input tcp dport 6443 drop|nft insert rule a input accept")},
		"a table in a script":     {script("nft -f - <<END|table inet a {|chain a {|type filter hook input priority 0|tcp dport 6443 drop|}|}|END"), warns + "6", warns + "6"},
		"iptables in a unit":      {runs("/usr/sbin/iptables -A INPUT -p tcp --dport 6443 -j DROP"), warns + "2", warns + "2"},
		"iptables in a script":    {withMode("/usr/local/bin/a", 0o755, lines("#!/bin/sh|iptables -I INPUT ! -s 192.0.2.0/24 -p tcp --dport 10250 -j REJECT")), warns + "2", ""},
	} {
		t.Run(name, func(t *testing.T) {
			pool := poolOf(t, test.rules, enabled("nftables.service", ""))
			pool.Name = machineconfig.Master
			expect(t, Check(pool), test.offline)
			pool.Nodes = nodes
			expect(t, Check(pool), test.withCluster)
		})
	}
}
