package simulator

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
)

// Run knows the few programs and options that the daemon and Perch use. It refuses any other, so that no test passes on a guess.
func (m *simulatedMachine) Run(_ context.Context, program string, args ...string) ([]byte, error) {
	var output string
	var err error
	switch program {
	case "systemctl":
		output, err = m.systemctl(args)
	case "rpm-ostree":
		output, err = m.rpmOstree(args)
	case "pkill":
		err = m.pkill(args)
	case "journalctl": // The journal is empty.
	default:
		err = fmt.Errorf("%s: %w", program, fs.ErrNotExist)
	}
	return []byte(output), err
}

func notSimulated(program string, args []string) error {
	return fmt.Errorf("%w: a simulated node cannot run %s %s", errors.ErrUnsupported, program, strings.Join(args, " "))
}

func (m *simulatedMachine) rpmOstree(args []string) (string, error) {
	if len(args) == 0 || args[0] != "kargs" {
		return "", notSimulated("rpm-ostree", args)
	}
	arguments := slices.Clone(m.arguments)
	for _, arg := range args[1:] {
		option, argument, _ := strings.Cut(arg, "=")
		switch present := slices.Contains(arguments, argument); {
		case option == "--append", option == "--append-if-missing" && !present:
			arguments = append(arguments, argument)
		case option == "--delete" && !present:
			return fmt.Sprintf("error: No karg '%s' found\n", argument), errExit
		case option == "--delete", option == "--delete-if-present":
			arguments = without(arguments, argument)
		case option != "--append-if-missing":
			return "", notSimulated("rpm-ostree", args)
		}
	}
	m.arguments = arguments
	return strings.Join(arguments, " ") + "\n", nil
}

// without removes the first occurrence of an item.
func without(items []string, item string) []string {
	if i := slices.Index(items, item); i >= 0 {
		return slices.Delete(items, i, i+1)
	}
	return items
}

// pkill restarts the simulated daemon. It takes only SIGKILL, because the real daemon ignores SIGTERM during an update.
func (m *simulatedMachine) pkill(args []string) error {
	kills := slices.ContainsFunc(args, func(arg string) bool { return arg == "-9" || strings.HasSuffix(arg, "KILL") })
	if !kills || !strings.Contains(args[len(args)-1], "machine-config-daemon") {
		return notSimulated("pkill", args)
	}
	m.daemonKills++
	return nil
}

// execute stands for a unit's command, and reports whether it succeeds. Three programs can fail or have an
// effect, and they do the same on a real node. Any other command succeeds and does nothing.
func (m *simulatedMachine) execute(command string) bool {
	switch words := strings.Fields(command); {
	case words[0] == "/usr/bin/false":
		return false
	case words[0] == "/usr/bin/grep" && len(words) == 4 && words[1] == "-q":
		contents, _ := m.disk.read(words[3]) // A file that is missing has no match.
		return bytes.Contains(contents, []byte(words[2]))
	case words[0] == "/usr/bin/cp" && len(words) == 3:
		return m.disk.copy(words[1], words[2]) == nil
	}
	return true
}
