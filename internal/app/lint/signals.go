package lint

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"example.com/cfn-bootstrap/initconfig"
	"example.com/cfn-bootstrap/initconfig/document"
	"example.com/cfn-bootstrap/internal/format/template"
)

// signalReceiver returns the resource id or the handle URL that a call signals, and its offset in the script.
func (l *linter) signalReceiver(b boot, c *call) (id string, offset int, isHandle bool) {
	target, isHandle := c.signalTarget()
	if target.Value != "" {
		return target.Value, c.valueOffset(target), isHandle
	}
	id, offset = l.resourceOf(b, c)
	return id, offset, false
}

// checkSignal checks the receiver of a call's signal, and records the signal in the boot's effects.
func (l *linter) checkSignal(b boot, in *script, c *call) {
	e := b.effectsOf(in.config)
	id, offset, asHandle := l.signalReceiver(b, c)
	handle := handleIn(b.Scenario, id)
	switch {
	case c.faulty:
		e.signalsAny = true
	case !asHandle && (handle != "" || b.TypeOf(id) == template.HandleType && l.isOwnStack(c)):
		e.signalsAny = true
		url := `"${` + cmp.Or(handle, id) + `}"`
		if c.applies() {
			url = "--signal=" + url
		}
		l.report(in.callSeverity(c), "bad-flag", in.place(offset),
			"%s in %s: a wait handle can't be signalled as a resource; give its URL instead, as %s",
			c.Program(), in.from, url)
	case handle != "":
		e.signals = append(e.signals, signal{handle, c.value("id")})
		l.checkSignalledHandle(b, c, handle, in.place(offset))
	case !isLiteral(id):
		e.signalsAny = true
	case asHandle:
		e.signals = append(e.signals, signal{})
	default:
		e.signals = append(e.signals, signal{id, c.value("id")})
		if l.isOwnStack(c) && !l.template.MayHideResources() {
			l.checkSignalledResource(b, in, c, id, in.place(offset))
		}
	}
}

// checkSignalledResource checks that the resource that c signals exists, and waits for a signal.
func (l *linter) checkSignalledResource(b boot, in *script, c *call, id string, pos document.Pos) {
	if b.Resource(id) == nil {
		l.reportNoResource(in.callSeverity(c), pos, c.Program()+" in "+in.from+" names", id)
		b.effectsOf(in.config).signalsAny = true // avoids a second finding at the wait that was meant
		return
	}
	if l.mayWait(id) {
		return
	}
	c.unawaited = true
	users := b.LaunchedFrom(id)
	var hint string
	switch {
	case slices.ContainsFunc(users, l.mayWait):
		hint = "; the signal must go to " + strings.Join(users, " or ")
		b.effectsOf(in.config).signalsAny = true
	case b.Resource(id).Get("CreationPolicy") != nil: // checkPolicies reports that as ignored-policy
		return
	case len(users) > 0:
		hint = "; give " + strings.Join(users, " or ") + " a CreationPolicy, and signal that"
	case template.TakesSignals(b.TypeOf(id)):
		hint = "; give it a CreationPolicy"
	}
	l.report(initconfig.Warning, "unawaited-signal", pos,
		"%s in %s signals %s, which doesn't wait for a signal, so the stack won't hear of a failure%s",
		c.Program(), in.from, id, hint)
}

// mayWait reports whether a resource waits for a signal in any scenario.
func (l *linter) mayWait(id string) bool {
	resource := l.template.Resource(id)
	if !template.TakesSignals(l.template.TypeOf(id)) {
		return false
	}
	rolling := resource.Get("UpdatePolicy").Get("AutoScalingRollingUpdate")
	if waits := rolling.Get("WaitOnResourceSignals"); waits != nil && strings.EqualFold(waits.Text, "false") {
		return resource.Get("CreationPolicy") != nil
	}
	return resource.Get("CreationPolicy") != nil || l.template.TypeOf(id) == template.WaitConditionType ||
		anyText(resource.Get("UpdatePolicy"), func(text string) bool { return text == "WaitOnResourceSignals" })
}

// checkDeadlines reports a signal that may come after the stack has timed out, because the helpers' own timeouts add up
// to more.
func (l *linter) checkDeadlines(b boot, in *script) {
	// Of the conditional runs, only the longest counts, as they may be alternatives to each other.
	var certain, possible time.Duration
	offset := -1
	for _, c := range in.calls {
		takes := c.timeLimit()
		if offset < 0 && takes > 0 {
			offset = c.limitOffset()
		}
		total := certain + possible + takes
		if c.Conditional && c.applies() {
			total = certain + takes
			possible = max(possible, takes)
		} else if c.applies() {
			certain += takes
		}
		if !c.signals() || c.faulty || total == 0 {
			continue
		}
		for policy, wait := range l.waitsFor(b, c) {
			if wait.Timeout > 0 && total > wait.Timeout {
				l.report(initconfig.Warning, "late-signal", in.place(offset),
					"%s may take %s before it signals, but %s gives up after %s, and would never learn why",
					in.from, shortDuration(total), policy, shortDuration(wait.Timeout))
			}
		}
	}
}

// timeLimit returns the time that a call's flags allow it: its --timeout, plus its wait for health.
func (c *call) timeLimit() time.Duration {
	if c.has("wait-for") {
		return c.duration("timeout") + c.duration("wait-timeout")
	}
	return c.duration("timeout")
}

func (c *call) limitOffset() int {
	for _, flag := range []string{"timeout", "wait-timeout", "wait-for"} {
		if item, given := c.item(flag); given {
			return c.args[item.First].Offset()
		}
	}
	return c.Offset
}

// waitsFor returns the waits that a call's signal can end, keyed by their descriptions for a message.
func (l *linter) waitsFor(b boot, c *call) map[string]template.Wait {
	id, _, _ := l.signalReceiver(b, c)
	if waiters := b.WaitersOn(handleIn(b.Scenario, id)); len(waiters) > 0 {
		return map[string]template.Wait{"the wait condition " + waiters[0]: b.CreationWait(waiters[0])}
	}
	if !l.isOwnStack(c) {
		return nil
	}
	return map[string]template.Wait{
		"the CreationPolicy of " + id: b.CreationWait(id),
		"the rolling update of " + id: b.UpdateWait(id),
	}
}

// shortDuration formats a duration without trailing zero units: 1h instead of 1h0m0s.
func shortDuration(d time.Duration) string {
	return strings.Replace(strings.Replace(d.String(), "m0s", "m", 1), "h0m", "h", 1)
}
