package render

import (
	"fmt"
	"strings"
)

// Suggest returns a hint that names the nearest choice, or the fallback if no choice is near.
func Suggest(word string, choices []string, fallback string) string {
	if meant := Nearest(word, choices); meant != "" {
		return fmt.Sprintf("did you mean %s?", meant)
	}
	return fallback
}

// Nearest returns the choice that the word is a typo or an abbreviation of, or "".
func Nearest(word string, choices []string) string {
	const longestWord = 100
	if len(word) > longestWord {
		return ""
	}
	word = strings.ToLower(word)
	best, least := "", 0
	for _, choice := range choices {
		edits := distance(word, strings.ToLower(choice))
		slip := edits <= min(3, (len(choice)+2)/4)
		shortened := edits == len(choice)-len(word) && 3*len(word) >= 2*len(choice)
		if (slip || shortened) && (best == "" || edits < least) {
			best, least = choice, edits
		}
	}
	return best
}

// distance counts the letters to add, drop or change to get from a to b.
func distance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0] = i + 1
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
