package content

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const nftablesConf = "/etc/sysconfig/nftables.conf"

func isNFTScript(name string) bool {
	return path.Ext(name) == ".nft" || matchesAny(name, nftablesConf, "/etc/nftables.conf", "/etc/nftables/")
}

// checkNFTables reads the input chains of an nft(8) script.
func (c *checker) checkNFTables(f *file, t *text) {
	// Rules that are added by command, or in another file, may open what a chain closes.
	certain := c.loadsRules(f) && !regexp.MustCompile(`(?m)^\s*(include|add rule|insert rule)\s`).MatchString(t.data)
	c.checkNFTStatements(splitNFT(slices.Collect(t.joinedLines())), certain)
}

// checkNFTCommands reads the calls of nft in a shell script or a unit, and the tables that a script feeds to it. It only warns,
// because it does not follow the shell's conditions.
func (c *checker) checkNFTCommands(lines []line) {
	if len(lines) == 0 {
		return
	}
	call, unquote := regexp.MustCompile(`\bnft\s+(.*)`), strings.NewReplacer(`\;`, ";", `\{`, "{", `\}`, "}", "'", "", `"`, "")
	var kept []line
	depth := 0
	for _, l := range lines {
		if found := call.FindStringSubmatch(l.text); found != nil && depth <= 0 {
			kept = append(kept, line{unquote.Replace(found[1]), l.spot})
		} else if depth > 0 || strings.HasPrefix(l.text, "table ") {
			kept, depth = append(kept, l), depth+strings.Count(l.text, "{")-strings.Count(l.text, "}")
		}
	}
	c.checkNFTStatements(splitNFT(kept), false)
}

func (c *checker) checkNFTStatements(statements []nftStatement, certain bool) {
	chains := map[string]*nftChain{}
	for _, s := range statements {
		if slices.Equal(s.words[:min(2, len(s.words))], []string{"flush", "ruleset"}) {
			c.warn(firewallCheck, s.spot, "this also removes the rules of the kubelet and the pod network", "flush only your own table")
		}
		if name, words := s.chain(); len(name) == 3 && len(words) > 0 && (name[0] == "inet" || name[0] == "ip") {
			key := strings.Join(name, " ")
			if chains[key] == nil {
				chains[key] = &nftChain{namedInput: strings.EqualFold(name[2], "input")}
			}
			chains[key].add(s, words)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(chains)) {
		// A command may add to a chain that another file hooks, and then only the chain's name tells.
		if chain := chains[key]; chain.hook == "input" || chain.hook == "" && chain.namedInput && chain.byCommand {
			c.checkChain(append(chain.rules, chain.policy...), certain && strings.HasPrefix(key, "inet "))
		}
	}
}

// nftChain gathers what a script says of one chain.
type nftChain struct {
	hook                  string
	namedInput, byCommand bool
	// policy has one rule if the chain drops what no other rule decides on.
	rules, policy []rule
}

func (chain *nftChain) add(s nftStatement, words []string) {
	chain.byCommand = chain.byCommand || s.within == ""
	switch r, decides := parseNFTRule(words); {
	case len(words) > 3 && words[0] == "type" && words[2] == "hook":
		chain.hook = words[3]
	case words[0] == "policy":
		if chain.policy = nil; slices.Contains(words, "drop") {
			chain.policy = []rule{{drops: true, spot: s.spot}}
		}
	case decides && s.words[0] == "insert":
		r.spot = s.spot
		chain.rules = slices.Insert(chain.rules, 0, r)
	case decides:
		r.spot = s.spot
		chain.rules = append(chain.rules, r)
	}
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
		case "counter":
			// nft list ruleset prints the counts, and people keep that as their file.
			if len(words) > 3 && words[0] == "packets" {
				words = words[4:]
			}
		case "log", "ip", "ip6", "th", "ct", "meta":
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
	operator := ""
	if len(words) > 1 && slices.Contains([]string{"==", "!=", "<", "<=", ">", ">="}, words[0]) {
		operator, words = words[0], words[1:]
	}
	if others = operator == "!="; strings.ContainsAny(operator, "<>") {
		return []string{nftRange(operator, words[0])}, false, words[1:]
	}
	if len(words) == 0 || slices.Contains([]string{"accept", "drop", "reject", "jump", "goto", "return", "vmap"}, words[0]) {
		return nil, others, words
	}
	return strings.FieldsFunc(words[0], func(r rune) bool { return strings.ContainsRune("{}, \t\"", r) }), others, words[1:]
}

// nftRange turns a comparison with a port's number into a range. Any other value counts as a variable, which makes the rule unclear.
func nftRange(operator, value string) string {
	port, err := strconv.Atoi(value)
	if err != nil {
		return "$" + value
	}
	limits := map[string][2]int{"<": {0, port - 1}, "<=": {0, port}, ">": {port + 1, math.MaxUint16}, ">=": {port, math.MaxUint16}}[operator]
	return fmt.Sprintf("%d-%d", limits[0], limits[1])
}

// addNFTMatch reports whether a new connection from another node can meet a condition.
func (r *rule) addNFTMatch(key string, values []string, others bool) bool {
	switch value := strings.Join(values, ","); {
	case key == "prefix" || key == "level": // These belong to log, and are no conditions.
	case key == "dport":
		r.setPorts(values, others)
	case key == "saddr":
		r.setSources(values, others)
	case slices.Contains([]string{"iif lo", "iifname lo", "direction reply"}, key+" "+value):
		return others
	case key == "state" && value != "":
		return slices.Contains(values, "new") != others
	case slices.Contains([]string{"protocol", "l4proto", "nexthdr"}, key) && len(values) == 1 && !others:
		r.protocol = cmp.Or(map[string]string{"6": "tcp", "17": "udp"}[value], value)
	default:
		r.unclear = true
	}
	return true
}
