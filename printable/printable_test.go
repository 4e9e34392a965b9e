package printable

import "testing"

func TestUnsafeCharactersAreReplaced(t *testing.T) {
	// The text holds a tab, a newline, an escape, a right-to-left override, a joiner and invalid UTF-8.
	const text = "é\tb\nc\x1bd\u202ee\u200df\xff"
	for _, test := range []struct{ name, got, want string }{
		{"Escape", Escape(text), "é\t" + `b\nc\x1bd\u202ee\u200df` + "\ufffd"},
		{"Line", Line(text), "é b c\ufffdd\ufffde\u200df\ufffd"},
		{"StrictLine", StrictLine(text), "é b c\ufffdd\ufffde\ufffdf\ufffd"},
		{"Clip", Clip("ééé", 3) + Clip("éééé", 3), "ééééé…"},
		{"Cell", Cell(text), "é b c d\ufffde\u200df\ufffd"},
	} {
		if test.got != test.want {
			t.Errorf("%s: got %q, want %q", test.name, test.got, test.want)
		}
	}
}
