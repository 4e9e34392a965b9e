package content

import (
	"regexp"
	"strings"
)

// checkSudoers finds the commonest mistakes in sudoers(5). It does not parse the whole grammar.
func (c *checker) checkSudoers(f *file, t *text) {
	if f.mode()&0o002 != 0 || !f.ownedByRoot() {
		c.refuse(sudoersCheck, f.modeSpot(), "others than root can change the file, so sudo does not read it", "let root own it, with mode 0440", f.at)
	}
	c.checkSudoersRules(t)
}

func (c *checker) checkSudoersRules(t *text) {
	const skipped = ", so sudo skips the line"
	// Each of these follows the first = of a rule, and perhaps a list of users to run as.
	tagWithoutColon := regexp.MustCompile(`^\s*(\([^)]*\))?\s*(NO)?(PASSWD|SETENV|EXEC)\s+[^\s:]`)
	relativeCommand := regexp.MustCompile(`^\s*(\([^)]*\))?\s*([A-Z_]+\s*:\s*)*([a-z][a-z0-9_.-]*)(\s|,|$)`)
	unclosed := regexp.MustCompile(`^\s*\([^)]*$`)
	// sudo takes a CR after ALL or an alias for part of the line end, but not one after a path or its arguments.
	endsInPath := regexp.MustCompile(`(^|[:),\s!])/[^#,]*$`)
	written := strings.Split(t.data, "\n")
	for l := range t.joinedLines() {
		subject, rule, isRule := strings.Cut(l.text, "=")
		command := relativeCommand.FindStringSubmatch(rule)
		switch {
		case strings.HasPrefix(l.text, "Defaults") || strings.HasPrefix(l.text, "@include") || strings.Contains(subject, "_Alias"):
		case !isRule || !strings.ContainsAny(strings.TrimSpace(subject), " \t") || unclosed.MatchString(rule):
			c.refuse(sudoersCheck, l.spot, "this is not a rule"+skipped, "write it like %ops ALL=(ALL) ALL")
		case tagWithoutColon.MatchString(rule):
			c.refuse(sudoersCheck, l.spot, "a tag has no colon"+skipped, "write it like NOPASSWD: ALL")
		case command != nil && command[3] != "sudoedit" && command[3] != "list":
			c.refuse(sudoersCheck, l.spot, "a command is not an absolute path"+skipped, "write it like /usr/bin/systemctl")
		case endsInPath.MatchString(rule) && written[l.spot.line-1] == l.text+"\r":
			c.refuse(sudoersCheck, l.spot, "a command has a Windows line end (CRLF)"+skipped, saveWithLF)
		}
	}
}
