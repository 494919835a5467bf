package lint

import (
	"regexp"
	"slices"
	"strings"

	"example.com/cfn-bootstrap/initconfig"
	"example.com/cfn-bootstrap/initconfig/document"
)

// variable is a ${Name} in a text.
type variable struct {
	name   string
	offset int
}

// unsubstituted returns the template's variables that are still in a script, outside its comments.
func (l *linter) unsubstituted(s *script) []variable {
	if !strings.Contains(s.value, "${") {
		return nil
	}
	var found []variable
	verdicts := map[string]bool{}
	commentOrVariable := regexp.MustCompile(`(?m)^\s*#.*|\$\{([\w:.]+)\}`)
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

// isTemplateVariable leaves out a name that may also be one of the shell's own.
func (l *linter) isTemplateVariable(name string, s *script) bool {
	if strings.HasPrefix(name, "AWS::") {
		return true
	}
	id, attribute, _ := strings.Cut(name, ".")
	if l.template == nil || l.template.Resource(id) == nil && l.template.Root.Get("Parameters").Get(name) == nil {
		return false
	}
	maySet := containsAny(s.environment+s.value,
		name+"=", "for "+name+" ", "read "+name, "read -r "+name, "source ", "\n. ")
	return attribute != "" || !maySet && name != strings.ToUpper(name)
}

// missingSub reports the first variable that a script has outside Fn::Sub, as gravely as any of them.
func (l *linter) missingSub(s *script) {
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

var (
	// A pseudo parameter has lost its dollar, or its braces. Other languages, such as Perl, have names with :: too.
	barePseudo = regexp.MustCompile(`(?:^|[^$!{])(\{AWS::\w+\})|` +
		`(\$AWS::(?:StackName|StackId|Region|AccountId|Partition|URLSuffix))`)
	bareName = regexp.MustCompile(`(?:^|[^$!{%@#])\{(\w+)(?:\.[\w.]+)?\}`)
)

// lostPseudoDollars finds {AWS::Region} and $AWS::Region in any text.
func (l *linter) lostPseudoDollars(t text) {
	if !strings.Contains(t.value, "AWS::") {
		return
	}
	for _, match := range barePseudo.FindAllStringSubmatchIndex(t.value, -1) {
		start := max(match[2], match[4])
		if line := t.value[strings.LastIndexByte(t.value[:start], '\n')+1 : start]; !isComment(line) {
			l.lostDollar(initconfig.Warning, t.place(start), t.value[start:match[1]])
		}
	}
}

func isComment(line string) bool { return strings.HasPrefix(strings.TrimSpace(line), "#") }

// lostDollars finds the template's names in bare braces in a script's arguments.
func (l *linter) lostDollars(s *script) {
	if s.config == "" { // the texts of Metadata have been looked at
		l.lostPseudoDollars(s.text)
	}
	for _, command := range s.trace.Commands {
		// These have braces of their own, or replace a marker in a file.
		if isAmong(command.Program(), "sed awk perl python python3 jq grep xargs find") || !strings.Contains(commandLine(command), "{") {
			continue
		}
		severity := initconfig.Warning
		if c := s.callAt(command); c != nil && containsAny(c.value("stack")+c.value("resource")+c.value("region")+c.value(""), "{") {
			severity = s.callSeverity(c)
		}
		for _, arg := range command.Args {
			if match := l.bareVariable(arg.Text); match != "" {
				from := min(arg.Offset(), len(s.value))
				l.lostDollar(severity, s.place(from+max(strings.Index(s.value[from:], match), 0)), match)
			}
		}
	}
}

// bareVariable returns the first {Name} in a text that is one of the template's, or nothing.
func (l *linter) bareVariable(text string) string {
	if match := barePseudo.FindStringSubmatch(text); match != nil {
		return match[1] + match[2]
	}
	for _, match := range bareName.FindAllStringSubmatch(text, -1) {
		if l.template != nil && (l.template.Resource(match[1]) != nil || l.template.Root.Get("Parameters").Get(match[1]) != nil) {
			return match[0][strings.IndexByte(match[0], '{'):]
		}
	}
	return ""
}

func (l *linter) lostDollar(severity initconfig.Severity, pos document.Pos, written string) {
	l.report(severity, "lost-dollar", pos, "CloudFormation won't fill in %s; write ${%s}, in Fn::Sub",
		written, strings.Trim(written, "${}"))
}
