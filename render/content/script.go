package content

import (
	"cmp"
	"path"
	"regexp"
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
		c.report(refusalIf(executable && !c.isGivenToInterpreter(f)), scriptShebangCheck, t.spot(1, ""), "the script starts with a byte order mark, which hides its #!", "save it as UTF-8 without one")
	case strings.HasPrefix(first, "#!") && strings.HasSuffix(first, "\r"):
		c.report(refusalIf(executable && !c.isGivenToInterpreter(f)), scriptLineEndsCheck, t.spot(1, ""), "the script has Windows line ends (CRLF), so its #! line ends in CR and cannot be run", saveWithLF)
	}
	if !executable && !c.isNamedByUnit(f.Path) {
		return
	}
	c.checkScriptLines(f, t)
}

// isGivenToInterpreter reports whether a unit gives a script to Python or Perl, which take CRLF and a byte order mark.
func (c *checker) isGivenToInterpreter(f *file) bool {
	given := regexp.MustCompile(`\b(python[\d.]*|perl)(\s+-\S+)*\s+` + regexp.QuoteMeta(f.Path))
	return slices.ContainsFunc(c.units, func(u *unit) bool {
		return slices.ContainsFunc(u.settings, func(s setting) bool { return given.MatchString(s.value) })
	})
}

// checkScriptLines finds the firewall rules and sysctls that a script sets.
func (c *checker) checkScriptLines(f *file, t *text) {
	if isBinary(t.data) {
		return
	}
	if strings.Contains(t.data, "tables ") {
		c.checkIPTables(f, t)
	}
	if strings.Contains(t.data, "nft ") && !isNFTScript(f.Path) {
		c.checkNFTCommands(slices.Collect(t.joinedLines()))
	}
	if strings.Contains(t.data, "sys") {
		c.checkSysctlWrites(f, t)
	}
}

// runner is the unit or rule that runs a file.
type runner struct {
	name    string
	at      place
	mayFail bool
}

// checkScriptRun looks at the file of the pool that a command runs, if it runs one.
func (c *checker) checkScriptRun(u *unit, command command) {
	if u.last(u.section(), "RootDirectory").value+u.last(u.section(), "RootImage").value != "" {
		return
	}
	by := runner{u.name, command.file.at, command.mayFail}
	if f := c.program(command.words[0]); f != nil {
		c.checkRunnable(by, f)
		c.checkShebang(by, f)
		c.checkRunnableByUser(u, command, f)
		return
	}
	c.checkMisplacedScript(command)
	words := unwrap(command.words)
	if len(words) == 0 {
		return
	}
	// A shell and the wrappers run a file without #! themselves, but they too need it to be executable.
	switch input, isCommandLine := shellInput(words); {
	case isCommandLine:
		c.checkShellLine(by, input)
	case path.IsAbs(input):
		c.checkShellScript(by, c.program(input))
	default:
		c.checkRunnable(by, c.program(words[0]))
	}
}

// checkMisplacedScript finds a command whose script the pool has only in another folder. It only warns, because the OS image or
// a unit may bring the script too.
func (c *checker) checkMisplacedScript(command command) {
	program := command.words[0]
	if !command.file.at.isWritten() || !path.IsAbs(program) || !slices.Contains([]string{".sh", ".py"}, path.Ext(program)) {
		return
	}
	for _, f := range c.files {
		if path.Base(f.Path) == path.Base(program) && !c.isNamedByUnit(f.Path) {
			c.warn(scriptPathCheck, command.spot(), "the pool has no script at this path", "did you mean "+f.Path+"?", f.at)
			return
		}
	}
}

// program returns the file of the pool that has a path, or a name that systemd finds in its search path.
func (c *checker) program(name string) *file {
	if strings.Contains(name, "/") {
		return c.byPath[realPath(name)]
	}
	return cmp.Or(c.byPath[realPath("/usr/local/sbin/"+name)], c.byPath[realPath("/usr/local/bin/"+name)])
}

func (c *checker) checkRunnable(by runner, f *file) {
	if f != nil && f.mode()&0o111 == 0 {
		c.report(refusalIf(!by.mayFail), scriptModeCheck, f.modeSpot(), by.name+" runs this file, which is not executable", "set its mode to 0755", f.at, by.at)
	}
}

// checkShellLine looks at the files that a line of shell runs. Only its first command is certain to be reached.
func (c *checker) checkShellLine(by runner, text string) {
	for _, words := range shellCommands(text) {
		c.checkRunnable(by, c.program(words[0]))
		by.mayFail = true
	}
}

// checkRunnableByUser finds a script that only root may run, in a unit of another user. It only warns, because a capability can
// lift that.
func (c *checker) checkRunnableByUser(u *unit, command command, f *file) {
	user := u.last(u.section(), "User")
	if command.privileged || slices.Contains([]string{"", "root", "0"}, user.value) || !f.ownedByRoot() {
		return
	}
	inGroup := f.Group.ID != nil || f.Group.Name != nil || u.last(u.section(), "Group").value == "root"
	if f.mode()&0o101 == 0o100 && (f.mode()&0o010 == 0 || !inGroup) {
		c.warn(scriptModeCheck, f.modeSpot(), u.name+" runs this file as another user than root, who may not execute it", "set its mode to 0755", f.at, user.file.at)
	}
}

func (c *checker) checkShebang(by runner, f *file) {
	t, _ := f.text()
	if f.Contents.Source == nil || isBinary(t.data) {
		return
	}
	// A byte order mark has been reported with the file.
	first, _, _ := strings.Cut(strings.TrimPrefix(t.data, byteOrderMark), "\n")
	interpreter, found := strings.CutPrefix(first, "#!")
	if words := strings.Fields(interpreter); !found {
		c.report(refusalIf(!by.mayFail), scriptShebangCheck, t.spot(1, ""), by.name+" runs this file, whose first line is not #!, so systemd cannot execute it",
			addShebang, by.at)
	} else if len(words) == 0 || !strings.Contains(words[0], "/") {
		c.report(refusalIf(!by.mayFail), scriptShebangCheck, t.spot(1, ""), by.name+" runs this file, whose #! has no path, and the kernel does not search for an interpreter",
			addShebang, by.at)
	}
}

// checkShellScript is for a file that is given to a shell, which takes a CR for part of each line's last word.
func (c *checker) checkShellScript(by runner, f *file) {
	if f == nil {
		return
	}
	t, _ := f.text()
	if lines := strings.Count(t.data, "\n"); lines > 0 && strings.Count(t.data, "\r\n") == lines {
		c.report(refusalIf(!by.mayFail), scriptLineEndsCheck, t.spot(1, ""), by.name+" gives this script to a shell, and it has Windows line ends (CRLF)",
			saveWithLF, by.at)
	}
}
