package ledger

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/printable"
)

// markdown builds a page. Whatever comes from a cluster or a commit goes through text first.
type markdown struct{ bytes.Buffer }

func (m *markdown) block(parts ...string) {
	if m.Len() > 0 {
		m.WriteString("\n")
	}
	m.WriteString(strings.Join(parts, " ") + "\n")
}

func (m *markdown) table(headings ...string) {
	m.WriteString("\n")
	m.row(headings...)
	m.row(slices.Repeat([]string{"---"}, len(headings))...)
}

func (m *markdown) row(cells ...string) { m.WriteString("| " + strings.Join(cells, " | ") + " |\n") }

// text escapes each character that has a meaning inside a Markdown line on any Git host. The result must not start a line,
// where more characters have a meaning.
func text[T ~string](raw T) string {
	var escaped strings.Builder
	for _, r := range printable.StrictLine(string(raw)) {
		if strings.ContainsRune("\\`*_[]<>|&~$#@:!{}", r) {
			escaped.WriteByte('\\')
		}
		escaped.WriteRune(r)
	}
	// GitHub and GitLab turn text that starts with "www." into a link.
	return strings.ReplaceAll(escaped.String(), "www.", `www\.`)
}

func short(revision string) string { return text(fmt.Sprintf("%.7s", revision)) }

func formatTime(t metav1.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format("2006-01-02 15:04:05 UTC")
}

func badge(phase v1alpha1.Phase) string {
	switch phase {
	case v1alpha1.PhaseComplete:
		return "✅ " + text(phase)
	case v1alpha1.PhaseRejected, v1alpha1.PhaseHalted, v1alpha1.PhaseRollingBack, v1alpha1.PhaseRolledBack:
		return "❌ " + text(phase)
	case PhaseDeleted:
		return "➖ " + text(phase)
	}
	return "⏳ " + text(phase)
}
