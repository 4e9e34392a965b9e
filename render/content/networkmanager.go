package content

import (
	"fmt"
	"path"
	"strings"
)

const dispatchers = "/etc/NetworkManager/dispatcher.d/"

func networkManagerPaths() []string {
	return []string{"/etc/NetworkManager/NetworkManager.conf", "/etc/NetworkManager/conf.d/*.conf"}
}

// checkConnection reads a keyfile of nm-settings-keyfile(5). The folder may also hold certificates, which are no keyfiles.
func (c *checker) checkConnection(f *file, t *text) {
	const ignored = "NetworkManager ignores the connection"
	if strings.TrimSpace(t.data) == "" || path.Ext(f.Path) != ".nmconnection" && !strings.Contains(t.data, "[connection]") {
		return
	}
	if f.mode()&0o077 != 0 {
		cause := fmt.Sprintf("with mode %#o, others than root have access, so %s", f.mode(), ignored)
		c.refuse(keyfileModeCheck, f.modeSpot(), cause, "set the mode to 0600", f.at)
	}
	if !f.ownedByRoot() {
		c.refuse(keyfileModeCheck, spot{place: f.at.with("user"), name: f.Path}, "root does not own the file, so "+ignored, "remove the user")
	}
	c.checkKeyfileSyntax(t, ignored)
}

func (c *checker) checkNetworkManagerConf(_ *file, t *text) {
	c.checkKeyfileSyntax(t, "NetworkManager does not start, and the node has no network")
}

// checkKeyfileSyntax reads a text as GLib's key file parser does, which gives up on the whole file at the first bad line.
// It reports the later bad lines too, so that they do not count as new once the first is mended.
func (c *checker) checkKeyfileSyntax(t *text, outcome string) {
	inGroup := false
	for l := range t.lines("#") {
		switch {
		case l.text[0] == '[' && strings.IndexByte(l.text, ']') == len(l.text)-1:
			inGroup = true
		case strings.HasPrefix(l.text, byteOrderMark):
			c.refuse(keyfileSyntaxCheck, l.spot, "the file starts with a byte order mark, so "+outcome, "save it as UTF-8 without one")
			inGroup = true
		case !inGroup || strings.IndexByte(l.text, '=') < 1:
			c.refuse(keyfileSyntaxCheck, l.spot, "this is neither a [section] nor key=value inside one, so "+outcome,
				"correct it; a comment has a line of its own that starts with #")
			inGroup = inGroup || l.text[0] == '[' // The lines below are not to blame for their header.
		}
	}
}

// checkDispatcher reads a script of NetworkManager-dispatcher(8). An empty file is the usual way to turn one of the platform's off.
func (c *checker) checkDispatcher(f *file, t *text) {
	const skips = ", so NetworkManager does not run it"
	isScript := strings.HasPrefix(strings.TrimPrefix(t.data, byteOrderMark), "#!")
	switch {
	case strings.TrimSpace(t.data) == "":
	case f.mode()&0o100 == 0:
		c.report(refusalIf(isScript && !c.isNamedByUnit(f.Path)), scriptModeCheck, f.modeSpot(), "the script is not executable"+skips, "set the mode to 0755", f.at)
	case f.mode()&0o022 != 0 || !f.ownedByRoot():
		c.refuse(scriptModeCheck, f.modeSpot(), "others than root can change the script"+skips, "let root own it, with mode 0755", f.at)
	case !isScript && !isBinary(t.data):
		c.warn(scriptShebangCheck, t.spot(1, ""), "without #! the dispatcher script runs in a confined SELinux domain, where most commands fail", addShebang)
	case isScript:
		c.checkDispatched(t)
	}
}

// checkDispatched looks at the files that a dispatcher script runs. It only warns, because the script may never reach the line.
func (c *checker) checkDispatched(t *text) {
	by, seen := runner{name: "the dispatcher script " + path.Base(t.name), at: t.at, mayFail: true}, map[*file]bool{}
	for l := range t.joinedLines() {
		for _, words := range shellCommands(l.text) {
			if f := c.program(words[0]); !seen[f] {
				seen[f] = true
				c.checkRunnable(by, f)
			}
		}
	}
}
