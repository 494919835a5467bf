package template

import (
	"fmt"
	"slices"
	"strings"

	"example.com/cfn-bootstrap/initconfig"
	"example.com/cfn-bootstrap/initconfig/document"
	"example.com/cfn-bootstrap/internal/text/display"
)

// The marks around an unknown value's name in computed text. They are private-use characters.
const unknownStart, unknownEnd = "\ue000", "\ue001"

// derivedMark follows the name in a placeholder if a function, such as Fn::Base64, has transformed the unknown value.
const derivedMark = "\ue003"

// Placeholder returns the text that stands for the named unknown value in a computed text.
func Placeholder(name string) string {
	return unknownStart + strings.Join(strings.Fields(name), "_") + unknownEnd
}

// HasUnknown reports whether part of a computed text is not known.
func HasUnknown(text string) bool { return strings.Contains(text, unknownStart) }

// ReplaceUnknown returns text with each placeholder replaced by the result of replacement for its name.
func ReplaceUnknown(text string, replacement func(name string) string) string {
	var replaced strings.Builder
	for {
		before, rest, found := strings.Cut(text, unknownStart)
		replaced.WriteString(before)
		if !found {
			return replaced.String()
		}
		name, after, _ := strings.Cut(rest, unknownEnd)
		replaced.WriteString(replacement(strings.TrimSuffix(name, derivedMark)))
		text = after
	}
}

// UnknownName returns the name of the unknown value if text is exactly one placeholder, and "" otherwise. derived is
// true if a function, such as Fn::Base64, has transformed that value.
func UnknownName(text string) (name string, derived bool) {
	name, starts := strings.CutPrefix(text, unknownStart)
	name, rest, _ := strings.Cut(name, unknownEnd)
	if !starts || rest != "" {
		return "", false
	}
	return strings.CutSuffix(name, derivedMark)
}

// Readable returns a computed text with ${Name} for each value that is not known.
func Readable(text string) string {
	return ReplaceUnknown(text, func(name string) string { return "${" + name + "}" })
}

func unknown(pos document.Pos, names ...string) *document.Node {
	return &document.Node{Kind: document.String, Text: Placeholder(names[0]), Unknown: names, Pos: pos}
}

func derivedFrom(pos document.Pos, names ...string) *document.Node {
	n := unknown(pos, names...)
	n.Text = Placeholder(names[0] + derivedMark)
	return n
}

func textAt(pos document.Pos, text string) *document.Node {
	return &document.Node{Kind: document.String, Text: text, Pos: pos}
}

// UnknownsIn returns the names of the unknown values in or below the nodes, sorted and without duplicates.
func UnknownsIn(nodes ...*document.Node) []string {
	var names []string
	for _, n := range nodes {
		names = appendUnknowns(names, n)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func appendUnknowns(names []string, n *document.Node) []string {
	if n == nil {
		return names
	}
	names = append(names, n.Unknown...)
	for _, item := range n.Items {
		names = appendUnknowns(names, item)
	}
	for _, f := range n.Fields {
		names = appendUnknowns(names, f.Value)
	}
	return names
}

// function returns the intrinsic function that n calls, in long or short form, and its argument. The name is "" if n is
// not a call.
func function(n *document.Node) (name string, argument *document.Node) {
	switch {
	case n.Tag != "":
		bare := *n
		bare.Tag = ""
		name = n.Tag[1:]
		if name != "Ref" && name != "Condition" {
			name = "Fn::" + name
		}
		return name, &bare
	case len(n.Fields) == 1 && isFunctionName(n.Fields[0].Key):
		return n.Fields[0].Key, n.Fields[0].Value
	}
	return "", nil
}

func isFunctionName(key string) bool {
	return key == "Ref" || strings.HasPrefix(key, "Fn::") || strings.HasPrefix(key, "Rain::")
}

// Eval computes the intrinsic functions in n, and returns the result without changing n. It returns nil for nil and for
// AWS::NoValue. A value that can't be computed is marked Unknown, and mistakes are added to s.Problems.
func (s *Scenario) Eval(n *document.Node) *document.Node {
	if n == nil {
		return nil
	}
	if name, argument := function(n); name != "" {
		return s.call(name, argument, n.Pos)
	}
	result := *n
	result.Items, result.Fields = nil, nil
	if n.Bare && n.Kind == document.String { // CloudFormation reads YAML 1.1
		if slices.Contains([]string{"yes", "Yes", "YES", "on", "On", "ON"}, n.Text) {
			result.Kind = document.Bool
			result.Text = "true"
		} else if slices.Contains([]string{"no", "No", "NO", "off", "Off", "OFF"}, n.Text) {
			result.Kind = document.Bool
			result.Text = "false"
		}
	}
	for _, item := range n.Items {
		if computed := s.Eval(item); computed != nil {
			result.Items = append(result.Items, computed)
		}
	}
	for _, f := range n.Fields {
		if f.Key == "Fn::Transform" || isLoop(f) {
			f.Value = unknown(f.Pos, f.Key)
			f.Key = "Fn::Transform"
		} else {
			f.Value = s.Eval(f.Value)
		}
		if f.Value != nil {
			result.Fields = append(result.Fields, f)
		}
	}
	return &result
}

// fail records a mistake in the template. It returns an unknown value, so that one mistake gives only one message.
func (s *Scenario) fail(pos document.Pos, name, format string, args ...any) *document.Node {
	s.Problems = append(s.Problems, initconfig.Diagnostic{
		Severity: initconfig.Error, Code: "bad-function", Pos: pos,
		Message: name + ": " + fmt.Sprintf(format, args...),
	})
	return unknown(pos, "this "+name)
}

// reference computes a Ref, a GetAtt as Resource.Attribute, or a variable of Fn::Sub.
func (s *Scenario) reference(caller, name string, pos document.Pos) *document.Node {
	if name == "AWS::NoValue" {
		return nil
	}
	parameter := s.Parameter(name)
	kind := ""
	if t := parameter.Get("Type"); t != nil {
		kind = t.Text
	}
	value, supplied := s.values[name]
	if !supplied {
		s.inputsUsed = append(s.inputsUsed, name)
		value, supplied = s.bound[name]
	}
	fallback := s.Eval(constant(parameter.Get("Default")))
	if !supplied && fallback.IsScalar() && s.usesDefault(name) && !IsInSSM(parameter) {
		value = fallback.Text
		supplied = true
		s.pieces[textID{pos, value}] = []piece{whole(fallback)}
	}
	resource, _, _ := strings.Cut(name, ".")
	switch {
	case supplied && (strings.Contains(kind, "List") || name == "AWS::NotificationARNs"):
		return commaList(textAt(pos, value))
	case supplied:
		return textAt(pos, value)
	case parameter != nil || s.Resource(resource) != nil || strings.HasPrefix(name, "AWS::") || s.MayHideResources():
		return unknown(pos, name)
	}
	hint := display.DidYouMean(resource, s.index.names)
	if caller != "Fn::Sub" {
		return s.fail(pos, caller, noSuchName+" %q%s", resource, hint)
	}
	// Quote only the name. The rest of ${NAME:-default} may be a secret.
	if end := strings.IndexAny(resource, ":-=/"); end >= 0 {
		resource = resource[:end]
	}
	if hint == "" {
		hint = "; write ${!...} for a shell variable"
	}
	return s.fail(pos, caller, noSuchName+" %q%s", resource, hint)
}

func (s *Scenario) usesDefault(name string) bool {
	return !s.opaque[name] && !slices.Contains(s.unknown, name)
}

// IsUndefinedName reports whether a problem is about a parameter, resource or condition that the template doesn't
// define. CloudFormation rejects that even on the side of a condition that isn't taken.
func IsUndefinedName(problem initconfig.Diagnostic) bool {
	return strings.Contains(problem.Message, noSuchName) || strings.Contains(problem.Message, noSuchCondition)
}

const noSuchName, noSuchCondition = "there is no parameter or resource", "there is no condition"

// constant returns n if it is a plain scalar, and nil otherwise. A parameter's default may not call a function.
func constant(n *document.Node) *document.Node {
	if n == nil || n.Tag != "" || !n.IsScalar() {
		return nil
	}
	return n
}

func commaList(n *document.Node) *document.Node {
	list := &document.Node{Kind: document.List, Pos: n.Pos}
	for item := range strings.SplitSeq(n.Text, ",") {
		list.Items = append(list.Items, textAt(n.Pos, strings.TrimSpace(item)))
	}
	return list
}

// IsInSSM reports whether a parameter's value comes from Parameter Store. Its default is then the name of an SSM
// parameter, not the value.
func IsInSSM(parameter *document.Node) bool {
	kind := parameter.Get("Type")
	return kind != nil && strings.HasPrefix(kind.Text, "AWS::SSM::Parameter::Value")
}
