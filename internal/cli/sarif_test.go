package cli

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"example.com/cfn-bootstrap/initconfig"
	"example.com/cfn-bootstrap/initconfig/document"
)

func TestNewSARIFLog(t *testing.T) {
	pos := document.Pos{File: "./x y/#.yaml", Line: 2, Column: 3}
	log := newSARIFLog("tool", "1", map[string]string{"a": "A"}, []initconfig.Diagnostic{
		{Severity: "error", Code: "a", Pos: pos, Path: "p", Message: "m"},
		{Severity: "note", Code: "b", Pos: document.Pos{File: "/t"}, Message: "m"},
		{Severity: "warning", Code: "a", Pos: document.Pos{Line: 1}, Message: "m"},
	})
	got, err := json.Marshal(log.Runs)
	if err != nil {
		t.Fatal(err)
	}
	const want = `[{"tool": {"driver": {"name": "tool", "version": "1",
		"rules": [{"id": "a", "shortDescription": {"text": "A"}}, {"id": "b"}]}},
		"columnKind": "unicodeCodePoints", "results": [
		{"ruleId": "a", "ruleIndex": 0, "level": "error", "message": {"text": "p: m"},
			"locations": [{"physicalLocation": {"artifactLocation": {"uri": "x%20y/%23.yaml"},
			"region": {"startLine": 2, "startColumn": 3}}}]},
		{"ruleId": "b", "ruleIndex": 1, "level": "note", "message": {"text": "m"},
			"locations": [{"physicalLocation": {"artifactLocation": {"uri": "file:///t"}}}]},
		{"ruleId": "a", "ruleIndex": 0, "level": "warning", "message": {"text": "m"}}]}]`
	squeeze := func(text string) string { return strings.Join(strings.Fields(text), "") }
	if diff := cmp.Diff(squeeze(want), squeeze(string(got))); diff != "" {
		t.Error(diff)
	}
}
