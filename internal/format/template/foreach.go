package template

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"example.com/cfn-bootstrap/initconfig"
	"example.com/cfn-bootstrap/initconfig/document"
)

const (
	loopPrefix     = "Fn::ForEach::"
	maxLoopedNodes = 500_000
)

// expander replaces each Fn::ForEach with its expansion. The new nodes keep the positions where they were written.
type expander struct {
	*Scenario
	variable *regexp.Regexp
	nodes    int
}

// bindings maps the identifier of each enclosing loop to its current item.
type bindings map[string]*document.Node

func isLoop(f document.Field) bool { return strings.HasPrefix(f.Key, loopPrefix) }

func hasLoop(n *document.Node) bool {
	return slices.ContainsFunc(n.Items, hasLoop) ||
		slices.ContainsFunc(n.Fields, func(f document.Field) bool { return isLoop(f) || hasLoop(f.Value) })
}

func (t *Template) expandLoops() error {
	if !hasLoop(t.Root) {
		return nil
	}
	e := expander{Scenario: t.newScenario(assumptions{}), variable: regexp.MustCompile(`[$&]\{([^${}]+)\}`)}
	root := *t.Root
	root.Fields = slices.Clone(root.Fields)
	for i, section := range root.Fields {
		if section.Key == "Conditions" || section.Key == "Resources" {
			root.Fields[i].Value = e.expand(section.Value, nil)
		}
	}
	if e.exhausted() {
		return &document.Error{Pos: root.Pos, Message: "Fn::ForEach expands past the limit of 500,000 values or 32 MiB"}
	}
	t.Root, t.looped, t.loopProblems = &root, e.pieces, e.Problems
	return nil
}

func (e *expander) exhausted() bool {
	return e.nodes > maxLoopedNodes || e.computedBytes > maxComputedBytes
}

func (e *expander) expand(n *document.Node, bound bindings) *document.Node {
	e.nodes++
	name, argument := function(n)
	if name == "Ref" && bound[argument.Text] != nil {
		return bound[argument.Text]
	}
	result := *n
	result.Items, result.Fields = nil, nil
	for _, item := range n.Items {
		result.Items = append(result.Items, e.expand(item, bound))
	}
	seen := map[string]bool{}
	for _, f := range e.expandFields(n.Fields, bound) {
		if seen[f.Key] {
			e.fail(f.Pos, "Fn::ForEach", "it makes the key %q more than once", f.Key)
			continue
		}
		seen[f.Key] = true
		result.Fields = append(result.Fields, f)
	}
	if name == "Fn::Sub" {
		e.fillSub(&result, bound)
	}
	return &result
}

// fillSub substitutes the loops' items into the text of a Fn::Sub. This must happen before the Fn::Sub is computed, so
// that ${Bucket${Name}.Arn} works.
func (e *expander) fillSub(call *document.Node, bound bindings) {
	text := call
	if call.Tag == "" {
		text = call.Fields[0].Value
	}
	if len(text.Items) > 0 {
		text = text.Items[0]
	}
	if text.IsScalar() {
		written := *text
		text.Text = e.fill(&written, bound)
	}
}

func (e *expander) expandFields(fields []document.Field, bound bindings) []document.Field {
	var expanded []document.Field
	for _, f := range fields {
		f.Key = e.fill(textAt(f.Pos, f.Key), bound)
		if !isLoop(f) {
			f.Value = e.expand(f.Value, bound)
			expanded = append(expanded, f)
			continue
		}
		items, ok := e.collection(f, bound)
		if !ok {
			expanded = append(expanded, f)
		}
		for _, item := range items {
			e.nodes++
			if e.exhausted() {
				return nil
			}
			inner := bindings{}
			maps.Copy(inner, bound)
			inner[f.Value.Items[0].Text] = textAt(item.Pos, item.Text)
			expanded = append(expanded, e.expandFields(f.Value.Items[2].Fields, inner)...)
		}
	}
	return expanded
}

// collection returns a loop's items, if they are known.
func (e *expander) collection(loop document.Field, bound bindings) (items []*document.Node, ok bool) {
	const name = "Fn::ForEach"
	parts := loop.Value.Items
	if len(parts) != 3 || !parts[0].IsScalar() || !parts[2].Is(document.Object) {
		e.fail(loop.Pos, name, "takes [identifier, list, object]")
		return nil, false
	}
	faults := len(e.Problems)
	list := e.Eval(e.expand(parts[1], bound))
	switch missing := UnknownsIn(list); {
	case len(e.Problems) > faults:
	case len(missing) > 0:
		e.Problems = append(e.Problems, initconfig.Diagnostic{
			Severity: initconfig.Note, Code: "unexpanded-loop", Pos: loop.Pos,
			Message: fmt.Sprintf("%s is skipped, as %s is not known; supply it with --parameter",
				loop.Key, strings.Join(missing, ", ")),
		})
	case !list.Is(document.List) || slices.ContainsFunc(list.Items, isNotText):
		e.fail(parts[1].Pos, name, "it can loop only over a list of texts")
	default:
		return list.Items, true
	}
	return nil, false
}

// fill returns text with each ${Identifier} replaced by its item, and each &{Identifier} by the item's letters and
// digits.
func (e *expander) fill(text *document.Node, bound bindings) string {
	if len(bound) == 0 {
		return text.Text
	}
	var pieces []piece
	next := 0
	for _, match := range e.variable.FindAllStringSubmatchIndex(text.Text, -1) {
		item := bound[text.Text[match[2]:match[3]]]
		if item == nil {
			continue
		}
		if text.Text[match[0]] == '&' {
			item = textAt(item.Pos, strings.Map(keepAlphanumeric, item.Text))
		}
		pieces = append(pieces, part(text, next, match[0]), whole(item))
		next = match[1]
	}
	return e.concat(text.Pos, "Fn::ForEach", append(pieces, part(text, next, len(text.Text))), nil).Text
}

func keepAlphanumeric(r rune) rune {
	if '0' <= r && r <= '9' || 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' {
		return r
	}
	return -1
}
