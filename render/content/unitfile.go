package content

import (
	"strings"

	"nodeperch.dev/perch/render"
)

// unitFile is a unit or a drop-in, parsed as systemd.syntax(7) says.
type unitFile struct {
	*text
	settings []setting
	// headers have only a section and a line.
	headers []setting
	broken  []brokenLine
}

// setting is one assignment, with its continuation lines joined.
type setting struct {
	section, key, value string
	file                *unitFile
	line                int
}

func (s setting) spot() spot { return s.file.spot(s.line, s.key+"="+s.value) }

// wordSpot is for a mistake in one word of a list, which stays the same mistake when the other words change.
func (s setting) wordSpot(word string) spot { return s.file.spot(s.line, s.key+"="+word) }

// brokenLine is a line that systemd cannot parse.
type brokenLine struct {
	line       int
	text       string
	severity   Severity
	cause, fix string
}

// systemd also ends a line at a carriage return that stands alone.
var unitLineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

func parseUnitFile(t *text) *unitFile {
	f := &unitFile{text: t}
	var joined strings.Builder
	number, first, previous := 0, 0, ""
	for written := range strings.Lines(unitLineEnds.Replace(strings.TrimPrefix(t.data, byteOrderMark))) {
		number++
		written = strings.TrimSuffix(written, "\n")
		if trimmed := strings.TrimSpace(written); strings.HasPrefix(trimmed, "#") || strings.HasPrefix(trimmed, ";") {
			continue
		}
		if joined.Len() == 0 {
			first = number
		}
		if backslashes := len(written) - len(strings.TrimRight(written, `\`)); backslashes%2 == 1 {
			joined.WriteString(written[:len(written)-1] + " ")
			continue
		}
		f.add(strings.TrimSpace(joined.String()+written), first, previous)
		joined.Reset()
		previous = written
	}
	f.add(strings.TrimSpace(joined.String()), first, previous)
	return f
}

func (f *unitFile) add(text string, number int, previous string) {
	fail := func(severity Severity, cause, fix string) {
		f.broken = append(f.broken, brokenLine{number, text, severity, cause, fix})
	}
	switch key, value, isSetting := strings.Cut(text, "="); {
	case text == "":
	case text[0] == '[' && len(text) > 2 && strings.IndexByte(text, ']') == len(text)-1:
		f.headers = append(f.headers, setting{section: text[1 : len(text)-1], file: f, line: number})
	case text[0] == '[':
		fail(RefuseUnlessLive, "this is a broken section header", "write [Section] alone on its line, and start the contents with |, not >")
		f.headers = append(f.headers, setting{file: f, line: number}) // The lines below are not to blame for their header.
	case len(f.headers) == 0:
		fail(RefuseUnlessLive, "this comes before any section", "start with a header such as [Unit] or [Service]")
	case isSetting && key != "":
		f.settings = append(f.settings, setting{f.headers[len(f.headers)-1].section, strings.TrimSpace(key), strings.TrimSpace(value), f, number})
	case strings.HasSuffix(strings.TrimSpace(previous), `\`):
		fail(RefuseIfNew, "systemd drops this, because the line above has a space after its backslash", "remove that space")
	default:
		fail(RefuseUnlessLive, "this is not Key=value", `end the line above with \ to continue it`)
	}
}

// UnitSyntax returns the first line of a unit or drop-in that systemd cannot parse. It serves for a config that Ignition refuses,
// and that therefore has no part in any pool. The problem has no Field.
func UnitSyntax(name, contents string) (problem render.Problem, found bool) {
	f := parseUnitFile(&text{name: name, data: contents})
	if f.broken == nil {
		return problem, false
	}
	first := f.broken[0]
	return render.Problem{Cause: f.spot(first.line, "").describe(first.cause), Fix: first.fix, ContentLine: first.line}, true
}
