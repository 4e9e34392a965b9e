package content

import (
	"cmp"
	"path"
	"slices"
	"strings"
)

const (
	addShebang = "make #!/bin/bash, or another interpreter, the very first line"
	saveWithLF = "save it with LF, and keep it so with eol=lf in .gitattributes"
)

func isBinary(data string) bool {
	return strings.HasPrefix(data, "\x7fELF") || strings.Contains(data, "\x00")
}

// checkExecutable catches what some editors do to a script, whoever runs it. One that is not executable may be meant for an
// interpreter that does not mind.
func (c *checker) checkExecutable(f *file) {
	executable := f.mode()&0o111 != 0
	if !executable && path.Ext(f.Path) != ".sh" && !strings.Contains(f.Path, "bin/") {
		return
	}
	t, _ := f.text()
	switch first, _, _ := strings.Cut(t.data, "\n"); {
	case strings.HasPrefix(first, byteOrderMark+"#!"):
		c.report(refusalIf(executable), scriptShebangCheck, t.spot(1, ""), "the script starts with a byte order mark, which hides its #!", "save it as UTF-8 without one")
	case strings.HasPrefix(first, "#!") && strings.HasSuffix(first, "\r"):
		c.report(refusalIf(executable), scriptLineEndsCheck, t.spot(1, ""), "the script has Windows line ends (CRLF), so its #! line ends in CR and cannot be run", saveWithLF)
	}
	if executable && strings.Contains(t.data, "tables ") {
		c.checkIPTables(f, t)
	}
}

// checkScriptRun looks at the file of the pool that a command runs, if it runs one.
func (c *checker) checkScriptRun(u *unit, command command) {
	if u.last(u.section(), "RootDirectory").value+u.last(u.section(), "RootImage").value != "" {
		return
	}
	program, arguments := command.words[0], command.words[1:]
	if f := c.program(program); f != nil {
		c.checkRunnable(u, command, f)
		c.checkShebang(u, command, f)
		return
	}
	if !slices.Contains([]string{"sh", "bash", "env"}, path.Base(program)) || len(arguments) == 0 {
		return
	}
	// A shell and env run a file without #! themselves, but they too need it to be executable.
	switch first, _, _ := strings.Cut(arguments[len(arguments)-1], " "); {
	case path.Base(program) == "env":
		c.checkRunnable(u, command, c.program(arguments[0]))
	case len(arguments) == 2 && arguments[0] == "-c":
		c.checkRunnable(u, command, c.program(first))
	case path.IsAbs(arguments[0]):
		c.checkShellScript(u, command, c.program(arguments[0]))
	}
}

// program returns the file of the pool that has a path, or a name that systemd finds in its search path.
func (c *checker) program(name string) *file {
	if strings.Contains(name, "/") {
		return c.byPath[realPath(name)]
	}
	return cmp.Or(c.byPath[realPath("/usr/local/sbin/"+name)], c.byPath[realPath("/usr/local/bin/"+name)])
}

func (c *checker) checkRunnable(u *unit, command command, f *file) {
	if f != nil && f.mode()&0o111 == 0 {
		c.report(refusalIf(!command.mayFail), scriptModeCheck, f.modeSpot(), u.name+" runs this file, which is not executable", "set its mode to 0755", f.at, command.file.at)
	}
}

func (c *checker) checkShebang(u *unit, command command, f *file) {
	// A byte order mark has been reported with the file.
	if t, _ := f.text(); f.Contents.Source != nil && !strings.HasPrefix(strings.TrimPrefix(t.data, byteOrderMark), "#!") && !isBinary(t.data) {
		c.report(refusalIf(!command.mayFail), scriptShebangCheck, t.spot(1, ""), u.name+" runs this file, whose first line is not #!, so systemd cannot execute it",
			addShebang, command.file.at)
	}
}

// checkShellScript is for a file that is given to a shell, which takes a CR for part of each line's last word.
func (c *checker) checkShellScript(u *unit, command command, f *file) {
	if f == nil {
		return
	}
	t, _ := f.text()
	if lines := strings.Count(t.data, "\n"); lines > 0 && strings.Count(t.data, "\r\n") == lines {
		c.report(refusalIf(!command.mayFail), scriptLineEndsCheck, t.spot(1, ""), u.name+" gives this script to a shell, and it has Windows line ends (CRLF)",
			saveWithLF, command.file.at)
	}
}
