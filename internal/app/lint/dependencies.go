package lint

import (
	"cmp"
	"strings"

	"example.com/cfn-bootstrap/initconfig"
	"example.com/cfn-bootstrap/initconfig/document"
	"example.com/cfn-bootstrap/internal/format/template"
)

// dependencies finds the references of a boot for which CloudFormation refuses the whole template.
func (l *linter) dependencies(id string) {
	s := l.template.Default()
	if s.Open() || !s.Creates(s.Resource(id)) {
		return
	}
	if path := s.DependencyPath(id, id); len(path) == 1 {
		l.report(initconfig.Error, "bad-dependency", l.placeOfName(id, id),
			"%s needs a value of its own before it exists; the instance can ask IMDS instead", id)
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

// placeOfName returns where a resource refers to another: in a Fn::Sub, or else by its name alone.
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
