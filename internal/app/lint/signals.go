package lint

import (
	"strings"
	"time"

	"example.com/cfn-bootstrap/initconfig"
	"example.com/cfn-bootstrap/initconfig/document"
	"example.com/cfn-bootstrap/internal/format/template"
)

// signalled returns the resource that a call signals, and the place of its name. A wait handle is no resource.
func (l *linter) signalled(s *template.Scenario, r *resource, c *call) (id string, offset int, isHandle bool) {
	target, isHandle := c.signalTarget()
	if target.Value != "" {
		return target.Value, c.valueOffset(target), isHandle
	}
	id, offset = l.resourceOf(s, r, c)
	return id, offset, false
}

// signal checks the receiver of a call's signal, and notes it.
func (l *linter) signal(s *template.Scenario, r *resource, in *script, c *call) {
	e := r.effectsOf(in.config)
	id, offset, isHandle := l.signalled(s, r, c)
	if waiter, _ := s.HandleWait(id); waiter != "" || isHandle && isLiteral(id) {
		e.signals = append(e.signals, "")
		return
	}
	if c.faulty || !isLiteral(id) {
		e.signalsAny = true
		return
	}
	e.signals = append(e.signals, id)
	resource := l.template.Resource(id)
	switch {
	case !l.isOwnStack(c):
	case resource == nil:
		l.noResource(in.callSeverity(c), in.place(offset), c.Program()+" in "+in.from+" names", id)
	case !l.template.Open() && !mayWait(resource):
		hint := "; give it a CreationPolicy"
		if users := s.LaunchedFrom(id); len(users) > 0 {
			hint = "; the signal must go to " + strings.Join(users, " or ")
		}
		l.report(initconfig.Warning, "unawaited-signal", in.place(offset),
			"%s in %s signals %s, which doesn't wait for a signal, so the stack won't hear of a failure%s",
			c.Program(), in.from, id, hint)
	}
}

// gate notes the signal that --gate sends for a resource's Metadata.
func (l *linter) gate(s *template.Scenario, e *effects, id string) {
	gate := s.Eval(l.template.Resource(id).Get("Metadata")).Get(settingsKey).Get("gate")
	if gate == nil {
		return
	}
	switch waiter, _ := s.HandleWait(gate.Text); {
	case waiter != "":
		e.signals = append(e.signals, "")
	case isLiteral(gate.Text):
		e.signals = append(e.signals, gate.Text)
	default:
		e.signalsAny = true
	}
}

// mayWait reports whether a resource waits for a signal in any scenario.
func mayWait(resource *document.Node) bool {
	rolling := resource.Get("UpdatePolicy").Get("AutoScalingRollingUpdate")
	if waits := rolling.Get("WaitOnResourceSignals"); waits != nil && strings.EqualFold(waits.Text, "false") {
		return resource.Get("CreationPolicy") != nil
	}
	return resource.Get("CreationPolicy") != nil || isWaitCondition(resource) ||
		anyText(resource.Get("UpdatePolicy"), func(text string) bool { return text == "WaitOnResourceSignals" })
}

func isWaitCondition(resource *document.Node) bool {
	kind := resource.Get("Type")
	return kind != nil && kind.Text == "AWS::CloudFormation::WaitCondition"
}

// deadlines finds signals that our own limits let come after the stack has given up.
func (l *linter) deadlines(s *template.Scenario, r *resource, in *script) {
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
		for policy, wait := range l.waitsFor(s, r, c) {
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
func (l *linter) waitsFor(s *template.Scenario, r *resource, c *call) map[string]template.Wait {
	id, _, _ := l.signalled(s, r, c)
	if waiter, wait := s.HandleWait(id); waiter != "" {
		return map[string]template.Wait{"the wait condition " + waiter: wait}
	}
	if !l.isOwnStack(c) {
		return nil
	}
	return map[string]template.Wait{
		"the CreationPolicy of " + id: s.CreationWait(id),
		"the rolling update of " + id: s.UpdateWait(id),
	}
}

// brief writes 1h0m0s as 1h.
func brief(d time.Duration) string {
	return strings.Replace(strings.Replace(d.String(), "m0s", "m", 1), "h0m", "h", 1)
}
