package content

import (
	"regexp"
	"slices"
	"strings"
)

// nftStatement is a command, a rule or a declaration of nft(8). A set in braces is one of its words.
type nftStatement struct {
	// within names what the statement is in, as in "table inet a chain b".
	within string
	words  []string
	spot   spot
}

// nftSplitter cuts lines into statements. A statement ends at a semicolon or with its line, unless a set is still open.
type nftSplitter struct {
	statements []nftStatement
	next       nftStatement
	// blocks are the heads of the open tables and chains.
	blocks []string
	// set is what has been read of an open set, and sets counts its open braces.
	set  []string
	sets int
}

// maxNFTBlocks is far more than nft nests. It keeps a garbled file from costing much time.
const maxNFTBlocks = 8

func splitNFT(lines []line) []nftStatement {
	// A list such as "established, related" is one word.
	tokens := regexp.MustCompile(`"[^"]*"|#.*|[{};]|(?:,\s+|[^\s{};"#])+`)
	var s nftSplitter
	for _, l := range lines {
		for _, token := range tokens.FindAllString(l.text, -1) {
			if token[0] != '#' && len(s.blocks) < maxNFTBlocks {
				s.add(token, l.spot)
			}
		}
		if s.sets == 0 {
			s.end()
		}
	}
	return s.statements
}

func (s *nftSplitter) add(token string, at spot) {
	if len(s.next.words) == 0 {
		s.next.spot = at
	}
	switch {
	case s.sets > 0 || token == "{" && !s.opensBlock():
		s.addToSet(token)
	case token == "{":
		s.blocks, s.next.words = append(s.blocks, strings.Join(s.next.words, " ")), nil
	case token == "}":
		s.end()
		s.blocks = s.blocks[:max(0, len(s.blocks)-1)]
	case token == ";":
		s.end()
	default:
		s.next.words = append(s.next.words, token)
	}
}

// opensBlock reports whether a brace starts the body of a table or a chain.
func (s *nftSplitter) opensBlock() bool {
	head := s.next.words[:min(2, len(s.next.words))]
	return slices.Contains(head, "table") || slices.Contains(head, "chain")
}

func (s *nftSplitter) addToSet(token string) {
	s.set = append(s.set, token)
	switch token {
	case "{":
		s.sets++
	case "}":
		s.sets--
	}
	if s.sets == 0 {
		s.next.words, s.set = append(s.next.words, strings.Join(s.set, " ")), nil
	}
}

func (s *nftSplitter) end() {
	if len(s.next.words) > 0 {
		s.next.within = strings.Join(s.blocks, " ")
		s.statements = append(s.statements, s.next)
	}
	s.next = nftStatement{}
}

// chain returns the family, table and name of the chain that a statement is in or adds to, and the words of its rule.
func (s nftStatement) chain() (name, words []string) {
	name, words = strings.Fields(s.within), s.words
	switch {
	case len(words) > 4 && words[1] == "rule" && (words[0] == "add" || words[0] == "insert"):
		length := 2
		if isNFTFamily(words[2]) {
			length++
		}
		name, words = words[2:2+length], words[2+length:]
	case slices.Contains(name, "chain"):
		name = slices.DeleteFunc(name, func(word string) bool { return slices.Contains([]string{"add", "create", "table", "chain"}, word) })
	default:
		return nil, nil
	}
	if len(name) == 2 {
		name = append([]string{"ip"}, name...) // That is the default family.
	}
	return name, words
}

func isNFTFamily(word string) bool {
	return slices.Contains([]string{"ip", "ip6", "inet", "arp", "bridge", "netdev"}, word)
}
