package lint

import (
	"cmp"
	"strings"

	"example.com/cfn-bootstrap/initconfig"
	"example.com/cfn-bootstrap/initconfig/document"
	"example.com/cfn-bootstrap/internal/format/template"
)

// checkDependencies reports a resource that depends on itself, or refers to a resource that isn't created.
// CloudFormation rejects the whole template for either.
func (l *linter) checkDependencies(id string) {
	s := l.template.Default()
	if s.MayHideResources() || !s.Creates(s.Resource(id)) {
		return
	}
	if path := s.DependencyPath(id, id); len(path) == 1 {
		l.report(initconfig.Error, "bad-dependency", l.placeOfName(id, id),
			"%s refers to itself, so it can't be created; the instance can ask IMDS for the value instead", id)
	} else if path != nil {
		l.report(initconfig.Error, "bad-dependency", l.placeOfName(id, path[0]),
			"%s depends on itself, through %s", id, strings.Join(path[:len(path)-1], " and "))
	}
	for _, other := range s.References(id) {
		if !s.Creates(s.Resource(other)) {
			l.report(initconfig.Error, "bad-dependency", l.placeOfName(id, other),
				"%s refers to %s, whose Condition is false", id, other)
		}
	}
}

// placeOfName returns the position at which the resource id refers to other. It prefers a variable in a Fn::Sub, then
// the bare name, and falls back to the resource's own position.
func (l *linter) placeOfName(id, other string) document.Pos {
	l.origin = asWritten
	resource := l.template.Resource(id)
	for _, variable := range []string{"${" + other + "}", "${" + other + "."} {
		hasVariable := func(text string) bool { return strings.Contains(text, variable) }
		if n := template.FindText(resource, hasVariable); n != nil {
			return l.textOf(n).place(strings.Index(n.Text, variable))
		}
	}
	isName := func(text string) bool { return text == other || strings.HasPrefix(text, other+".") }
	return cmp.Or(template.FindText(resource, isName), resource).Pos
}
