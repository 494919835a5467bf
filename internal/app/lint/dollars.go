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
	// barePseudo matches a pseudo parameter that lacks its dollar or its braces. Without braces it matches only the
	// known names, since other languages, such as Perl, have names with :: too.
	barePseudo = regexp.MustCompile(`(?:^|[^$!{])(\{AWS::\w+\})|` +
		`(\$AWS::(?:StackName|StackId|Region|AccountId|Partition|URLSuffix))`)
	bareName = regexp.MustCompile(`(?:^|[^$!{%@#])(\{(\w+)(?:\.[\w.]+)?\})`)
)

// checkPseudoDollars reports {AWS::Region}, $AWS::Region and the like in any text.
func (l *linter) checkPseudoDollars(t text) {
	if !strings.Contains(t.value, "AWS::") {
		return
	}
	for _, match := range barePseudo.FindAllStringSubmatchIndex(t.value, -1) {
		if start := max(match[2], match[4]); !isComment(lastLine(t.value[:start])) {
			l.reportLostDollar(initconfig.Warning, t.place(start), t.value[start:match[1]])
		}
	}
}

// checkDollars reports {Name} in a script's arguments, where Name is a parameter or a resource and ${Name} was meant.
func (l *linter) checkDollars(s *script) {
	if s.config == "" { // checkMetadata has covered the scripts in configs
		l.checkPseudoDollars(s.text)
	}
	for _, command := range s.trace.Commands {
		// These programs have their own use for braces, or replace a marker in a file.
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
			l.reportLostDollar(severity, s.place(offset), written)
		}
	}
}

// hasInTarget reports whether text appears in the call's stack, resource, region or handle.
func (c *call) hasInTarget(text string) bool {
	return slices.ContainsFunc([]string{"stack", "resource", "region", ""}, func(flag string) bool {
		return strings.Contains(c.value(flag), text)
	})
}

// bareVariable returns the first {Name} in text that names something in the template, or "".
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

func (l *linter) reportLostDollar(severity initconfig.Severity, pos document.Pos, written string) {
	l.report(severity, "lost-dollar", pos, "CloudFormation won't fill in %s; write ${%s}, in Fn::Sub",
		written, strings.Trim(written, "${}"))
}
