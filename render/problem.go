package render

import (
	"errors"
	"strconv"
	"strings"

	"nodeperch.dev/perch/printable"
)

// Problem is one thing wrong with a repository, with enough detail for its author to fix it. It never quotes a file's
// contents, because it ends up in status and in logs.
type Problem struct {
	File   string `json:"file,omitempty"`
	Line   int    `json:"line,omitempty"`
	Object Key    `json:"object,omitzero"`
	// Field is a dotted path in the object, such as spec.config.storage.files.0.mode.
	Field string `json:"field,omitempty"`
	Cause string `json:"cause"`
	Fix   string `json:"fix,omitempty"`
	// Check is the stable name of the check that found the problem, if an annotation can waive that check.
	Check string `json:"check,omitempty"`
	// ContentLine counts in the contents that Field holds. A build uses it to find the line in the user's own file.
	ContentLine int `json:"-"`
}

func (p Problem) String() string {
	var parts []string
	switch {
	case p.Line > 0:
		parts = append(parts, p.File+":"+strconv.Itoa(p.Line))
	case p.File != "":
		parts = append(parts, p.File)
	}
	// A cause may be a sentence about the object, such as "KubeletConfig pods matches no pool".
	if p.Object != (Key{}) && !strings.HasPrefix(p.Cause, p.Object.String()+" ") {
		parts = append(parts, p.Object.String())
	}
	if p.Field != "" {
		parts = append(parts, p.Field)
	}
	text := strings.Join(append(parts, p.Cause), ": ")
	if p.Fix != "" {
		text += "; " + p.Fix
	}
	if p.Check != "" {
		text += " [" + p.Check + "]"
	}
	return printable.Escape(text)
}

// Problems is the error for a repository that is refused. It holds all that one run found.
type Problems []Problem

func (problems Problems) Error() string {
	lines := make([]string, len(problems))
	for i, problem := range problems {
		lines[i] = problem.String()
	}
	return strings.Join(lines, "\n")
}

// AsProblems returns the problems that an error stands for.
func AsProblems(err error) Problems {
	if problems, ok := errors.AsType[Problems](err); ok || err == nil {
		return problems
	}
	return Problems{{Cause: err.Error()}}
}
