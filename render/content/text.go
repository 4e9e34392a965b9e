package content

import (
	"iter"
	"regexp"
	"strconv"
	"strings"
)

const byteOrderMark = "\ufeff"

// text is the contents of a file, a unit or a drop-in.
type text struct {
	name, data string
	at         place
}

// line is a line of a text, without the spaces around it.
type line struct {
	text string
	spot spot
}

// lines yields the lines that are neither empty nor start with one of the comment characters.
func (t *text) lines(comments string) iter.Seq[line] {
	return func(yield func(line) bool) {
		number := 0
		for written := range strings.Lines(t.data) {
			number++
			written = strings.TrimSpace(written)
			if written != "" && strings.IndexByte(comments, written[0]) < 0 && !yield(line{written, t.spot(number, written)}) {
				return
			}
		}
	}
}

// joinedLines is lines for a format in which # starts a comment, and a final backslash continues a line.
func (t *text) joinedLines() iter.Seq[line] {
	return func(yield func(line) bool) {
		var parts []string
		var first spot
		for l := range t.lines("#") {
			if len(parts) == 0 {
				first = l.spot
			}
			part, continued := strings.CutSuffix(l.text, `\`)
			if parts = append(parts, part); continued {
				continue
			}
			first.evidence, parts = strings.Join(parts, " "), nil
			if !yield(line{first.evidence, first}) {
				return
			}
		}
	}
}

func (t *text) spot(number int, evidence string) spot {
	return spot{place: t.at, name: t.name, line: number, evidence: evidence}
}

// unparsable is the spot of a syntax error. Any edit of a file that cannot be parsed makes that a new mistake.
func (t *text) unparsable(number int) spot { return t.spot(number, t.data) }

// find returns the first line that has a word, for parsers that keep no positions.
func (t *text) find(word string) spot {
	at := t.spot(0, word)
	at.findLine = func() int { return t.lineWith(word) }
	return at
}

func (t *text) lineWith(word string) int {
	for l := range t.lines("#") {
		if strings.Contains(l.text, word) {
			return l.spot.line
		}
	}
	return 0
}

// lineAt returns the number of the line that has the byte at an offset.
func (t *text) lineAt(offset int) int {
	return 1 + strings.Count(t.data[:max(0, min(offset, len(t.data)))], "\n")
}

// lineInError returns the line that an error of the TOML or YAML library names, or 0. The rest of the error may quote the file.
func lineInError(err error) (number int) {
	if found := regexp.MustCompile(`(?:toml|yaml): line (\d+)`).FindStringSubmatch(err.Error()); found != nil {
		number, _ = strconv.Atoi(found[1])
	}
	return number
}

// flaw is a mistake in a format that keeps no positions. The word is one that the faulty line has.
type flaw struct{ word, cause, fix string }

func (c *checker) refuseFlaws(check string, t *text, outcome string, flaws []flaw) {
	// Two flaws may look alike, as two mirrors without a location do. Counting them makes a further one a new mistake.
	seen := map[flaw]int{}
	for _, found := range flaws {
		seen[found]++
		at := t.find(found.word)
		at.evidence += "\x00" + strconv.Itoa(seen[found])
		c.refuse(check, at, found.cause+", so "+outcome, found.fix)
	}
}
