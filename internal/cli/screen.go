package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"time"

	"golang.org/x/term"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/internal/view"
)

// sizeOf returns a terminal's columns and rows, and zeros for any other output.
func sizeOf(out io.Writer) (columns, rows int) {
	if file, ok := out.(*os.File); ok && os.Getenv("TERM") != "dumb" {
		columns, rows, _ = term.GetSize(int(file.Fd())) // Only a terminal has a size.
	}
	return max(columns, 0), max(rows, 0)
}

func styleOf(out io.Writer) view.Style {
	columns, _ := sizeOf(out)
	return view.Style{Width: columns, Color: columns > 0 && os.Getenv("NO_COLOR") == ""}
}

// screen shows the versions of a Rollout, one after the other.
type screen interface {
	// show takes a warning, or "", that says why the version may be out of date.
	show(rollout *v1alpha1.Rollout, warning string)
	close()
}

func newScreen(out, warnings io.Writer, asJSON bool, others view.Others) screen {
	if columns, _ := sizeOf(out); columns > 0 && !asJSON {
		return &liveScreen{out: out, others: others}
	}
	return &logScreen{out: out, warnings: warnings, json: asJSON}
}

// logScreen prints a line for each change.
type logScreen struct {
	out, warnings io.Writer
	json, warned  bool
	last          string
}

func (s *logScreen) show(rollout *v1alpha1.Rollout, warning string) {
	if warning != "" && !s.warned {
		fmt.Fprint(s.warnings, warning)
	}
	s.warned = warning != ""
	line, stamp := view.Line(rollout), time.Now().Format(time.TimeOnly)+" "
	if s.json {
		data, _ := json.Marshal(rollout.Status) // It came from JSON.
		line, stamp = string(data), ""
	}
	if line != s.last {
		fmt.Fprintln(s.out, stamp+line)
	}
	s.last = line
}

func (*logScreen) close() {}

// liveScreen redraws the status on the terminal's second screen, where a resize leaves no debris in the scrollback.
type liveScreen struct {
	out     io.Writer
	rollout *v1alpha1.Rollout
	others  view.Others
	last    string
}

const enterScreen, clearScreen, leaveScreen = "\x1b[?1049h", "\x1b[H\x1b[J", "\x1b[?1049l"

func (s *liveScreen) show(rollout *v1alpha1.Rollout, warning string) {
	if s.rollout == nil {
		fmt.Fprint(s.out, enterScreen)
	}
	style := styleOf(s.out)
	_, rows := sizeOf(s.out)
	page := style.Fit(warning+view.Status(rollout, time.Now(), style, s.others...), rows)
	if page != s.last {
		fmt.Fprint(s.out, clearScreen+page)
	}
	s.rollout, s.last = rollout, page
}

// close leaves the last status, whole, where the command was typed.
func (s *liveScreen) close() {
	if s.rollout != nil {
		fmt.Fprint(s.out, leaveScreen+view.Status(s.rollout, time.Now(), styleOf(s.out), s.others...))
	}
}
