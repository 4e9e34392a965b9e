package view

import (
	"strings"

	"nodeperch.dev/perch/api/v1alpha1"
)

// Style says what the output can show. The zero value is plain text.
type Style struct {
	// Width is a terminal's columns, which tables fit into. Only a terminal gets progress bars.
	Width int
	Color bool
}

// Select Graphic Rendition codes.
const (
	red    = "31"
	green  = "32"
	yellow = "33"
	cyan   = "36"
)

func (s Style) paint(code, text string) string {
	if !s.Color || text == "" {
		return text
	}
	return "\x1b[" + code + "m" + text + "\x1b[0m"
}

func (s Style) bold(text string) string  { return s.paint("1", text) }
func (s Style) faint(text string) string { return s.paint("2", text) }

func (s Style) heading(names ...string) []string {
	for i, name := range names {
		names[i] = s.faint(name)
	}
	return names
}

func (s Style) phase(phase v1alpha1.Phase) string {
	switch {
	case phase == v1alpha1.PhaseComplete:
		return s.paint(green, string(phase))
	case phase.IsOutcome():
		return s.paint(red, string(phase))
	case phase == v1alpha1.PhaseWaiting || phase == v1alpha1.PhaseRollingBack:
		return s.paint(yellow, string(phase))
	}
	return s.paint(cyan, string(phase))
}

func (s Style) state(state v1alpha1.MoveState) string {
	switch state {
	case v1alpha1.MoveHealthy:
		return s.paint(green, string(state))
	case v1alpha1.MoveMoving:
		return s.paint(cyan, string(state))
	}
	return s.paint(red, string(state))
}

func (s Style) verdict(verdict v1alpha1.Verdict) string {
	switch verdict {
	case v1alpha1.Pass:
		return s.paint(green, string(verdict))
	case v1alpha1.Fail:
		return s.paint(red, string(verdict))
	}
	return s.paint(yellow, string(verdict))
}

func (s Style) bar(done, all int32) string {
	if s.Width == 0 {
		return ""
	}
	width := int32(min(max(s.Width-50, 6), 20))
	filled := int(min(done, all) * width / max(all, 1))
	return s.paint(green, strings.Repeat("█", filled)) + s.faint(strings.Repeat("░", int(width)-filled)) + " "
}
