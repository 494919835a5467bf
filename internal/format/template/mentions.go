package template

import (
	"slices"
	"strings"
	"unicode"

	"example.com/cfn-bootstrap/initconfig/document"
	"example.com/cfn-bootstrap/initconfig/pyvalue"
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

// Mentioning returns the resources whose Metadata or Properties contain id as a word. The result includes "Outputs" if
// that section contains it.
func (t *Template) Mentioning(id string) []string {
	mentions := t.index.mentions()
	var ids []string
	for i, word := range strings.FieldsFunc(id, endsWord) { // only an invalid id has several words
		if i == 0 {
			ids = slices.Clone(mentions[word])
		} else {
			ids = slices.DeleteFunc(ids, func(other string) bool { return !slices.Contains(mentions[word], other) })
		}
	}
	return ids
}

func endsWord(r rune) bool {
	return r > unicode.MaxASCII || r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r)
}

// findMentions maps each word to the resources, or "Outputs", that contain it.
func (t *Template) findMentions() map[string][]string {
	mentions := map[string][]string{}
	note := func(id string, n *document.Node) {
		for text := range pyvalue.Strings(n) {
			for word := range strings.FieldsFuncSeq(text.Text, endsWord) {
				if ids := mentions[word]; len(ids) == 0 || ids[len(ids)-1] != id {
					mentions[word] = append(ids, id)
				}
			}
		}
	}
	for _, f := range t.Resources() {
		note(f.Key, f.Value.Get("Properties"))
		note(f.Key, f.Value.Get("Metadata"))
	}
	note("Outputs", t.Root.Get("Outputs"))
	return mentions
}

// RunsInitElsewhere reports whether something besides UserData may run cfn-init: an SSM document, or a nested stack.
func (t *Template) RunsInitElsewhere() bool {
	runsInit := func(text string) bool { return strings.Contains(text, "cfn-init ") }
	return t.SharesStackName() || slices.ContainsFunc(t.Resources(), func(f document.Field) bool {
		// Search at any depth: in a spot fleet, for example, UserData is nested further down.
		properties := f.Value.Get("Properties").Members()
		return !Launches(f.Value) && slices.ContainsFunc(properties, func(p document.Field) bool {
			return !strings.HasSuffix(p.Key, "Description") && FindText(p.Value, runsInit) != nil
		})
	})
}

// SharesStackName reports whether the template passes its stack's name or id to a nested stack. The nested stack's
// instances can then read this stack's Metadata and signal its resources.
func (t *Template) SharesStackName() bool { return t.index.sharesStackName() }

func (t *Template) findSharedStackName() bool {
	namesStack := func(text string) bool {
		return strings.Contains(text, "AWS::StackName") || strings.Contains(text, "AWS::StackId")
	}
	return slices.ContainsFunc(t.Resources(), func(f document.Field) bool {
		return t.TypeOf(f.Key) == StackType && FindText(f.Value.Get("Properties").Get("Parameters"), namesStack) != nil
	})
}
