package content

import (
	"path"
	"slices"
	"strings"
)

// unwrap returns the command that a program such as env or timeout runs, or the same words if they start with no such program.
func unwrap(words []string) []string {
	wrappers := []string{"chrt", "env", "exec", "flock", "ionice", "nice", "nohup", "setsid", "sudo", "taskset", "timeout"}
	for len(words) > 0 && slices.Contains(wrappers, path.Base(words[0])) {
		// Options, variables and numbers come before the program, and so does the file that flock locks.
		if path.Base(words[0]) == "flock" {
			words = words[max(0, slices.IndexFunc(words[1:], path.IsAbs)+1):]
		}
		words = words[1:]
		for len(words) > 0 && (words[0] == "" || strings.IndexAny(words[0], "-0123456789") == 0 || strings.Contains(words[0], "=")) {
			words = words[1:]
		}
	}
	return words
}

// shellCommands returns the simple commands in a line of shell, each without its wrappers. It pays no heed to quotes.
func shellCommands(text string) (commands [][]string) {
	text, _, _ = strings.Cut(text, " #")
	for command := range strings.FieldsFuncSeq(text, func(r rune) bool { return strings.ContainsRune(";&|", r) }) {
		words := strings.Fields(command)
		for len(words) > 0 && slices.Contains([]string{"if", "then", "else", "do", "while", "until", "!"}, words[0]) {
			words = words[1:]
		}
		if words = unwrap(words); len(words) > 0 {
			commands = append(commands, words)
		}
	}
	return commands
}

// shellInput returns what a shell is told to run: a script's path, or with -c a command line.
func shellInput(words []string) (input string, isCommandLine bool) {
	if !slices.Contains([]string{"sh", "bash"}, path.Base(words[0])) {
		return "", false
	}
	for i := 1; i < len(words); i++ {
		switch word := words[i]; {
		case strings.HasPrefix(word, "--"):
		case strings.HasPrefix(word, "-"):
			isCommandLine = isCommandLine || strings.Contains(word, "c")
			if strings.HasSuffix(word, "o") {
				i++ // The name of an option follows, as in -euo pipefail.
			}
		default:
			return word, isCommandLine
		}
	}
	return "", false
}

// isShellOperator takes a word as it was written, with its quotes.
func isShellOperator(word string) bool {
	return slices.Contains([]string{"|", "||", "&&", "&", "<"}, word) || strings.HasPrefix(strings.TrimLeft(word, "12&"), ">")
}
