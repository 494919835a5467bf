package pyvalue

import (
	"testing"

	"example.com/cfn-bootstrap/initconfig/document"
)

func parse(t *testing.T, text string) *document.Node {
	t.Helper()
	n, err := document.ParseJSON("", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return n
}

func TestSpelling(t *testing.T) {
	for _, c := range []struct{ text, json, str string }{
		{
			`[-0, -0.0, 1e3, 1e16, 1.5e-5, 0.0001, 1e999, 12345678901234567890]`,
			`[0, -0.0, 1000.0, 1e+16, 1.5e-05, 0.0001, Infinity, 12345678901234567890]`,
			`[0, -0.0, 1000.0, 1e+16, 1.5e-05, 0.0001, inf, 12345678901234567890]`,
		},
		{`"é\u007f\u0001\n\"\\/"`, `"\u00e9\u007f\u0001\n\"\\/"`, "é\x7f\x01\n\"\\/"},
		{
			`{"it's": [true, null, "é\n\u0001'\""]}`, `{"it's": [true, null, "\u00e9\n\u0001'\""]}`,
			`{"it's": [True, None, 'é\n\x01\'"']}`,
		},
	} {
		if n := parse(t, c.text); JSON(n) != c.json || Str(n) != c.str {
			t.Errorf("%s: JSON %s, Str %s", c.text, JSON(n), Str(n))
		}
	}
}

func TestTruthy(t *testing.T) {
	for want, text := range map[bool]string{
		false: `[null, false, 0, -0.0, 0e5, "", [], {}]`,
		true:  `[true, 10, 0.01, "0", "false", [0], {"": 0}]`,
	} {
		for _, n := range parse(t, text).Items {
			if Truthy(n) != want {
				t.Errorf("Truthy(%s) is not %v", JSON(n), want)
			}
		}
	}
}

func TestEqual(t *testing.T) {
	for pair, want := range map[string]bool{
		`[{"a": 1, "b": [2]}, {"b": [2.0], "a": 1}]`: true,
		`[{"a": null}, {"b": null}]`:                 false,
		`[[1, 2], [2, 1]]`:                           false,
		`["1", 1]`:                                   false,
	} {
		if items := parse(t, pair).Items; Equal(items[0], items[1]) != want {
			t.Errorf("Equal of %s is not %v", pair, want)
		}
	}
}

func TestLookup(t *testing.T) {
	n := parse(t, `{"a": {"b.c": 1, "": 2, "d\\": 3, "text": "b"}}`)
	for path, want := range map[string]string{
		`a.b\.c`: "1", "a.": "2", `a.d\`: "3", "a.b.c": "null", "a.text.b": "null",
	} {
		if got := JSON(Lookup(n, path)); got != want {
			t.Errorf("%s: got %s, want %s", path, got, want)
		}
	}
}
