package lint

import (
	"regexp"
	"slices"
	"strings"

	"example.com/cfn-bootstrap/initconfig"
)

// variable is a ${Name} in a text.
type variable struct {
	name   string
	offset int
}

var commentOrVariable = regexp.MustCompile(`(?m)^\s*#.*|\$\{([\w:.]+)\}`)

// unsubstituted returns each ${Name} outside a script's comments that names something in the template.
func (l *linter) unsubstituted(s *script) []variable {
	if !strings.Contains(s.value, "${") {
		return nil
	}
	var found []variable
	verdicts := map[string]bool{}
	for _, match := range commentOrVariable.FindAllStringSubmatchIndex(s.value, -1) {
		if match[2] < 0 {
			continue
		}
		name := s.value[match[2]:match[3]]
		if _, judged := verdicts[name]; !judged {
			verdicts[name] = l.isTemplateVariable(name, s)
		}
		if verdicts[name] {
			found = append(found, variable{name, match[0]})
		}
	}
	return found
}

// isTemplateVariable reports whether ${name} in a script is meant for CloudFormation. It is false if the name may also
// be a shell variable.
func (l *linter) isTemplateVariable(name string, s *script) bool {
	if strings.HasPrefix(name, "AWS::") {
		return true
	}
	id, attribute, _ := strings.Cut(name, ".")
	if l.template == nil || l.template.Resource(id) == nil && l.template.Parameter(name) == nil {
		return false
	}
	maySet := containsAny(s.environment+s.value,
		name+"=", "for "+name+" ", "read "+name, "read -r "+name, "source ", "\n. ")
	return attribute != "" || !maySet && name != strings.ToUpper(name)
}

// checkMissingSub reports the first template variable that a script has outside Fn::Sub. The finding is an error if any
// of the variables would make the boot fail.
func (l *linter) checkMissingSub(s *script) {
	found := l.unsubstituted(s)
	first := slices.IndexFunc(found, func(v variable) bool { return !l.isEscaped(s, v) })
	if first < 0 {
		return
	}
	severity := initconfig.Warning
	for _, c := range s.calls {
		isArgument := func(v variable) bool {
			return strings.HasPrefix(v.name, "AWS::") && c.Offset <= v.offset && v.offset < c.End
		}
		if s.callSeverity(c) == initconfig.Error && slices.ContainsFunc(found[first:], isArgument) {
			severity = initconfig.Error
		}
	}
	l.report(severity, "no-sub", s.place(found[first].offset),
		"%s has ${%s} outside Fn::Sub, so CloudFormation won't fill it in", s.from, found[first].name)
}

// isEscaped reports whether a variable was written ${!Name}, and so is meant to stay.
func (l *linter) isEscaped(s *script, v variable) bool {
	offset := l.source.offset(s.place(v.offset))
	return offset >= 0 && strings.HasPrefix(l.source.text[offset:], "${!")
}

var missingVariable = regexp.MustCompile(`^Fn::Sub: there is no parameter or resource "([^"]+)"`)

// atVariable moves a problem with one of a Fn::Sub's variables from the start of the text to that variable.
func (l *linter) atVariable(problem initconfig.Diagnostic) initconfig.Diagnostic {
	match := missingVariable.FindStringSubmatch(problem.Message)
	start := l.source.offset(problem.Pos)
	if match == nil || start < 0 {
		return problem
	}
	variable := regexp.MustCompile(`\$\{` + regexp.QuoteMeta(match[1]) + `\W`)
	if at := variable.FindStringIndex(l.source.text[start:]); at != nil {
		problem.Pos = l.source.position(start+at[0], problem.Pos)
	}
	return problem
}
