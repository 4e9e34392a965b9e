package secrets

import (
	"regexp"
	"slices"
	"strings"
)

// holdsMultilineCredential reports whether a credential is on a different line from its name, where MaskCredentials misses
// it.
func holdsMultilineCredential(text string) bool {
	syntax := credentials()
	afterKey, afterFlag := false, false
	for line := range strings.Lines(text) {
		value := strings.TrimSpace(line)
		if value == "" || value[0] == '#' {
			continue
		}
		isMapping := strings.Contains(value+" ", ": ")
		if afterKey && !isMapping || afterFlag && !startsWithFlag(value) {
			return true
		}
		suspect := mayHoldCredential(line)
		matches := func(pattern *regexp.Regexp) bool { return suspect && len(credentialMatches(pattern, line)) > 0 }
		if matches(syntax.nextLine) || strings.Contains(line, "<<") && matches(syntax.hereDocument) {
			return true
		}
		afterKey, afterFlag = matches(syntax.bareKey), strings.Contains(line, "--") && matches(syntax.bareFlag) && !endsInSwitch(value)
	}
	return continuesIntoCredential(text)
}

// endsInSwitch reports whether the last flag of a line takes no value, as --no-ask-password does not.
func endsInSwitch(line string) bool {
	flag := line[strings.LastIndex(line, "--")+2:]
	return slices.ContainsFunc([]string{"no-", "ask-", "prompt-"}, func(prefix string) bool { return strings.HasPrefix(flag, prefix) })
}

// startsWithFlag also takes a flag that is an item of a YAML or JSON list.
func startsWithFlag(line string) bool {
	return strings.HasPrefix(strings.TrimLeft(strings.TrimPrefix(line, "- "), ` "'`), "--")
}

// continuesIntoCredential looks at each command that a backslash or a pipe continues over several lines.
func continuesIntoCredential(text string) bool {
	var parts []string
	for line := range strings.Lines(text) {
		part, continued := strings.CutSuffix(strings.TrimSpace(line), `\`)
		if parts = append(parts, part); continued || strings.HasSuffix(part, "|") {
			continue
		}
		if showsOnlyWhenJoined(parts) {
			return true
		}
		parts = parts[:0]
	}
	return showsOnlyWhenJoined(parts)
}

// showsOnlyWhenJoined reports whether a command has a credential that none of its lines gives away alone, as when curl is on one
// line and -u on the next.
func showsOnlyWhenJoined(parts []string) bool {
	joined := strings.Join(parts, " ")
	if len(parts) < 2 || !mayHoldCredential(joined) {
		return false
	}
	starts, offset := map[int]bool{}, 0
	for _, part := range parts {
		for _, span := range embeddedValues(part) {
			starts[offset+span.start] = true
		}
		offset += len(part) + 1
	}
	return slices.ContainsFunc(embeddedValues(joined), func(span textSpan) bool { return !starts[span.start] })
}
