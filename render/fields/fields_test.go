package fields_test

import (
	"encoding/json"
	"reflect"
	"testing"

	"github.com/google/go-cmp/cmp"

	"nodeperch.dev/perch/render/fields"
)

type (
	owner struct {
		Name string `json:"name"`
	}
	common struct {
		Mode int `json:"mode"`
	}
	file struct {
		common
		User  *owner            `json:"user"`
		Group *owner            `json:"group"`
		Tags  map[string]string `json:"tags"`
	}
	storage struct {
		Files   []file   `json:"files"`
		Folders []common `json:"folders"`
	}
	config struct {
		Level   int     `json:"level"`
		Storage storage `json:"storage"`
	}
)

func TestDropUnknownLeavesWhatADecoderReads(t *testing.T) {
	var value any
	if err := json.Unmarshal([]byte(`{"LEVEL": 1, "a": 1, "storage": {"files": [{"mode": 1, "tags": {"b": "c"}, "user": {"id": 0}}]}}`), &value); err != nil {
		t.Fatal(err)
	}
	dropped := fields.DropUnknown(value, reflect.TypeFor[config](), "spec")
	left, _ := json.Marshal(value)
	if diff := cmp.Diff([]string{"spec.a", "spec.storage.files.0.user.id"}, dropped) +
		cmp.Diff(`{"LEVEL":1,"storage":{"files":[{"mode":1,"tags":{"b":"c"},"user":{}}]}}`, string(left)); diff != "" {
		t.Error(diff)
	}
}

func TestFixNamesOnlyTheLikeliestPlace(t *testing.T) {
	const unsure = "check its spelling and its indentation"
	top := fields.Level{Type: reflect.TypeFor[config]()}
	inStorage := fields.Level{Field: "storage", Type: reflect.TypeFor[storage]()}
	withFiles := fields.Level{Field: "storage", Type: inStorage.Type, Written: map[string]any{"files": []any{}}}
	inFile := fields.Level{Field: "storage.files.2", Type: reflect.TypeFor[file]()}
	for _, test := range []struct {
		levels    []fields.Level
		key, want string
	}{
		{[]fields.Level{top}, "files", "move it down to storage.files"},
		{[]fields.Level{top}, "tags", "move it down to storage.files.*.tags"},
		{[]fields.Level{top, inStorage}, "level", "move it up to level"},
		{[]fields.Level{top, inStorage}, "file", "did you mean files?"},
		{[]fields.Level{top, inStorage}, "mode", unsure},
		{[]fields.Level{top, withFiles}, "mode", "move it down to storage.files.*.mode"},
		{[]fields.Level{top, inStorage, inFile}, "name", unsure},
		{[]fields.Level{top, inStorage, inFile}, "level", "move it up to level"},
	} {
		search := fields.Search{Levels: test.levels, Fits: func(reflect.Type) bool { return true }}
		if got := search.Fix(test.key); got != test.want {
			t.Errorf("%s at depth %d: got %q, want %q", test.key, len(test.levels), got, test.want)
		}
	}
}
