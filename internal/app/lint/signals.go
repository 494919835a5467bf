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

// signalled returns the resource that a call signals, and the place of its name. A wait handle is no resource.
func (l *linter) signalled(b boot, c *call) (id string, offset int, isHandle bool) {
	target, isHandle := c.signalTarget()
	if target.Value != "" {
		return target.Value, c.valueOffset(target), isHandle
	}
	id, offset = l.resourceOf(b, c)
	return id, offset, false
}

// signal checks the receiver of a call's signal, and notes it.
func (l *linter) signal(b boot, in *script, c *call) {
	e := b.effectsOf(in.config)
	id, offset, asHandle := l.signalled(b, c)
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
			"%s in %s: a wait handle takes no signal as a resource; give its URL instead, as %s",
			c.Program(), in.from, url)
	case handle != "":
		e.signals = append(e.signals, signal{handle, c.value("id")})
		l.signalledHandle(b, c, handle, in.place(offset))
	case !isLiteral(id):
		e.signalsAny = true
	case asHandle:
		e.signals = append(e.signals, signal{})
	default:
		e.signals = append(e.signals, signal{id, c.value("id")})
		if l.isOwnStack(c) && !l.template.Open() {
			l.signalledResource(b, in, c, id, in.place(offset))
		}
	}
}

// signalledResource checks that a resource exists, and waits.
func (l *linter) signalledResource(b boot, in *script, c *call, id string, pos document.Pos) {
	if b.Resource(id) == nil {
		l.noResource(in.callSeverity(c), pos, c.Program()+" in "+in.from+" names", id)
		b.effectsOf(in.config).signalsAny = true // the wait that it was meant for needs no finding of its own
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
	case b.Resource(id).Get("CreationPolicy") != nil: // that is reported as ignored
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

// deadlines finds signals that our own limits let come after the stack has given up.
func (l *linter) deadlines(b boot, in *script) {
	// Of the runs that may be skipped only the longest counts, as they may be each other's alternatives.
	var certain, possible time.Duration
	offset := -1
	for _, c := range in.calls {
		takes := c.longest()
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
					in.from, brief(total), policy, brief(wait.Timeout))
			}
		}
	}
}

// longest returns the time that a call's flags allow it: its --timeout, and its wait for health.
func (c *call) longest() time.Duration {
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

// waitsFor returns the waits that a call's signal can end, by their names in a message.
func (l *linter) waitsFor(b boot, c *call) map[string]template.Wait {
	id, _, _ := l.signalled(b, c)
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

// brief writes 1h0m0s as 1h.
func brief(d time.Duration) string {
	return strings.Replace(strings.Replace(d.String(), "m0s", "m", 1), "h0m", "h", 1)
}
