package lint

import (
	"slices"
	"strings"

	"example.com/cfn-bootstrap/initconfig"
	"example.com/cfn-bootstrap/initconfig/document"
	"example.com/cfn-bootstrap/internal/format/shell"
	"example.com/cfn-bootstrap/internal/format/template"
)

// handleIn returns the logical id of a wait handle if a computed text is exactly that handle's URL, and "" otherwise.
func handleIn(s *template.Scenario, text string) string {
	if name, _ := template.UnknownName(text); s.TypeOf(name) == template.HandleType || len(s.WaitersOn(name)) > 0 {
		return name
	}
	return ""
}

// checkHandleWait checks that a wait condition can get its signals through its handle.
func (l *linter) checkHandleWait(s *template.Scenario, waiter string, wait template.Wait, all *census) {
	if s.TypeOf(wait.Handle) != template.HandleType || l.template.MayHideResources() {
		return
	}
	// Only a resource that names the handle can know its URL, but a gate or a loop may compute the name.
	isSender := func(id string) bool { return s.TypeOf(id) != template.WaitConditionType }
	isGiven := slices.ContainsFunc(s.Mentioning(wait.Handle), isSender) ||
		len(l.gateTexts()) > 0 || s.FromLoop(wait.Handle)
	switch {
	case isGiven:
		l.checkSignalCount(s, waiter, wait, all)
	case !all.signalled[waiter] && !l.signalsByAPI():
		l.report(initconfig.Warning, "never-signalled", wait.Pos,
			`%s waits for a signal to %s, but nothing here is given that handle; run cfn-signal "${%[2]s}"`,
			waiter, wait.Handle)
	}
}

// checkSignalledHandle checks that some wait condition, in any scenario, uses the handle that c signals.
func (l *linter) checkSignalledHandle(b boot, c *call, handle string, pos document.Pos) {
	isWaiter := func(id string) bool { return b.TypeOf(id) == template.WaitConditionType }
	if len(b.WaitersOn(handle)) > 0 || b.MayHideResources() || slices.ContainsFunc(b.Mentioning(handle), isWaiter) {
		return
	}
	c.unawaited = true
	l.report(initconfig.Warning, "unawaited-signal", pos,
		"no wait condition uses the handle %s, so the stack won't hear of a failure", handle)
}

// checkHandleQuoting reports a wait handle's URL outside quotes, where the shell cuts it at its first &.
func (l *linter) checkHandleQuoting(b boot, s *script) {
	if !template.HasUnknown(s.value) {
		return
	}
	for _, handle := range b.HandlesIn(s.value) {
		offset := s.unquoted(template.Placeholder(handle))
		if offset < 0 {
			continue
		}
		severity := initconfig.Warning
		if i := slices.IndexFunc(s.calls, func(c *call) bool { return c.Offset <= offset && offset < c.End }); i >= 0 {
			severity = s.callSeverity(s.calls[i])
		}
		l.report(severity, "unquoted-handle", s.place(offset),
			"the URL of %s has & in it, where the shell will cut it; put it in double quotes", handle)
	}
}

// unquoted returns the offset in the script at which text appears outside quotes, or -1.
func (s *script) unquoted(text string) int {
	before, _, found := strings.Cut(s.value, text)
	switch {
	case found && s.target == initconfig.Linux:
		return shell.Unquoted(s.value, text)
	case found && strings.HasSuffix(before, " ") && strings.Count(lastLine(before), `"`)%2 == 0:
		return len(before)
	}
	return -1
}
