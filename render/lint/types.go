package lint

import (
	"encoding/json"
	"fmt"
	"reflect"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"

	"nodeperch.dev/perch/render"
	"nodeperch.dev/perch/render/profile"
)

const (
	aMapping     = "a mapping"
	aList        = "a list"
	someText     = "text"
	aBoolean     = "true or false"
	aNumber      = "a number"
	aWholeNumber = "a whole number"
	aSize        = "a quantity such as 500m or 10Gi"
)

// mismatch describes what the type expects, unless the value fits the type.
func mismatch(value any, want reflect.Type) string {
	if want != reflect.TypeFor[runtime.RawExtension]() && reflect.PointerTo(want).Implements(reflect.TypeFor[json.Unmarshaler]()) {
		return customMismatch(value, want)
	}
	expected, fits := aMapping, false
	switch zero := reflect.Zero(want); {
	case zero.CanInt():
		whole, isWhole := value.(int64)
		expected, fits = aWholeNumber, isWhole && !zero.OverflowInt(whole)
	case zero.CanUint():
		whole, isWhole := value.(int64)
		expected, fits = aWholeNumber, isWhole && whole >= 0 && !zero.OverflowUint(uint64(whole))
	case zero.CanFloat():
		expected = aNumber
	case want.Kind() == reflect.String:
		expected = someText
	case want.Kind() == reflect.Bool:
		expected = aBoolean
	case want.Kind() == reflect.Slice:
		expected = aList
	}
	if fits || describe(value) == expected {
		return ""
	}
	return expected
}

// customMismatch is mismatch for a type that has its own JSON decoder.
func customMismatch(value any, want reflect.Type) string {
	data, err := json.Marshal(value)
	scalar := describe(value) != aList && describe(value) != aMapping
	if err == nil && scalar && !render.HasHugeExponent(string(data)) && json.Unmarshal(data, reflect.New(want).Interface()) == nil {
		return ""
	}
	switch want {
	case reflect.TypeFor[resource.Quantity]():
		return aSize
	case reflect.TypeFor[intstr.IntOrString](), reflect.TypeFor[profile.Value]():
		return "a whole number or text"
	case reflect.TypeFor[metav1.Time]():
		return "a time such as 2027-01-31T22:00:00Z"
	default:
		return "a duration such as 90s or 1h30m"
	}
}

func describe(value any) string {
	switch value.(type) {
	case map[string]any:
		return aMapping
	case []any:
		return aList
	case string:
		return someText
	case bool:
		return aBoolean
	default:
		return aNumber
	}
}

func typeFix(value any, want reflect.Type) string {
	switch got := describe(value); {
	case want.Kind() == reflect.Slice:
		return "start each item with a dash"
	case got == aList || got == aMapping:
		return "check the indentation and the dashes, and quote text that holds a colon"
	case want.Kind() == reflect.String:
		return "put it in quotes"
	case got == someText && want.Kind() == reflect.Bool:
		return "write true or false, without quotes"
	case got == someText && reflect.Zero(want).CanInt():
		return "write the number without quotes"
	case got == aNumber && reflect.Zero(want).CanInt():
		return fmt.Sprintf("leave out any fraction, and keep it within %d bits", want.Bits())
	}
	return "correct the value"
}
