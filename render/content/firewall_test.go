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
