package document_test

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"example.com/cfn-bootstrap/initconfig/document"
	"example.com/cfn-bootstrap/initconfig/pyvalue"
)

func TestParse(t *testing.T) {
	for _, c := range []struct{ name, text, want string }{
		{
			"a.json", `{"b": 1, "a": [true, null, "\ud83d\ude00\/"], "b": 2.50}`,
			`{"b": 2.5, "a": [true, null, "\ud83d\ude00/"]}`,
		},
		{"a.yaml", "b: 0x10\na: [True, ~, '1', 1.0, yes]\n", `{"b": 16, "a": [true, null, "1", 1.0, "yes"]}`},
		{"a.yaml", "{a: b}", `{"a": "b"}`},
		{
			"a.yaml", "x: &x {a: 1, b: 1}\ny: {<<: [*x, {a: 3, c: 3}], b: 2}",
			`{"x": {"a": 1, "b": 1}, "y": {"a": 1, "c": 3, "b": 2}}`,
		},
		{"a.yaml", "---\na: |\n  text\n---\n", `{"a": "text\n"}`},
		{"a.yaml", "a: 2020-01-02", `{"a": "2020-01-02"}`},
	} {
		n, err := document.Parse(c.name, []byte(c.text))
		if err != nil || pyvalue.JSON(n) != c.want {
			t.Errorf("%s: got %s, %v; want %s", c.text, pyvalue.JSON(n), err, c.want)
		}
	}
}

func inUTF16(order binary.AppendByteOrder, text string) string {
	var data []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		data = order.AppendUint16(data, unit)
	}
	return string(data)
}

func TestHowFilesAreSaved(t *testing.T) {
	for _, clean := range []string{"{\n  \"é\": 1, \"k\": \"a\\nb\\n\"\n}\n", "é: 1\nk: |\n  a\n  b\n"} {
		want, _ := document.Parse("f", []byte(clean))
		for name, text := range map[string]string{
			"BOM":              "\ufeff" + clean,
			"CRLF":             strings.ReplaceAll(clean, "\n", "\r\n"),
			"no final newline": strings.TrimSuffix(clean, "\n"),
			"trailing blanks":  strings.Replace(clean, "\n", " \t\n", 1) + "\n\n",
			"UTF-16LE":         inUTF16(binary.LittleEndian, "\ufeff"+clean),
			"UTF-16BE":         inUTF16(binary.BigEndian, "\ufeff"+clean),
		} {
			got, err := document.Parse("f", []byte(text))
			if diff := cmp.Diff(want, got); err != nil || diff != "" {
				t.Errorf("%s of %q: %v\n%s", name, clean, err, diff)
			}
		}
	}
}

func TestPositionsCountCharacters(t *testing.T) {
	n, err := document.Parse("f", []byte("{\n \"é\": [\"ü\", 2]}"))
	if err != nil {
		t.Fatal(err)
	}
	if got := n.Fields[0].Pos.String() + " " + n.Get("é").Items[1].Pos.String(); got != "f:2:2 f:2:13" {
		t.Error(got)
	}
}

func TestErrors(t *testing.T) {
	nested := func(open, shut string, n int) string { return strings.Repeat(open, n) + strings.Repeat(shut, n) }
	if _, err := document.Parse("f", []byte(nested("[", "]", 100))); err != nil {
		t.Errorf("100 levels: %v", err)
	}
	laughs := "a0: &a0 [x, x, x, x, x, x, x, x, x, x]\n"
	for i := '1'; i <= '9'; i++ {
		laughs += "a" + string(i) + ": &a" + string(i) + " [" + strings.Repeat("*a"+string(i-1)+",", 10) + "]\n"
	}
	for text, want := range map[string]string{
		"{\n\"a\": [}":                          "f:2:7: invalid JSON",
		"{\"a\": 1 // note\n}":                  "JSON has no comments",
		`{"a": 1} x`:                            "f:1:10: invalid JSON",
		"":                                      "f:1:1: the document is empty",
		"a: 1\n---\nb: 2":                       "f:3:1: a second YAML document",
		"a:\n\tb: 1":                            "f:2:1: invalid YAML: this line is indented with a tab",
		"// note\n{}":                           "f:1:1: invalid JSON",
		"{“a”: 1}":                              "f:1:2: invalid JSON: U+201C",
		"```yaml\na: b\n```":                    "f:1:1: invalid YAML: remove this Markdown fence",
		"a:\u00a0b\nc: d":                       "line 1 has a no-break space",
		"a: b\nc:\u00a0d\ne: f":                 "line 2 has a no-break space",
		`["C:\Élan"]`:                           "in string escape code",
		"a: {{b}}":                              "a key must be text",
		"a: caf\xe9":                            "f:1:7: this is not UTF-8",
		"\ufeffa: caf\xe9":                      "f:1:7: this is not UTF-8",
		inUTF16(binary.LittleEndian, "{}"):      "f:1:2: this is not UTF-8",
		"a: &a [*a]":                            "limit of 100 levels",
		nested("[", "]", 101):                   "f:1:101: nesting is deeper than the limit of 100 levels",
		nested("[", "]", 1_000_000):             "limit of 100 levels",
		"a: " + nested("[", "]", 1_000_000):     "limit of 100 levels",
		laughs:                                  "limit of 100,000 nodes",
		strings.Repeat(" ", document.MaxSize+1): "limit of 16 MiB",
	} {
		if _, err := document.Parse("f", []byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.30q: got %v, want %s", text, err, want)
		}
	}
}

func TestLargeYAML(t *testing.T) {
	// If the parser read any of these to the end, it would report a syntax error instead of the limit.
	for _, flood := range []string{
		strings.Repeat("- x\n", 4_000_000) + "]",
		"# \u2028" + strings.Repeat("- x\u0085", 3_000_000) + "]",
		"- [" + strings.Repeat("x,", 8_000_000),
	} {
		_, err := document.Parse("f", []byte(flood))
		if err == nil || !strings.Contains(err.Error(), "limit of 100,000 nodes") {
			t.Errorf("%.12q: %v", flood, err)
		}
	}
	for text, items := range map[string]int{
		"- |\n" + strings.Repeat("  - a, b\n", 1_800_000):                                        1,
		strings.Repeat("# a note\n- key: !Sub |\n    "+strings.Repeat("text ", 50)+"\n", 49_999): 49_999,
	} {
		if n, err := document.Parse("f", []byte(text)); err != nil || len(n.Items) != items {
			t.Errorf("%.12q: %v", text, err)
		}
	}
}

func TestLargeJSON(t *testing.T) {
	// With the list and the object, that is 500,000 values. Keys and the contents of strings don't count.
	most := `[{"k": "a, [\"b\": c"}, ` + strings.Repeat("[],", 499_996) + "\n0"
	if n, err := document.Parse("f", []byte(most+"]")); err != nil || len(n.Items) != 499_998 {
		t.Errorf("at the limit: %v", err)
	}
	_, err := document.Parse("f", []byte(most+",0]"))
	if err == nil || err.Error() != "f:2:3: more than the limit of 500,000 values" {
		t.Errorf("past the limit: %v", err)
	}
}

func values(depth int) *rapid.Generator[any] {
	choices := []*rapid.Generator[any]{
		rapid.String().AsAny(), rapid.Float64().AsAny(), rapid.Bool().AsAny(), rapid.Just[any](nil),
	}
	if depth > 0 {
		choices = append(choices,
			rapid.SliceOfN(values(depth-1), 0, 4).AsAny(),
			rapid.MapOfN(rapid.String(), values(depth-1), 0, 12).AsAny())
	}
	return rapid.OneOf(choices...)
}

func TestJSONSurvivesTheRoundTrip(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text, _ := json.Marshal([]any{values(2).Draw(t, "value")})
		n, err := document.Parse("f", text)
		if err != nil {
			t.Fatal(err)
		}
		var want, got any
		err = errors.Join(json.Unmarshal(text, &want), json.Unmarshal(pyvalue.IndentedJSON(n), &got))
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Fatalf("%v\n%s", err, diff)
		}
	})
}
