package schema

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"example.com/cfn-bootstrap/initconfig/document"
	"example.com/cfn-bootstrap/initconfig/pyvalue"
)

func load(t *testing.T, text string) *Schema {
	t.Helper()
	path := filepath.Join(t.TempDir(), "schema.json")
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	s, err := Load(path)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func parse(t *testing.T, text string) *document.Node {
	t.Helper()
	n, err := document.ParseJSON("", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return n
}

func TestPatterns(t *testing.T) {
	s := load(t, `{"properties": {
		"Key": {"pattern": "^(?!aws:)[\\p{L}\\p{Z}\\p{N}_.:/=+\\-@]*$"},
		"Name": {"pattern": "^[\\u0020-\\u007E]+(?<!-)$"},
		"Tags": {"patternProperties": {"^(?!aws:).+$": {}}, "additionalProperties": false},
		"Slow": {"not": {"pattern": "^(?=a)(a+)+$"}}}}`)
	for _, c := range []struct{ properties, want string }{
		{`{"Slow": "` + strings.Repeat("a", 60) + `!"}`, "the schema's pattern ^(?=a)(a+)+$ took more than 1s"},
		{`{"Key": "équipe 1", "Name": "a-b", "Tags": {"mine": 1}}`, "<nil>"},
		{`{"Key": "aws:name"}`, "/Key must match ^(?!aws:)"},
		{`{"Key": "name\n"}`, "/Key must match"},
		{`{"Name": "a-"}`, "/Name must match"},
		{`{"Tags": {"aws:theirs": 1}}`, "/Tags/aws:theirs is not allowed"},
	} {
		if got := fmt.Sprint(s.Validate(parse(t, c.properties))); !strings.Contains(got, c.want) {
			t.Errorf("%s: got %s, want %s", c.properties, got, c.want)
		}
	}
}

func TestConvert(t *testing.T) {
	s := load(t, `{"properties": {"N": {"type": "integer"}, "Either": {"type": ["string", "integer"]},
		"List": {"items": {"anyOf": [{"type": "boolean"}, {"type": "number"}]}}}}`)
	properties := parse(t, `{"N": "1", "Either": "2", "List": ["TRUE", "1.5", "x"]}`)
	s.Convert(properties)
	if got := pyvalue.JSON(properties); got != `{"N": 1, "Either": "2", "List": [true, 1.5, "x"]}` {
		t.Errorf("got %s", got)
	}
}

func TestPointersReachIntoLists(t *testing.T) {
	const pointer = "/properties/Users/*/Password"
	model := parse(t, `{"Users": [{"Password": "a"}, {"Name": "n"}, {"Password": "b"}]}`)
	if got := pyvalue.JSON(&document.Node{Kind: document.List, Items: All(model, pointer)}); got != `["a", "b"]` {
		t.Errorf("found %s", got)
	}
	removed := Remove(model, pointer)
	if got := pyvalue.JSON(model); !removed || got != `{"Users": [{}, {"Name": "n"}, {}]}` {
		t.Errorf("left %s", got)
	}
}
