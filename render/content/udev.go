package content

import (
	"path"
	"regexp"
)

// checkUdevRules looks at the files of the pool that the rules of udev(7) run. udev executes them directly, as systemd does.
func (c *checker) checkUdevRules(_ *file, t *text) {
	runs := regexp.MustCompile(`\b(?:RUN(?:\{program\})?|PROGRAM|IMPORT\{program\})\s*[+:=]?=\s*"(/[^\s"]+)`)
	for l := range t.joinedLines() {
		for _, found := range runs.FindAllStringSubmatch(l.text, -1) {
			if f := c.program(found[1]); f != nil {
				by := runner{name: "the udev rule in " + path.Base(t.name), at: t.at}
				c.checkRunnable(by, f)
				c.checkShebang(by, f)
			}
		}
	}
}
