package template

import (
	"slices"

	"example.com/cfn-bootstrap/initconfig/document"
	"example.com/cfn-bootstrap/initconfig/pyvalue"
	"example.com/cfn-bootstrap/internal/text/display"
)

const maxDepth = 100

// truth is a condition's value.
type truth struct {
	holds bool
	// missing names the unknown inputs that the condition depends on. If there are any, holds is meaningless.
	missing []string
	// negations are the assumptions that might reverse the condition.
	negations []negation
}

// evalIf computes Fn::If.
func (s *Scenario) evalIf(argument *document.Node, pos document.Pos) *document.Node {
	if len(argument.Items) != 3 || !argument.Items[0].IsScalar() {
		return s.fail(pos, "Fn::If", "takes [condition, value, value]")
	}
	t := s.takeBranch(argument.Items[0].Text, pos)
	switch {
	case len(t.missing) > 0:
		return unknown(pos, t.missing...)
	case t.holds:
		return s.Eval(argument.Items[1])
	}
	return s.Eval(argument.Items[2])
}

// Creates reports whether the stack creates a resource in this scenario. It is true if the resource's Condition can't
// be computed.
func (s *Scenario) Creates(resource *document.Node) bool {
	condition := resource.Get("Condition")
	if !condition.IsScalar() {
		return true
	}
	t := s.takeBranch(condition.Text, condition.Pos)
	return t.holds || len(t.missing) > 0
}

// takeBranch computes a condition, and records for the explorer which side was taken at pos.
func (s *Scenario) takeBranch(name string, pos document.Pos) truth {
	t := s.condition(name, pos)
	s.branches = append(s.branches, branch{side{pos, t.holds}, t.negations})
	return t
}

func (s *Scenario) condition(name string, pos document.Pos) truth {
	if t, known := s.conditions[name]; known {
		return t
	}
	written := s.index.Get(s.Root, "Conditions", name)
	switch {
	case written == nil && s.MayHideResources():
		return truth{missing: []string{"the condition " + name}}
	case written == nil:
		return s.badCondition(pos, noSuchCondition+" %q%s",
			name, display.DidYouMean(name, keys(s.Root.Get("Conditions"))))
	case slices.Contains(s.computing, name) || len(s.computing) >= maxDepth:
		return s.badCondition(pos, "%q refers to itself, or nests deeper than the limit of %d levels", name, maxDepth)
	}
	s.computing = append(s.computing, name)
	s.conditions[name] = s.evalCondition(written)
	s.computing = s.computing[:len(s.computing)-1]
	return s.conditions[name]
}

func (s *Scenario) badCondition(pos document.Pos, format string, args ...any) truth {
	return truth{missing: s.fail(pos, "Condition", format, args...).Unknown}
}

func (s *Scenario) evalCondition(n *document.Node) truth {
	name, argument := function(n)
	if other := n.Get("Condition"); name == "" && other != nil {
		name = "Condition"
		argument = other
	}
	switch {
	case name == "Condition":
		return s.condition(argument.Text, n.Pos)
	case name == "Fn::Equals" && len(argument.Items) == 2:
		return s.equals(argument.Items[0], argument.Items[1])
	case name == "Fn::Not" && len(argument.Items) == 1:
		t := s.evalCondition(argument.Items[0])
		t.holds = !t.holds
		return t
	case name == "Fn::And" || name == "Fn::Or":
		return s.combine(argument.Items, name == "Fn::Or")
	case name == "Fn::Equals" || name == "Fn::Not":
		return s.badCondition(n.Pos, "%s has the wrong number of arguments", name)
	}
	return s.equals(n, textAt(n.Pos, "true"))
}

// combine computes Fn::Or if decisive is true, and Fn::And if it is false. One part whose value equals decisive settles
// the result, even if other parts are unknown.
func (s *Scenario) combine(parts []*document.Node, decisive bool) truth {
	result := truth{holds: !decisive}
	settled := false
	for _, part := range parts {
		t := s.evalCondition(part)
		settled = settled || t.holds == decisive && len(t.missing) == 0
		result.missing = append(result.missing, t.missing...)
		earlier := result.negations // a part has no repeats of its own
		for _, neg := range t.negations {
			same := func(known negation) bool { return known.comparison == neg.comparison }
			if !slices.ContainsFunc(earlier, same) {
				result.negations = append(result.negations, neg)
			}
		}
	}
	slices.Sort(result.missing)
	result.missing = slices.Compact(result.missing)
	if settled {
		result.holds = decisive
		result.missing = nil
	}
	return result
}

func (s *Scenario) equals(a, b *document.Node) truth {
	start := len(s.inputsUsed)
	left := AsServed(s.Eval(a))
	right := AsServed(s.Eval(b))
	t := truth{holds: pyvalue.Equal(left, right), missing: UnknownsIn(left, right)}
	if !s.exploring || len(t.missing) == 0 && len(s.inputsUsed) == start {
		return t
	}
	// While exploring, an unknown value is unequal to everything, unless an assumption says otherwise.
	comparison := canonical(a) + "=" + canonical(b)
	if assumed, ok := s.equal[comparison]; ok && len(t.missing) > 0 {
		t.holds = assumed
	}
	// An assumed outcome gets a negation too, as the assumption may belong to another attempt that was combined with
	// this one.
	neg := negation{comparison: comparison, inputs: slices.Clone(s.inputsUsed[start:]), equal: !t.holds}
	for _, pair := range [][2]*document.Node{{a, right}, {b, left}} {
		name, argument := function(pair[0])
		isOnlyInput := name == "Ref" && len(neg.inputs) == 1 && argument.Text == neg.inputs[0]
		if isOnlyInput && pair[1].IsScalar() && len(pair[1].Unknown) == 0 {
			neg.literal = &pair[1].Text
		}
	}
	return truth{holds: t.holds, negations: []negation{neg}}
}

// canonical returns a text that is the same for equal expressions, whatever their position or YAML form.
func canonical(n *document.Node) string { return string(appendCanonical(nil, n)) }

func appendCanonical(text []byte, n *document.Node) []byte {
	if name, argument := function(n); name != "" {
		return append(appendCanonical(append(text, name+"("...), argument), ')')
	}
	text = append(text, n.Text...)
	for _, item := range n.Items {
		text = append(appendCanonical(text, item), ',')
	}
	for _, f := range n.Fields {
		text = append(appendCanonical(append(text, f.Key+":"...), f.Value), ',')
	}
	return text
}
