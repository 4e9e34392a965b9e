package content

import (
	"regexp"
	"slices"
	"strings"
)

const nftablesConf = "/etc/sysconfig/nftables.conf"

// checkNFTables reads the input chains of an nft(8) script that has one rule on each line.
func (c *checker) checkNFTables(f *file, t *text) {
	// Rules that are added by command, or in another file, may open what a chain closes.
	certain := c.loadsRules(f) && !regexp.MustCompile(`(?m)^\s*(include|add rule|insert rule)\s`).MatchString(t.data)
	var chain []line
	family, depth := "", 0
	for l := range t.joinedLines() {
		switch {
		case len(chain) > 0:
			chain = append(chain, l)
			if depth += strings.Count(l.text, "{") - strings.Count(l.text, "}"); depth < 0 {
				c.checkChain(parseNFTChain(chain), certain && family == "inet")
				chain, depth = nil, 0
			}
		case strings.HasPrefix(l.text, "table "):
			family = strings.Fields(l.text)[1]
		case strings.HasPrefix(l.text, "flush ruleset"):
			c.warn(firewallCheck, l.spot, "this also removes the rules of the kubelet and the pod network", "flush only your own table")
		case strings.Contains(l.text, "hook input") && !strings.HasSuffix(l.text, "}") && (family == "inet" || family == "ip"):
			chain = []line{l}
		}
	}
}

// parseNFTChain returns the rules of a chain, and last its policy if that drops.
func parseNFTChain(lines []line) (rules []rule) {
	// A set in braces is one word.
	words := regexp.MustCompile(`\{[^{}]*\}|"[^"]*"|#.*|[^\s;]+`)
	var policy []rule
	for i := 0; i < len(lines); i++ {
		first, parts := lines[i], []string{lines[i].text}
		// A set may span lines.
		for open := strings.Count(first.text, "{") > strings.Count(first.text, "}"); open && i+1 < len(lines); open = !strings.Contains(lines[i].text, "}") {
			i++
			part, _, _ := strings.Cut(lines[i].text, "#")
			parts = append(parts, part)
		}
		switch r, decides := parseNFTRule(words.FindAllString(strings.Join(parts, " "), -1)); {
		case strings.Contains(first.text, "policy drop"):
			policy = []rule{{drops: true, spot: first.spot}}
		case decides && !strings.Contains(first.text, "policy accept"):
			r.spot = first.spot
			rules = append(rules, r)
		}
	}
	return append(rules, policy...)
}

// loadsRules reports whether an enabled unit loads a script.
func (c *checker) loadsRules(f *file) bool {
	return slices.ContainsFunc(c.units, func(u *unit) bool {
		return u.isEnabled() && !u.masked && (u.names(f.Path) || u.name == "nftables.service" && f.Path == nftablesConf)
	})
}

// parseNFTRule returns a rule, and whether that can decide on a new TCP or UDP connection from another node.
func parseNFTRule(words []string) (r rule, decides bool) {
	for len(words) > 0 {
		word := words[0]
		switch words = words[1:]; word {
		case "accept", "drop", "reject":
			r.drops = word != "accept"
			return r, true
		case "jump", "goto", "return", "vmap", "queue":
			r.unclear = true
			return r, true
		case "counter", "log", "ip", "ip6", "th", "ct", "meta":
		case "tcp", "udp", "sctp":
			r.protocol = word
		case "icmp", "icmpv6":
			return r, false
		default:
			var values []string
			var others bool
			if values, others, words = cutNFTValues(words); !r.addNFTMatch(word, values, others) {
				return r, false
			}
		}
	}
	return r, false
}

// cutNFTValues takes the value or set that a match compares with. It leaves a verdict alone, since not every word has a value.
func cutNFTValues(words []string) (values []string, others bool, rest []string) {
	if others = len(words) > 0 && words[0] == "!="; others {
		words = words[1:]
	}
	if len(words) == 0 || slices.Contains([]string{"accept", "drop", "reject", "jump", "goto", "return", "vmap"}, words[0]) {
		return nil, others, words
	}
	return strings.FieldsFunc(words[0], func(r rune) bool { return strings.ContainsRune("{}, \t\"", r) }), others, words[1:]
}

// addNFTMatch reports whether a new connection from another node can meet a condition.
func (r *rule) addNFTMatch(key string, values []string, others bool) bool {
	switch value := strings.Join(values, ","); {
	case key == "dport":
		r.setPorts(values, others)
	case key == "saddr":
		r.setSources(values, others)
	case (key == "iif" || key == "iifname") && value == "lo", key == "direction" && value == "reply":
		return others
	case key == "state" && value != "":
		return slices.Contains(values, "new") != others
	case (key == "protocol" || key == "l4proto" || key == "nexthdr") && len(values) == 1 && !others:
		r.protocol = value
	default:
		r.unclear = true
	}
	return true
}
