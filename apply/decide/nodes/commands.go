package nodes

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/policy"
	"nodeperch.dev/perch/render/mco"
)

// maxCommands keeps a move's message small enough for the status.
const maxCommands = 40

// judgeWithoutProbe holds a node that has gone back until a person has done what the repair pod would.
func (m *Manager) judgeWithoutProbe(move v1alpha1.Move) diskVerdict {
	if move.Trial || len(m.cleanupCommands(move)) == 0 {
		return diskVerdict{}
	}
	return diskVerdict{fault: "may keep parts of the change, which the MCO's daemon does not remove. " + m.repairCommands(move, false)}
}

// repairCommands says what a person must run on a node, where Perch may not run its own pods.
func (m *Manager) repairCommands(move v1alpha1.Move, force bool) string {
	commands := m.cleanupCommands(move)
	if len(commands) > maxCommands {
		return fmt.Sprintf("The repair takes %d commands, so set spec.probe to true, and Perch makes it", len(commands))
	}
	if force {
		commands = append(commands, "touch "+mco.ForceFile)
	}
	return fmt.Sprintf("With spec.probe off, run this in `oc debug node/%s -- chroot /host bash`: `%s`", move.Node, strings.Join(commands, "; "))
}

// cleanupCommands removes what a failed write has left, and what the daemon never removes.
func (m *Manager) cleanupCommands(move v1alpha1.Move) (commands []string) {
	interrupted := policy.IsWriteError(move.DaemonError)
	for _, change := range m.diskChanges(move) {
		commands = append(commands, undoCommands(change, interrupted)...)
	}
	return commands
}

func undoCommands(change mco.DiskChange, interrupted bool) (commands []string) {
	for _, file := range change.Files {
		if file.Stale || interrupted && file.After == nil {
			commands = append(commands, removalCommands(file)...)
		}
	}
	for _, unit := range change.Units {
		// systemctl fails for a unit that no longer exists.
		setLinks := "systemctl " + unit.Verb() + " " + quote(unit.Name) + " 2>/dev/null"
		if interrupted && !unit.OnlyFiles {
			commands = append(commands, setLinks)
		} else if slices.Contains(change.StalePaths(), mco.UnitDir+unit.Name) {
			commands = append(commands, setLinks, "systemctl daemon-reload", "systemctl try-restart "+quote(unit.Name))
		}
	}
	for _, service := range change.Services {
		if interrupted {
			commands = append(commands, "systemctl reset-failed "+quote(service), "systemctl restart "+quote(service))
		}
	}
	return commands
}

func removalCommands(file mco.PathChange) []string {
	path, original, record := quote(file.Path), quote(mco.OriginalFile(file.Path)), quote(mco.NoOriginalFile(file.Path))
	switch unit := mco.UnitOf(file.Path); {
	case unit == "":
		// Without one of the daemon's two records, the daemon has not written the file, and it is the node's own.
		return []string{fmt.Sprintf("if [ -e %s ]; then mv %[1]s %s; elif [ -e %s ]; then rm -f %[2]s %[3]s; fi", original, path, record)}
	case file.Path == mco.UnitDir+unit && !file.Before.Mask:
		return []string{"systemctl disable " + quote(unit), "rm -f " + path}
	}
	return []string{"rm -f " + path}
}

// quote makes a path or a unit's name one word for a shell.
func quote(word string) string {
	if regexp.MustCompile(`^[\w/][\w@./:-]*$`).MatchString(word) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
