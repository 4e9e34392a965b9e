package content

import (
	_ "embed"
	"strings"
)

//go:embed platformunits.txt
var platformUnits string

//go:embed osunits.txt
var osUnitList string

// addPlatformUnits adds what Perch knows of the units that every node has. It takes the place of the platform's own text even
// where a cluster has that, so that a plan finds the same with a cluster and without.
func (c *checker) addPlatformUnits() {
	for _, block := range strings.Split(platformUnits, "\n== ")[1:] {
		name, contents, _ := strings.Cut(block, "\n")
		u := c.unitNamed(name)
		if u.main == nil || !u.main.at.isWritten() {
			u.main = parseUnitFile(&text{name: name, data: contents})
		}
		if !u.enabledAt.isWritten() {
			u.enabled, u.enabledAt = new(true), place{}
		}
	}
}

// osUnits returns patterns for the further units that a node may have.
func osUnits() (patterns []string) {
	for l := range (&text{data: osUnitList}).lines("#") {
		patterns = append(patterns, strings.Fields(l.text)...)
	}
	return patterns
}
