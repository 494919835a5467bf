package template

import (
	"regexp"
	"slices"
	"strings"

	"example.com/cfn-bootstrap/initconfig/document"
	"example.com/cfn-bootstrap/internal/format/pyvalue"
)

// FindText returns the first text in or below n that passes a test, or nil.
func FindText(n *document.Node, test func(string) bool) *document.Node {
	for text := range pyvalue.Strings(n) {
		if test(text.Text) {
			return text
		}
	}
	return nil
}

// Mentioning returns the resources that have a name in their Metadata or Properties, and Outputs if that has it.
func (t *Template) Mentioning(name string) []string {
	word := regexp.MustCompile(`\b` + regexp.QuoteMeta(name) + `\b`)
	isIn := func(text string) bool { return strings.Contains(text, name) && word.MatchString(text) } // for speed
	has := func(n *document.Node) bool { return FindText(n, isIn) != nil }
	var ids []string
	for _, f := range t.Resources() {
		if has(f.Value.Get("Properties")) || has(f.Value.Get("Metadata")) {
			ids = append(ids, f.Key)
		}
	}
	if has(t.Root.Get("Outputs")) {
		ids = append(ids, "Outputs")
	}
	return ids
}

// RunsInitElsewhere reports whether something besides UserData may run cfn-init: an SSM document, or a nested stack.
func (t *Template) RunsInitElsewhere() bool {
	runsInit := func(text string) bool { return strings.Contains(text, "cfn-init ") }
	return t.NestsWithOwnName() || slices.ContainsFunc(t.Resources(), func(f document.Field) bool {
		// In a spot fleet, for one, UserData lies deeper.
		properties := f.Value.Get("Properties").Members()
		return !Launches(f.Value) && slices.ContainsFunc(properties, func(p document.Field) bool {
			return !strings.HasSuffix(p.Key, "Description") && FindText(p.Value, runsInit) != nil
		})
	})
}

// NestsWithOwnName reports whether a nested stack is told this one's name, so that its instances can call on it.
func (t *Template) NestsWithOwnName() bool {
	namesStack := func(text string) bool {
		return strings.Contains(text, "AWS::StackName") || strings.Contains(text, "AWS::StackId")
	}
	return slices.ContainsFunc(t.Resources(), func(f document.Field) bool {
		return t.TypeOf(f.Key) == StackType && FindText(f.Value.Get("Properties").Get("Parameters"), namesStack) != nil
	})
}
