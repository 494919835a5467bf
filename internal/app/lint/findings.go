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

// errorOtherwise is the severity of an error in a scenario that is not the default, until the result is made.
const errorOtherwise = initconfig.Error + " with other parameters"

// explore visits the scenarios in which a resource exists. Only what fails by default stays an error.
func (l *linter) explore(resource *document.Node, visit func(*template.Scenario)) {
	missed, gaveUp := l.template.Explore(func(s *template.Scenario) {
		if !s.Creates(resource) {
			return
		}
		before := len(l.findings)
		visit(s)
		for i, d := range l.findings[before:] {
			if d.Severity == initconfig.Error && !s.IsDefault() && !template.NamesNothing(d) {
				l.findings[before+i].Severity = errorOtherwise
			}
		}
	})
	if gaveUp {
		l.report(initconfig.Note, "unchecked-condition", missed, "the check has stopped at its limit of %d scenarios, "+
			"before the other side of this condition; give --parameter to check that", template.MaxScenarios)
	}
}

// result returns the findings in order, each once, at its highest severity.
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
	return byCause(findings)
}

// byCause leaves the first of the findings that say the same of one name, and has it count the others.
func byCause(findings []initconfig.Diagnostic) []initconfig.Diagnostic {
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
