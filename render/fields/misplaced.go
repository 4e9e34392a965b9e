package fields

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	"nodeperch.dev/perch/render"
)

// Level is one of the mappings around a key.
type Level struct {
	// Field is the mapping's dotted path.
	Field string
	Type  reflect.Type
	// Written is the mapping itself, where that is known.
	Written map[string]any
}

// Search looks for the place where a key belongs, which is most often a matter of indentation.
type Search struct {
	// Levels are the mappings around the key, the outermost first.
	Levels []Level
	// Embedded gives the real types of fields that are declared as raw JSON, by their dotted paths.
	// A nil type keeps the search out of a field.
	Embedded map[string]reflect.Type
	// Fits reports whether the key's value suits a type.
	Fits func(reflect.Type) bool
}

// maxDistance is the most levels, up and down together, that are worth searching. Further away, a key of the same name is
// more likely a coincidence.
const maxDistance = 3

// Fix says what to do about a key that the innermost mapping does not have. A key that is one level off is likelier than a
// typo, and a typo is likelier than a key that belongs further away.
func (s Search) Fix(key string) string {
	siblings := Keys(s.Levels[len(s.Levels)-1].Type)
	return cmp.Or(s.Move(key, 1), render.Suggest(key, siblings, ""), s.Move(key, maxDistance), "check its spelling and its indentation")
}

// Move returns advice such as "move it up to spec.logLevel", or "" unless one place within the distance is the likeliest.
func (s Search) Move(key string, within int) string {
	for distance := 1; distance <= within; distance++ {
		var found []home
		for up := 0; up <= distance && up < len(s.Levels); up++ {
			found = append(found, s.homesFrom(up, distance-up, key)...)
		}
		if len(found) == 0 {
			continue
		}
		slices.SortFunc(found, func(a, b home) int { return a.doubts - b.doubts })
		if len(found) > 1 && found[0].doubts == found[1].doubts {
			return ""
		}
		return found[0].advice
	}
	return ""
}

// home is a place that takes the key.
type home struct {
	advice string
	// doubts counts what speaks against the place: the author has not written its section, or it is in a list.
	doubts int
}

func (s Search) homesFrom(up, down int, key string) (homes []home) {
	level := s.Levels[len(s.Levels)-1-up]
	direction := "to "
	switch {
	case up == 0:
		direction = "down to "
	case down == 0:
		direction = "up to "
	}
	for _, field := range s.below(level.Field, level.Type, down, key) {
		steps := strings.TrimPrefix(field, Join(level.Field, ""))
		found := home{advice: "move it " + direction + field, doubts: strings.Count(steps, "*")}
		if section, _, _ := strings.Cut(steps, "."); down > 0 && level.Written[section] == nil {
			found.doubts++
		}
		homes = append(homes, found)
	}
	return homes
}

// below returns the paths that the key has exactly so many mappings below a field. A star stands for any item of a list.
func (s Search) below(field string, in reflect.Type, depth int, key string) (found []string) {
	for name, inner := range Members(in) {
		at := Join(field, name)
		if embedded, differs := s.Embedded[at]; differs {
			inner = embedded
		}
		switch {
		case inner == nil:
		case depth == 0 && name == key && s.Fits(inner):
			found = append(found, at)
		case depth > 0 && inner.Kind() == reflect.Slice:
			found = append(found, s.below(at+".*", Item(inner), depth-1, key)...)
		case depth > 0:
			found = append(found, s.below(at, Item(inner), depth-1, key)...)
		}
	}
	return slices.Compact(found) // A struct may declare a key again that a struct which it embeds has.
}
