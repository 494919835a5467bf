package lint

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"example.com/cfn-bootstrap/initconfig"
	"example.com/cfn-bootstrap/initconfig/document"
	"example.com/cfn-bootstrap/internal/format/template"
)

func (l *linter) report(severity initconfig.Severity, code string, pos document.Pos, format string, args ...any) {
	message := template.Readable(fmt.Sprintf(format, args...))
	l.findings = append(l.findings, initconfig.Diagnostic{Severity: severity, Code: code, Pos: pos, Message: message})
}

// errorOtherwise is a temporary severity for an error in a scenario other than the default. [linter.result] turns it
// into a warning.
const errorOtherwise = initconfig.Error + " with other parameters"

// explore calls visit for each scenario in which a resource exists. An error that is found outside the default scenario
// is downgraded, unless it is an undefined name, which CloudFormation always rejects.
func (l *linter) explore(resource *document.Node, visit func(*template.Scenario)) {
	missed, gaveUp := l.template.Explore(func(s *template.Scenario) {
		if !s.Creates(resource) {
			return
		}
		before := len(l.findings)
		visit(s)
		for i, d := range l.findings[before:] {
			if d.Severity == initconfig.Error && !s.IsDefault() && !template.IsUndefinedName(d) {
				l.findings[before+i].Severity = errorOtherwise
			}
		}
	})
	if gaveUp {
		l.report(initconfig.Note, "unchecked-condition", missed, "the check has stopped at its limit of %d scenarios, "+
			"before the other side of this condition; give --parameter to check that", template.MaxScenarios)
	}
}

// result returns the findings that aren't ignored, sorted by position. Duplicates are merged at their highest severity.
func (l *linter) result() []initconfig.Diagnostic {
	l.drop(0, l.Ignore)
	slices.SortStableFunc(l.findings, func(a, b initconfig.Diagnostic) int {
		return cmp.Or(a.Pos.Line-b.Pos.Line, a.Pos.Column-b.Pos.Column, cmp.Compare(a.Path, b.Path),
			cmp.Compare(a.Message, b.Message), cmp.Compare(a.Severity, b.Severity))
	})
	findings := slices.CompactFunc(l.findings, func(a, b initconfig.Diagnostic) bool {
		return a.Pos == b.Pos && a.Path == b.Path && a.Message == b.Message
	})
	for i, d := range findings {
		if d.Severity == errorOtherwise {
			findings[i].Severity = initconfig.Warning
			findings[i].Message += " (not with the default parameters)"
		}
	}
	return groupByCause(findings)
}

// groupByCause merges findings with the same severity and message, for the codes where one cause tends to show in many
// places. It keeps the first finding, and adds the other lines to its message.
func groupByCause(findings []initconfig.Diagnostic) []initconfig.Diagnostic {
	const shared = "secret-in-metadata bad-function unknown-resource unknown-configset unquoted-mode lost-dollar"
	type cause struct {
		severity initconfig.Severity
		message  string
	}
	var kept []initconfig.Diagnostic
	first := map[cause]int{}
	others := map[int][]string{}
	for _, d := range findings {
		if i, seen := first[cause{d.Severity, d.Message}]; seen && isAmong(d.Code, shared) {
			others[i] = append(others[i], strconv.Itoa(d.Pos.Line))
			continue
		}
		first[cause{d.Severity, d.Message}] = len(kept)
		kept = append(kept, d)
	}
	for i, lines := range others {
		places := len(lines) + 1
		kept[i].Message += fmt.Sprintf(" (%d places; also on line %s)",
			places, strings.Join(slices.Compact(lines), ", "))
	}
	return kept
}
