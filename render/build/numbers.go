package build

import (
	"bytes"
	"encoding/json"
	"slices"
)

// largeNumbers holds the whole numbers of a build's files that a float64 may round, by that float64.
// Kustomize rounds each number of an object that a JSON patch applies to, so Perch puts the digits back.
type largeNumbers map[float64][]json.Number

func (n largeNumbers) add(numbers []json.Number) {
	for _, number := range numbers {
		if rounded, err := number.Float64(); err == nil && !slices.Contains(n[rounded], number) {
			n[rounded] = append(n[rounded], number)
		}
	}
}

// decode reads an object of kustomize's output. The result is not exact if two numbers in the files round to the same
// float64 and the object holds it.
func (n largeNumbers) decode(data []byte) (body map[string]any, exact bool, err error) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	if err := decoder.Decode(&body); err != nil {
		return nil, false, err
	}
	exact = true
	replaceNumbers(body, func(number json.Number) any {
		rounded, _ := number.Float64() // Kustomize prints no number that a float64 cannot hold.
		written := n[rounded]
		if len(written) > 0 && !slices.Contains(written, number) {
			number, exact = written[0], exact && len(written) == 1
		}
		if whole, err := number.Int64(); err == nil {
			return whole
		}
		if len(written) > 0 {
			return number
		}
		return rounded
	})
	return body, exact, nil
}

func replaceNumbers(value any, replace func(json.Number) any) any {
	switch value := value.(type) {
	case map[string]any:
		for key, inner := range value {
			value[key] = replaceNumbers(inner, replace)
		}
	case []any:
		for i, inner := range value {
			value[i] = replaceNumbers(inner, replace)
		}
	case json.Number:
		return replace(value)
	}
	return value
}
