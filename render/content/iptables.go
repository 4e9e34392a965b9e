package content

import (
	"slices"
	"strings"
)

// checkIPTables reads a file for iptables-restore, or a script that calls iptables. It only warns, because the order in which
// such rules end up is not known here. For the same reason, any rule that accepts is taken to come first.
func (c *checker) checkIPTables(_ *file, t *text) {
	c.checkIPTablesLines(slices.Collect(t.joinedLines()))
}

func (c *checker) checkIPTablesLines(lines []line) {
	var accepting, dropping []rule
	for _, l := range lines {
		r, decides := parseIPTablesRule(strings.Fields(l.text))
		if r.spot = l.spot; decides && r.drops {
			dropping = append(dropping, r)
		} else if decides {
			accepting = append(accepting, r)
		}
	}
	if len(dropping) > 0 {
		c.checkChain(append(accepting, dropping...), false)
	}
}

// parseIPTablesRule returns a rule of the chain INPUT, and whether that can decide on a new connection from another node.
func parseIPTablesRule(words []string) (r rule, decides bool) {
	option := func(names ...string) (value string, negated bool) {
		i := slices.IndexFunc(words, func(word string) bool { return slices.Contains(names, word) })
		if i < 0 || i+1 == len(words) {
			return "", false
		}
		return strings.Trim(words[i+1], `"';`), i > 0 && words[i-1] == "!"
	}
	if policy, _ := option(":INPUT", "INPUT"); policy == "DROP" {
		return rule{drops: true}, true
	}
	chain, _ := option("-A", "-I", "--append", "--insert")
	target, _ := option("-j", "--jump")
	device, _ := option("-i", "--in-interface")
	state, _ := option("--state", "--ctstate")
	r.protocol, _ = option("-p", "--protocol")
	r.drops = target == "DROP" || target == "REJECT"
	r.unclear = device != "" || !r.drops && target != "ACCEPT"
	if ports, negated := option("--dport", "--dports", "--destination-port"); ports != "" {
		r.setPorts(strings.Split(ports, ","), negated)
	}
	if sources, negated := option("-s", "--source"); sources != "" {
		r.setSources(strings.Split(sources, ","), negated)
	}
	return r, chain == "INPUT" && target != "LOG" && device != "lo" && (state == "" || strings.Contains(state, "NEW"))
}
