// Package release knows how the Machine Config Operator (MCO) differs between OpenShift releases.
package release

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// Release is a minor version of OpenShift, such as 4.18. The zero value is an unknown release.
type Release struct{ Major, Minor int }

// Parse reads "4.18", or a whole version such as "4.18.21" or "4.18.0-okd-scos.1".
func Parse(version string) (Release, error) {
	match := regexp.MustCompile(`^v?([4-9])\.(\d{1,2})(\.\d.*)?$`).FindStringSubmatch(version)
	if match == nil {
		return Release{}, fmt.Errorf("%q is no OpenShift release; write it like %s", version, Newest())
	}
	major, _ := strconv.Atoi(match[1]) // The pattern admits only digits.
	minor, _ := strconv.Atoi(match[2])
	return Release{major, minor}, nil
}

// Known reports whether the value names a release.
func (r Release) Known() bool { return r != Release{} }

// Before reports whether r came out earlier than other.
func (r Release) Before(other Release) bool {
	return r.Major < other.Major || r.Major == other.Major && r.Minor < other.Minor
}

func (r Release) String() string {
	if !r.Known() {
		return ""
	}
	return fmt.Sprintf("%d.%d", r.Major, r.Minor)
}

// Set makes a Release the value of a flag. It refuses a release that is too old for Perch.
func (r *Release) Set(version string) error {
	parsed, err := Parse(version)
	if err == nil && parsed.Before(Oldest()) {
		err = fmt.Errorf("the oldest release that Perch supports is %s", Oldest())
	}
	if err == nil {
		*r = parsed
	}
	return err
}

// Type names the flag's value in a command's help.
func (*Release) Type() string { return "release" }

// Describe names releases, which are in order, such as "4.16 to 4.18 and 4.22".
func Describe(releases []Release) string {
	var spans []string
	for first := 0; first < len(releases); {
		last := first
		for last+1 < len(releases) && releases[last+1] == (Release{releases[last].Major, releases[last].Minor + 1}) {
			last++
		}
		span := releases[first].String()
		if last > first {
			span += " to " + releases[last].String()
		}
		spans, first = append(spans, span), last+1
	}
	return strings.Join(spans, " and ")
}
