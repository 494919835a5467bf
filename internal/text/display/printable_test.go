package display

import "testing"

func TestFilters(t *testing.T) {
	for _, c := range []struct {
		filter     func(string) string
		text, want string
	}{
		{Line, "é\ta \"b\" \ufffd", "é\ta \"b\" \ufffd"},
		{Line, "a\n[INFO] b\r\x1b[2J\u009b\xff", `a\n[INFO] b\r\x1b[2J\u009b\xff`},
		{Indented, "a\nb\rc", "a\n    b\\rc"},
		{WithoutColour, "\x1b[1;31mred\x1b[0m [x]", "red [x]"},
		{WithoutColour, "cut\x1b[3\nnext\x1b[3", "cut\nnext"},
		{ASCII, "\x1b[31mcafé\n\x00ok", "caf ok"},
	} {
		if got := c.filter(c.text); got != c.want {
			t.Errorf("%q: got %q, want %q", c.text, got, c.want)
		}
	}
}
