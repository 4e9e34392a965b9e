package render

import "regexp"

// HasHugeExponent spots a number such as 1e-999999999, which takes the parser of Kubernetes' quantities hours.
func HasHugeExponent(text string) bool {
	return regexp.MustCompile(`[eE][+-]?\d{4}|\d{64}`).MatchString(text)
}
