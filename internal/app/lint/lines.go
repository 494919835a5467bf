package lint

import (
	"regexp"
	"strings"

	"example.com/cfn-bootstrap/initconfig"
	"example.com/cfn-bootstrap/internal/format/shell"
	"example.com/cfn-bootstrap/internal/format/template"
)

// brokenLine finds a helper's command line whose next line, for want of a backslash, is a command of its own.
func (l *linter) brokenLine(s *script, c *call, next *shell.Command) {
	if next.Program() == "" || next.Offset < c.End {
		return
	}
	first := next.Args[0].Text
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
	lastLine := c.Offset + strings.LastIndexByte(s.value[min(c.Offset, c.End):c.End], '\n') + 1
	l.report(severity, "broken-line", s.place(max(lastLine, c.Offset)),
		"%s in %s ends here, and %s on line %d is run as a command; end this line with %s and nothing after it",
		c.Program(), s.from, first, s.place(next.Offset).Line, continuation)
}

// unquotedHandles finds a wait handle's URL outside quotes, where the shell cuts it at its first &.
func (l *linter) unquotedHandles(b boot, s *script) {
	for _, handle := range b.OfType(template.HandleType) {
		url := template.Placeholder(handle)
		offset := strings.Index(s.value, url)
		if offset < 0 {
			continue
		}
		if s.target == initconfig.Linux {
			offset = shell.Unquoted(s.value, url)
		} else if before := s.value[:offset]; !strings.HasSuffix(before, " ") ||
			strings.Count(before[strings.LastIndexByte(before, '\n')+1:], `"`)%2 == 1 {
			continue
		}
		if offset < 0 {
			continue
		}
		severity := initconfig.Warning
		for _, c := range s.calls {
			if c.Offset <= offset && offset < c.End {
				severity = s.callSeverity(c)
			}
		}
		l.report(severity, "unquoted-handle", s.place(offset),
			"the URL of %s has & in it, where the shell will cut it; put it in double quotes", handle)
	}
}

var (
	// shellMark is what starts a Windows script in UserData: a tag, or a task's type for EC2Launch v2.
	shellMark = regexp.MustCompile(`(?i)<(script|powershell)>|type:\s*"?(batch|powershell)`)
	// Each shell's wrong spellings. In PowerShell, $? is True or False.
	wrongInCmd        = regexp.MustCompile(`(?i)^["']?(\$\?|\$LASTEXITCODE)["']?(\s|$|<)`)
	wrongInPowerShell = regexp.MustCompile(`(?i)^["']?(\$\?|%ERRORLEVEL%)["']?(\s|$|<)`)
)

// windowsStatus finds a cfn-signal -e with another shell's spelling of the exit status.
func (l *linter) windowsStatus(s *script, c *call) {
	code, given := c.item("exit-code")
	if !given || c.faulty {
		return
	}
	offset := c.valueOffset(code)
	before := strings.ToLower(s.value[:offset])
	if containsAny(before[strings.LastIndexByte(before, '\n')+1:], "powershell ", "powershell.exe", "pwsh", "cmd ", "cmd.exe") {
		return // the line may be handed to the other shell
	}
	name, wrong, right := "cmd.exe", wrongInCmd, "%ERRORLEVEL%"
	if marks := shellMark.FindAllString(before, -1); len(marks) > 0 && strings.Contains(marks[len(marks)-1], "powershell") {
		name, wrong, right = "PowerShell", wrongInPowerShell, "$LASTEXITCODE"
	} else if len(marks) == 0 && s.config == "" {
		return
	}
	written := strings.TrimPrefix(strings.TrimPrefix(s.value[offset:], "--exit-code="), "-e")
	if match := wrong.FindStringSubmatch(written); match != nil {
		l.report(s.callSeverity(c), "wrong-status", s.place(offset),
			"%s is no exit status in %s, so cfn-signal refuses it; write %s", match[1], name, right)
	}
}
