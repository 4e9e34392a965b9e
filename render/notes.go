package render

// WarningPrefix marks a warning among plain notes, in a Rollout's status and on standard error.
const WarningPrefix = "warning: "

// NoteLines returns one line for each warning, and then the notes.
func NoteLines(warnings Problems, notes []string) []string {
	var lines []string
	for _, warning := range warnings {
		lines = append(lines, WarningPrefix+warning.String())
	}
	return append(lines, notes...)
}
