package content

import (
	"slices"
	"strings"
)

func unitKinds() []string {
	return []string{"service", "socket", "timer", "path", "target", "mount", "automount", "swap", "slice", "scope", "device"}
}

// isUnitName reports whether systemd takes a word for the name of a unit.
func isUnitName(name string) bool {
	dot := strings.LastIndexByte(name, '.')
	return dot > 0 && len(name) < 256 && name[0] != '@' && slices.Contains(unitKinds(), name[dot+1:]) &&
		strings.Trim(name, `abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789:-_.\@`) == ""
}

func isTemplate(name string) bool { return strings.Contains(name, "@.") && templateOf(name) == name }

// templateOf returns a@.service for a@b.service, and "" for a name without @.
func templateOf(name string) string {
	prefix, rest, found := strings.Cut(name, "@")
	if dot := strings.LastIndexByte(rest, '.'); found && dot >= 0 {
		return prefix + "@" + rest[dot:]
	}
	return ""
}

// unitNames returns the words of a setting that lists units. It leaves out those with a specifier, whose value is not known here.
func (s setting) unitNames() []string {
	words := strings.FieldsFunc(s.value, func(r rune) bool { return strings.ContainsRune(" \t\"'", r) })
	return slices.DeleteFunc(words, func(word string) bool { return strings.Contains(word, "%") })
}

func isTrue(value string) bool {
	return slices.Contains([]string{"1", "yes", "y", "true", "t", "on"}, strings.ToLower(value))
}

func isFalse(value string) bool {
	return slices.Contains([]string{"0", "no", "n", "false", "f", "off"}, strings.ToLower(value))
}
