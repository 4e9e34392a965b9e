package content

import (
	"path"
	"strings"
)

// command is one command line of systemd.service(5).
type command struct {
	// The value of the setting is only this command's part of the line.
	setting
	// words start with the program, less its prefixes.
	words []string
	// mayFail is set by the prefix -.
	mayFail bool
	// privileged is set by the prefix + or !, with which the command ignores User=.
	privileged bool
	unbalanced bool
	// needsShell is set by an operator such as > or && outside quotes.
	needsShell bool
}

// commands returns those that count for a key such as ExecStart. A lone semicolon puts two on one line.
func (u *unit) commands(key string) (commands []command) {
	for _, s := range u.list(u.section(), key) {
		next := command{setting: s}
		for rest := s.value; rest != ""; {
			var word string
			separates := rest == ";" || strings.HasPrefix(rest, "; ") || strings.HasPrefix(rest, ";\t")
			written, _, _ := strings.Cut(rest, " ")
			next.needsShell = next.needsShell || len(next.words) > 0 && isShellOperator(written)
			word, rest, next.unbalanced = cutWord(rest)
			switch {
			case separates && len(next.words) > 0:
				next.value = strings.TrimRight(strings.TrimSuffix(next.value, rest), "; \t")
				s.value = rest
				commands, next = append(commands, next), command{setting: s}
			case len(next.words) == 0:
				program := strings.TrimLeft(word, "-@:+!|")
				prefixes := word[:len(word)-len(program)]
				next.words, next.mayFail, next.privileged = []string{program}, strings.Contains(prefixes, "-"), strings.ContainsAny(prefixes, "+!")
			default:
				next.words = append(next.words, word)
			}
		}
		if len(next.words) > 0 {
			commands = append(commands, next)
		}
	}
	return commands
}

// cutWord takes the first word off a command line, without its quotes. It leaves escapes as they are.
func cutWord(text string) (word, rest string, unbalanced bool) {
	var unquoted strings.Builder
	var quote byte
	for i := 0; i < len(text); i++ {
		switch character := text[i]; {
		case character == '\\' && i+1 < len(text):
			unquoted.WriteString(text[i : i+2])
			i++
		case quote == 0 && (character == ' ' || character == '\t'):
			return unquoted.String(), strings.TrimLeft(text[i:], " \t"), false
		case quote == 0 && (character == '"' || character == '\''):
			quote = character
		case quote != 0 && character == quote:
			quote = 0
		default:
			unquoted.WriteByte(character)
		}
	}
	return unquoted.String(), "", quote != 0
}

func (c *checker) checkCommands(u *unit) {
	var firewall []line
	for _, key := range []string{"ExecCondition", "ExecStartPre", "ExecStart", "ExecStartPost", "ExecReload", "ExecStopPre", "ExecStop", "ExecStopPost"} {
		for _, command := range u.commands(key) {
			switch program := command.words[0]; {
			case command.unbalanced:
				c.report(refusalIf(!command.mayFail), unitLoadCheck, command.spot(), "a quote is not closed, so systemd refuses the command",
					`close it; a command that spans lines needs a \ at the end of each but the last`)
			case strings.Contains(program, "/") && !path.IsAbs(program) && program[0] != '%':
				c.report(refusalIf(!command.mayFail), unitLoadCheck, command.spot(), "the program is a relative path, so systemd refuses the command",
					"start the line with the program's absolute path; systemd expands no variable there")
			case command.needsShell:
				c.warn(unitLoadCheck, command.spot(), "systemd runs no shell, so the program gets an operator such as >, | or && as an argument",
					"write /bin/sh -c '...' around the command, or give each command a line of its own")
				fallthrough
			default:
				c.checkScriptRun(u, command)
				c.checkSysctlWrite(line{command.value, command.spot()})
			}
			if strings.Contains(command.value, "tables ") || strings.Contains(command.value, "nft ") {
				firewall = append(firewall, line{command.value, command.spot()})
			}
		}
	}
	c.checkIPTablesLines(firewall)
	c.checkNFTCommands(firewall)
}
