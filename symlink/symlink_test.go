package symlink

import (
	"errors"
	"io/fs"
	"testing"
)

func TestResolve(t *testing.T) {
	links := map[string]string{"short": "a/b", "a/up": "..", "out": "../x", "absolute": "/etc", "loop": "loop", "broken": "missing"}
	read := func(name string) (string, bool, error) {
		if name == "missing" {
			return "", false, fs.ErrNotExist
		}
		target, isLink := links[name]
		return target, isLink, nil
	}
	for _, test := range []struct {
		name, want string
		err        error
	}{
		{".", ".", nil},
		{"short/c", "a/b/c", nil},
		{"short/../c", "a/c", nil},
		{"a/up/short", "a/b", nil},
		{"a/up/..", "", ErrOutside},
		{"out", "", ErrOutside},
		{"absolute", "", ErrOutside},
		{"loop", "", ErrLoop},
		{"broken", "", fs.ErrNotExist},
	} {
		if got, err := Resolve(test.name, read); got != test.want || !errors.Is(err, test.err) {
			t.Errorf("%s: got %q, %v; want %q, %v", test.name, got, err, test.want, test.err)
		}
	}
}
