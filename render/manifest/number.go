package manifest

import (
	"encoding/json"
	"math/big"

	"go.yaml.in/yaml/v3"
)

// exactBits is how many bits of a whole number a float64 holds.
const exactBits = 53

// largeNumber returns the digits of a whole number that a float64 may round.
func largeNumber(node *yaml.Node) (json.Number, bool) {
	// The parser takes a whole number beyond 64 bits for a float. No number that matters is longer than maxLength.
	const minLength, maxLength = 14, 64
	if len(node.Value) < minLength || len(node.Value) > maxLength || node.ShortTag() != "!!int" && node.ShortTag() != "!!float" {
		return "", false
	}
	number, isWhole := new(big.Int).SetString(node.Value, 0)
	if !isWhole || number.BitLen() <= exactBits {
		return "", false
	}
	return json.Number(number.String()), true
}

// LargeNumbers returns the document's whole numbers that a float64 may round.
func (d Document) LargeNumbers() (numbers []json.Number) {
	walk(d.node, func(node *yaml.Node) {
		if number, isLarge := largeNumber(node); isLarge {
			numbers = append(numbers, number)
		}
	})
	return numbers
}
