package template

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"example.com/cfn-bootstrap/initconfig/document"
	"example.com/cfn-bootstrap/initconfig/pyvalue"
	"example.com/cfn-bootstrap/internal/text/display"
)

// call computes an intrinsic function. The result is unknown if only CloudFormation or a macro can compute it.
func (s *Scenario) call(name string, argument *document.Node, pos document.Pos) *document.Node {
	switch name {
	case "Fn::If": // only one side may be computed
		return s.evalIf(argument, pos)
	case "Fn::Sub": // its text may be anything, "yes" included
		return s.substitute(argument, pos)
	case "Fn::FindInMap":
		return s.findInMap(argument, pos)
	case "Ref", "Fn::GetAtt", "Fn::ImportValue", "Fn::Join", "Fn::Select", "Fn::Split",
		"Fn::Base64", "Fn::ToJsonString", "Fn::Length":
	default:
		if value, supplied := s.values[name]; supplied {
			return textAt(pos, value)
		}
		return unknown(pos, name)
	}

	value := s.Eval(argument)
	if value == nil {
		return s.fail(pos, name, "its argument is AWS::NoValue")
	}
	switch name {
	case "Fn::Join":
		return s.join(value, pos)
	case "Fn::Select":
		return s.selectItem(value, pos)
	}
	if missing := UnknownsIn(value); len(missing) > 0 {
		return derivedFrom(pos, missing...)
	}
	return s.callWithKnown(name, value, pos)
}

func (s *Scenario) callWithKnown(name string, value *document.Node, pos document.Pos) *document.Node {
	switch {
	case name == "Fn::GetAtt" && len(value.Items) >= 2:
		parts := make([]string, len(value.Items))
		for i, item := range value.Items {
			parts[i] = item.Text
		}
		return s.reference(name, strings.Join(parts, "."), pos)
	case (name == "Ref" || name == "Fn::GetAtt") && value.IsScalar():
		return s.reference(name, value.Text, pos)
	case name == "Fn::ImportValue" && value.IsScalar():
		if imported, supplied := s.values[value.Text]; supplied {
			return textAt(pos, imported)
		}
		return unknown(pos, value.Text)
	case name == "Fn::Base64" && value.IsScalar():
		encoded := textAt(pos, base64.StdEncoding.EncodeToString([]byte(value.Text)))
		return s.concat(pos, name, []piece{whole(encoded)}, nil)
	case name == "Fn::Length" && value.Kind == document.List:
		return &document.Node{Kind: document.Number, Text: strconv.Itoa(len(value.Items)), Pos: pos}
	case name == "Fn::ToJsonString":
		var compact bytes.Buffer
		if err := json.Compact(&compact, []byte(pyvalue.JSON(value))); err == nil {
			return s.concat(pos, name, []piece{whole(textAt(pos, compact.String()))}, nil)
		}
	case name == "Fn::Split" && len(value.Items) == 2 && value.Items[0].Text != "" && value.Items[1].IsScalar():
		const bytesPerItem = 128
		s.computedBytes += strings.Count(value.Items[1].Text, value.Items[0].Text) * bytesPerItem
		if s.computedBytes > maxComputedBytes {
			return s.tooLarge(pos, name)
		}
		list := &document.Node{Kind: document.List, Pos: pos}
		for item := range strings.SplitSeq(value.Items[1].Text, value.Items[0].Text) {
			list.Items = append(list.Items, textAt(pos, item))
		}
		return list
	}
	return s.fail(pos, name, "its argument has the wrong shape")
}

// maxComputedBytes limits all of a scenario's computed text, since nested functions can double it at each level.
const maxComputedBytes = 2 * document.MaxSize

func (s *Scenario) tooLarge(pos document.Pos, name string) *document.Node {
	return s.fail(pos, name, "the result is larger than the limit of 16 MiB")
}

// concat joins pieces into a computed text, and records them for [Scenario.Origin]. name is the calling function.
func (s *Scenario) concat(pos document.Pos, name string, pieces []piece, unknowns []string) *document.Node {
	size := 0
	for _, p := range pieces {
		size += p.end - p.start
	}
	if size > document.MaxSize {
		return s.tooLarge(pos, name)
	}
	s.computedBytes += size
	if s.computedBytes > maxComputedBytes {
		return s.tooLarge(pos, name)
	}
	var text strings.Builder
	for _, p := range pieces {
		text.WriteString(p.from.Text[p.start:p.end])
	}
	result := textAt(pos, text.String())
	result.Unknown = unknowns
	s.pieces[idOf(result)] = pieces
	return result
}

// asList splits a known string at its commas, since that is how the user supplies an attribute whose value is a list.
// It returns any other node unchanged.
func asList(n *document.Node) *document.Node {
	if n.Kind == document.String && len(n.Unknown) == 0 {
		return commaList(n)
	}
	return n
}

func isNotText(n *document.Node) bool { return !n.IsScalar() }

func (s *Scenario) join(value *document.Node, pos document.Pos) *document.Node {
	const name = "Fn::Join"
	if len(value.Items) != 2 || !value.Items[0].IsScalar() {
		return s.fail(pos, name, "takes [delimiter, list]")
	}
	list := asList(value.Items[1])
	if len(list.Unknown) > 0 {
		return unknown(pos, UnknownsIn(value)...)
	}
	if list.Kind != document.List || slices.ContainsFunc(list.Items, isNotText) {
		return s.fail(pos, name, "can join only a list of texts")
	}
	var pieces []piece
	for _, item := range list.Items {
		pieces = append(pieces, whole(value.Items[0]), whole(item))
	}
	return s.concat(pos, name, pieces[min(1, len(pieces)):], UnknownsIn(value))
}

func (s *Scenario) selectItem(value *document.Node, pos document.Pos) *document.Node {
	const name = "Fn::Select"
	if len(value.Items) != 2 {
		return s.fail(pos, name, "takes [index, list]")
	}
	list := asList(value.Items[1])
	if missing := slices.Concat(value.Items[0].Unknown, list.Unknown); len(missing) > 0 {
		return unknown(pos, missing...)
	}
	i, err := strconv.Atoi(value.Items[0].Text)
	if err != nil || i < 0 || i >= len(list.Items) {
		return s.fail(pos, name, "the index is not within the list, which has %d items", len(list.Items))
	}
	return list.Items[i]
}

func (s *Scenario) substitute(argument *document.Node, pos document.Pos) *document.Node {
	const name = "Fn::Sub"
	template := argument
	variables := map[string]*document.Node{}
	if len(argument.Items) > 0 {
		template = argument.Items[0]
	}
	if len(argument.Items) == 2 {
		for _, f := range argument.Items[1].Fields { // one by one, as a variable may be called Ref
			f.Value = s.Eval(f.Value)
			if f.Value == nil {
				f.Value = textAt(pos, "")
			}
			variables[f.Key] = f.Value
		}
	}
	if inner, _ := function(template); inner != "" {
		template = s.Eval(template)
	}
	if !template.IsScalar() || len(argument.Items) > 2 {
		return s.fail(pos, name, "takes text, or [text, variables]")
	}
	var pieces []piece
	used := []*document.Node{template}
	for next := 0; next < len(template.Text); {
		before, after, _ := strings.Cut(template.Text[next:], "${")
		variable, _, closed := strings.Cut(after, "}")
		if !closed {
			pieces = append(pieces, part(template, next, len(template.Text)))
			break
		}
		opening := next + len(before)
		if strings.HasPrefix(variable, "!") {
			// Only the opening is literal, so a variable inside it still counts.
			pieces = append(pieces, part(template, next, opening+len("${")))
			next = opening + len("${!")
			continue
		}
		value := variables[strings.TrimSpace(variable)]
		if value == nil {
			value = s.reference(name, strings.TrimSpace(variable), pos)
		}
		if value == nil {
			value = textAt(pos, "")
		} else if !value.IsScalar() {
			value = s.fail(pos, name, "${%s} is %s, not text", variable, value.Kind)
		}
		filled := whole(value)
		if value.Pos == pos && s.pieces[idOf(value)] == nil {
			filled.variable = new(part(template, opening, opening))
		}
		pieces = append(pieces, part(template, next, opening), filled)
		used = append(used, value)
		next = opening + len("${") + len(variable) + len("}")
	}
	return s.concat(pos, name, pieces, UnknownsIn(used...))
}

func (s *Scenario) findInMap(argument *document.Node, pos document.Pos) *document.Node {
	const name = "Fn::FindInMap"
	if len(argument.Items) < 3 || len(argument.Items) > 4 {
		return s.fail(pos, name, "takes [map, key, key]")
	}
	found := s.Root.Get("Mappings")
	for _, written := range argument.Items[:3] {
		key := s.Eval(written)
		if missing := UnknownsIn(key); len(missing) > 0 {
			return unknown(pos, missing...)
		}
		if found != nil && (found.Tag != "" || s.index.Get(found, "Fn::Transform") != nil) {
			return unknown(pos, "Fn::Transform")
		}
		if !key.IsScalar() {
			return s.fail(pos, name, "a key must be text")
		}
		next := s.mapEntry(found, key.Text)
		if next == nil && len(argument.Items) == 4 {
			return s.Eval(argument.Items[3].Get("DefaultValue"))
		}
		if next == nil {
			return s.fail(pos, name, "there is no key %q%s", key.Text, display.DidYouMean(key.Text, keys(found)))
		}
		found = next
	}
	if hasFunction(found) {
		return unknown(pos, "a function in Mappings")
	}
	return s.Eval(found)
}

func hasFunction(n *document.Node) bool {
	name, _ := function(n)
	return name != "" || slices.ContainsFunc(n.Items, hasFunction) ||
		slices.ContainsFunc(n.Fields, func(f document.Field) bool { return hasFunction(f.Value) })
}

// mapEntry returns the value of a key in a mapping, or nil. It also matches a key such as Yes with "true", which is how
// YAML 1.1 reads it.
func (s *Scenario) mapEntry(mapping *document.Node, key string) *document.Node {
	if entry := s.index.Get(mapping, key); entry != nil {
		return entry
	}
	for _, f := range mapping.Members() {
		if s.Eval(&document.Node{Kind: document.String, Bare: true, Text: f.Key}).Text == key {
			return f.Value
		}
	}
	return nil
}
