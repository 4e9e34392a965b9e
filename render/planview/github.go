package planview

import (
	"bufio"
	"fmt"
	"io"
	"strings"

	"nodeperch.dev/perch/printable"
)

// GitHub prints a workflow command of GitHub Actions for each finding, which annotates the finding's line.
// The message repeats the place, because the job's log shows only the message.
func (f Findings) GitHub(out io.Writer) error {
	message := strings.NewReplacer("%", "%25") // A problem's text has no line ends.
	property := strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A", ":", "%3A", ",", "%2C")
	w := bufio.NewWriter(out)
	for _, found := range f.all() {
		fmt.Fprintf(w, "::%s ", found.level)
		if found.File != "" {
			fmt.Fprintf(w, "file=%s,", printable.Escape(property.Replace(found.File)))
		}
		if found.File != "" && found.Line > 0 {
			fmt.Fprintf(w, "line=%d,", found.Line)
		}
		fmt.Fprintf(w, "title=%s::%s\n", strings.TrimSpace("Perch "+property.Replace(found.Check)), message.Replace(found.String()))
	}
	return w.Flush()
}
