// Package printable makes text from commits, files and nodes safe to print. No function in it lets through
// a character that moves the cursor, starts an escape sequence or reverses the direction of writing.
package printable

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Escape writes each invisible character except the tab as a Go escape, such as \x1b.
// Use it where a reader must see exactly what the text holds, as in a diff.
func Escape(text string) string {
	var escaped strings.Builder
	for _, r := range text {
		if r == '\t' || unicode.IsGraphic(r) {
			escaped.WriteRune(r)
		} else {
			escaped.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		}
	}
	return escaped.String()
}

// Line puts text on one line, and replaces control characters with U+FFFD.
// It keeps harmless invisible characters, such as the joiner inside an emoji.
func Line(text string) string { return replace(text, unicode.IsSpace, isControl) }

// StrictLine is like Line, but replaces every character that is not printable.
func StrictLine(text string) string {
	return replace(text, unicode.IsSpace, func(r rune) bool { return !unicode.IsPrint(r) })
}

// Cell is like Line, but shows ASCII and Latin-1 control characters as spaces, which reads better in a table.
func Cell(text string) string {
	return replace(text, func(r rune) bool { return unicode.In(r, unicode.Cc, unicode.Zl, unicode.Zp) }, isControl)
}

// Clip returns text of at most so many characters, which ends in an ellipsis if it was longer.
func Clip(text string, limit int) string {
	if utf8.RuneCountInString(text) <= limit {
		return text
	}
	return fmt.Sprintf("%.*s…", limit-1, text)
}

func isControl(r rune) bool { return unicode.In(r, unicode.Cc, unicode.Bidi_Control) }

// replace turns blank characters into spaces, and unsafe characters and invalid UTF-8 into U+FFFD.
func replace(text string, isBlank, isUnsafe func(rune) bool) string {
	return strings.Map(func(r rune) rune {
		switch {
		case isBlank(r):
			return ' '
		case isUnsafe(r):
			return unicode.ReplacementChar
		}
		return r
	}, text)
}
