package lint

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"example.com/cfn-bootstrap/initconfig"
	"example.com/cfn-bootstrap/initconfig/document"
)

var (
	// A pseudo parameter has lost its dollar, or its braces. Other languages, such as Perl, have names with :: too.
	barePseudo = regexp.MustCompile(`(?:^|[^$!{])(\{AWS::\w+\})|` +
		`(\$AWS::(?:StackName|StackId|Region|AccountId|Partition|URLSuffix))`)
	bareName = regexp.MustCompile(`(?:^|[^$!{%@#])(\{(\w+)(?:\.[\w.]+)?\})`)
)

// lostPseudoDollars finds {AWS::Region} and $AWS::Region in any text.
func (l *linter) lostPseudoDollars(t text) {
	if !strings.Contains(t.value, "AWS::") {
		return
	}
	for _, match := range barePseudo.FindAllStringSubmatchIndex(t.value, -1) {
		if start := max(match[2], match[4]); !isComment(lastLine(t.value[:start])) {
			l.lostDollar(initconfig.Warning, t.place(start), t.value[start:match[1]])
		}
	}
}

// lostDollars finds the template's names in bare braces in a script's arguments.
func (l *linter) lostDollars(s *script) {
	if s.config == "" { // the texts of Metadata have been looked at
		l.lostPseudoDollars(s.text)
	}
	for _, command := range s.trace.Commands {
		// These have braces of their own, or replace a marker in a file.
		if isAmong(command.Program(), "sed awk perl python python3 jq grep xargs find") {
			continue
		}
		for _, arg := range command.Args {
			written := l.bareVariable(arg.Text)
			if written == "" {
				continue
			}
			severity := initconfig.Warning
			if c := s.callAt(command); c != nil && c.hasInTarget(written) {
				severity = s.callSeverity(c)
			}
			offset := arg.Offset() + max(strings.Index(s.value[arg.Offset():], written), 0)
			l.lostDollar(severity, s.place(offset), written)
		}
	}
}

// hasInTarget reports whether a text is part of what names the call's stack, resource or handle.
func (c *call) hasInTarget(text string) bool {
	return slices.ContainsFunc([]string{"stack", "resource", "region", ""}, func(flag string) bool {
		return strings.Contains(c.value(flag), text)
	})
}

// bareVariable returns the first {Name} in a text that is one of the template's, or nothing.
func (l *linter) bareVariable(text string) string {
	if match := barePseudo.FindStringSubmatch(text); match != nil {
		return match[1] + match[2]
	}
	for _, match := range bareName.FindAllStringSubmatch(text, -1) {
		if t := l.template; t != nil && cmp.Or(t.Resource(match[2]), t.Parameter(match[2])) != nil {
			return match[1]
		}
	}
	return ""
}

func (l *linter) lostDollar(severity initconfig.Severity, pos document.Pos, written string) {
	l.report(severity, "lost-dollar", pos, "CloudFormation won't fill in %s; write ${%s}, in Fn::Sub",
		written, strings.Trim(written, "${}"))
}
