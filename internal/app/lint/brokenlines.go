package lint

import (
	"strings"

	"example.com/cfn-bootstrap/initconfig"
	"example.com/cfn-bootstrap/internal/format/shell"
	"example.com/cfn-bootstrap/internal/format/template"
)

// checkBrokenLine reports a helper's command line that lacks a backslash, so that its next line runs as a separate
// command.
func (l *linter) checkBrokenLine(s *script, c *call, next *shell.Command) {
	if next.Program() == "" || next.Offset < c.End {
		return
	}
	first, _, _ := strings.Cut(next.Args[0].Text, "=") // a flag's value may be a secret
	name, _ := template.UnknownName(first)
	isHandle := l.template != nil && l.template.TypeOf(name) == template.HandleType
	if !strings.HasPrefix(first, "-") && !isHandle {
		return
	}
	c.faulty = true
	severity := initconfig.Warning
	if isHandle || !c.has("stack") || !c.has("resource") {
		severity = s.callSeverity(c)
	}
	continuation := `\`
	if s.target == initconfig.Windows {
		continuation = "^ in cmd.exe, or ` in PowerShell,"
	}
	lineStart := c.End - len(lastLine(s.value[:c.End]))
	l.report(severity, "broken-line", s.place(max(lineStart, c.Offset)),
		"%s in %s ends here, and %s on line %d is run as a command; end this line with %s and nothing after it",
		c.Program(), s.from, first, s.place(next.Offset).Line, continuation)
}

func lastLine(text string) string { return text[strings.LastIndexByte(text, '\n')+1:] }

func isComment(line string) bool { return strings.HasPrefix(strings.TrimSpace(line), "#") }
