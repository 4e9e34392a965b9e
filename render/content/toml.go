package content

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"

	"nodeperch.dev/perch/render"
)

// tomlFormat describes a TOML file. The programs of a node read theirs with the library that Perch uses here.
type tomlFormat struct {
	check string
	// outcome says what happens if the file cannot be loaded.
	outcome string
	// keys gives the type of each known key, as toml.MetaData names it, by its dotted path.
	keys map[string]string
}

// tomlKeys builds the keys of a format from lists of names. Each list is filed under its table and its type, as in "storage String".
func tomlKeys(lists map[string]string) map[string]string {
	keys := map[string]string{}
	for heading, names := range lists {
		table, kind, _ := strings.Cut(heading, " ")
		for name := range strings.FieldsSeq(names) {
			keys[strings.TrimPrefix(table+"."+name, ".")] = kind
		}
	}
	return keys
}

// decodeTOML fills a struct from a text, and reports syntax, types and misspelt keys. It fails if the file would not load.
func (c *checker) decodeTOML(t *text, format tomlFormat, into any) (ok bool) {
	if nestsDeeply(t.data) {
		return false
	}
	var document toml.Primitive
	meta, err := toml.Decode(t.data, &document)
	if syntax, isSyntax := errors.AsType[toml.ParseError](err); isSyntax {
		cause, fix := "this is not TOML", "put text in quotes, and close each bracket and quote"
		if strings.Contains(syntax.Message, "already") {
			cause, fix = "a table or key is defined twice", "keep one, and gather a table's keys under one header"
		}
		c.refuse(format.check, t.unparsable(t.lineAt(min(syntax.Position.Start, len(t.data)-1))), cause+", so "+format.outcome, fix)
	}
	if err != nil || !c.checkTOMLKeys(t, format, meta) {
		return false
	}
	if err := meta.PrimitiveDecode(document, into); err != nil {
		c.refuse(format.check, t.unparsable(lineInError(err)), "a value has the wrong type, so "+format.outcome,
			"check its quotes and brackets; a list of tables has headers such as [[name]]")
		return false
	}
	return true
}

// checkTOMLKeys reports whether each known key has its type. An unknown key may be of another release, so only a near miss is warned of.
func (c *checker) checkTOMLKeys(t *text, format tomlFormat, meta toml.MetaData) (ok bool) {
	wanted := map[string]string{
		"String": "text in quotes", "Bool": "true or false without quotes", "Integer": "a number without quotes", "Array": "a list in [ and ]",
	}
	known, unknown := slices.Sorted(maps.Keys(format.keys)), 0
	ok = true
	for _, key := range meta.Keys() {
		name, kind := strings.Join(key, "."), meta.Type(key...)
		switch want := format.keys[strings.ToLower(name)]; {
		case wanted[want] != "" && kind != want:
			c.refuse(format.check, t.findKey(key), name+" has the wrong type, so "+format.outcome, "write "+wanted[want])
			ok = false
		case want == "" && !strings.HasSuffix(kind, "Hash") && unknown < 10*maxRepeats:
			unknown++ // The search for the meant key is slow. This limit hides only warnings.
			if meant := meantKey(name, known); meant != "" {
				c.warn(format.check, t.findKey(key), "this key is unknown in its table, and is ignored", fmt.Sprintf("did you mean %s?", meant))
			}
		}
	}
	return ok
}

// findKey returns the line that sets a key below its table's header. Other tables often have a key of the same name.
func (t *text) findKey(key toml.Key) spot {
	at := t.spot(0, strings.Join(key, "."))
	at.findLine = func() int { return t.lineOfKey(key) }
	return at
}

func (t *text) lineOfKey(key toml.Key) int {
	bare := strings.NewReplacer(" ", "", "\t", "", `"`, "", "'", "", "[", "")
	want, table := strings.Join(key, "."), ""
	for l := range t.lines("#") {
		if header, _, closed := strings.Cut(l.text, "]"); l.text[0] == '[' && closed {
			table = bare.Replace(header) + "."
		} else if name, _, _ := strings.Cut(l.text, "="); table+bare.Replace(name) == want {
			return l.spot.line
		}
	}
	return t.lineWith(key[len(key)-1])
}

// meantKey returns the known key that a dotted one misspells, or that has its name in another table.
func meantKey(key string, known []string) string {
	cut := func(key string) (table, name string) {
		i := strings.LastIndexByte(key, '.') + 1
		return key[:i], key[i:]
	}
	table, name := cut(key)
	elsewhere := ""
	for _, choice := range known {
		choiceTable, choiceName := cut(choice)
		// A table below a known one has names of its own, as that of a CRI-O runtime has.
		nested := choiceTable != "" && strings.HasPrefix(table, choiceTable) && strings.Count(table, ".") > strings.Count(choiceTable, ".")+1
		switch {
		case choiceTable == table && render.Nearest(name, []string{choiceName}) != "", choiceName == name && resembles(table, choiceTable):
			return choice
		case choiceName == name && !nested:
			elsewhere = cmp.Or(elsewhere, choice)
		}
	}
	return elsewhere
}

// resembles reports whether a table's name is a known one that is misspelt, or that lacks its first part, as mirror does for registry.mirror.
func resembles(table, known string) bool {
	return table != "" && (strings.HasSuffix(known, "."+table) || render.Nearest(table, []string{known}) != "")
}

// nestsDeeply spots input on which the TOML parser would take minutes or gigabytes.
func nestsDeeply(data string) bool {
	depth, dots := 0, 0
	for _, character := range []byte(data) {
		switch character {
		case '[', '{':
			depth++
		case ']', '}':
			depth = max(0, depth-1)
		case '.':
			dots++
		case '\n', ',':
			dots = 0
		}
		if depth > 100 || dots > 100 {
			return true
		}
	}
	return false
}
