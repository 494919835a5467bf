package lint

import (
	"cmp"
	"slices"
	"strings"
	"sync"
	"time"

	"example.com/cfn-bootstrap/initconfig"
	"example.com/cfn-bootstrap/initconfig/document"
	"example.com/cfn-bootstrap/internal/format/template"
)

// checkPolicies checks what a resource waits for: by its CreationPolicy, its UpdatePolicy, its handle or its launch
// hooks.
func (l *linter) checkPolicies(f document.Field, all *census) {
	creation := f.Value.Get("CreationPolicy")
	update := f.Value.Get("UpdatePolicy")
	kind := l.template.TypeOf(f.Key)
	if creation == nil && update == nil && kind != template.GroupType && kind != template.WaitConditionType {
		return
	}
	if signal := creation.Get("ResourceSignal"); signal != nil && !template.TakesSignals(kind) {
		l.reportIgnoredPolicy(f.Key, signal.Pos)
		return
	}
	maySignal := sync.OnceValue(func() bool { return l.maySignal(f, all) }) // the same in every scenario
	l.explore(f.Value, func(s *template.Scenario) {
		l.checkDuration(s.Eval(creation).Get("ResourceSignal").Get("Timeout"), "Timeout", 12*time.Hour)
		l.checkDuration(s.Eval(update).Get("AutoScalingRollingUpdate").Get("PauseTime"), "PauseTime", time.Hour)
		l.checkHooksAnswered(s, f.Key, all)
		created, updated := s.CreationWait(f.Key), s.UpdateWait(f.Key)
		switch {
		case created.Count == 0 && updated.Count == 0:
		case creation == nil && kind == template.WaitConditionType:
			l.checkHandleWait(s, f.Key, created, all)
		case maySignal():
			l.checkSignalCount(s, f.Key, created, all)
			l.checkOverridesSignal(s, f.Key, all)
		case created.Count > 0:
			l.report(initconfig.Warning, "never-signalled", created.Pos,
				"the CreationPolicy of %s waits for a signal, but nothing here runs cfn-signal --resource %[1]s", f.Key)
		default:
			l.report(initconfig.Warning, "never-signalled", updated.Pos,
				"%s has WaitOnResourceSignals, but nothing here runs cfn-signal --resource %[1]s", f.Key)
		}
	})
}

func (l *linter) reportIgnoredPolicy(id string, pos document.Pos) {
	hint := ""
	if users := l.template.Default().LaunchedFrom(id); len(users) > 0 {
		hint = "; it belongs on " + strings.Join(users, " or ")
	}
	l.report(initconfig.Warning, "ignored-policy", pos,
		"%s is of type %s, which takes no signal, so the stack won't wait%s", id, l.template.TypeOf(id), hint)
}

// checkOverridesSignal reports the override launch templates of a mixed group whose instances never signal, although
// the group's other instances do.
func (l *linter) checkOverridesSignal(s *template.Scenario, group string, all *census) {
	overrides := s.Overrides(group)
	if len(overrides) == 0 || !all.signalled[group] || l.signalsByAPI() {
		return
	}
	policy := s.Resource(group).Get("Properties").Get("MixedInstancesPolicy")
	for _, id := range overrides {
		e := &effects{}
		if r := all.byID[id]; r != nil {
			e = reachableEffects(r, all.byID)
		}
		if !e.signalsTo(group) && !e.signalsAny && !e.runsUnseenCode() && !e.runsAny {
			named := template.FindText(policy, func(text string) bool { return text == id })
			l.report(initconfig.Warning, "never-signalled", cmp.Or(named, s.Resource(id)).Pos,
				"%s waits for signals, but the instances of its override %s never run cfn-signal --resource %[1]s",
				group, id)
		}
	}
}

// maySignal reports whether anything may signal the waiter, including what the check can't see.
func (l *linter) maySignal(waiter document.Field, all *census) bool {
	anyone := l.template.TypeOf(waiter.Key) == template.WaitConditionType
	// A gate that nothing signals has a finding of its own.
	if all.signalled[waiter.Key] || l.gateTexts()[waiter.Key] || l.signalsByAPI() || l.template.MayHideResources() {
		return true
	}
	if anyone { // anything may signal a wait condition
		return l.template.SharesStackName() || all.maySignalUnseen || !all.boots
	}
	properties := waiter.Value.Get("Properties")
	launchers := map[string]bool{waiter.Key: true}
	eachText(properties, func(text string) {
		name, _, _ := strings.Cut(text, ".")
		launchers[name] = true
	})
	launched := false
	for id := range launchers {
		if r := all.byID[id]; r != nil {
			launched = launched || r.boots()
			if r.allEffects().maySignalUnseen() {
				return true
			}
		}
	}
	// Its instances may come from a launch template in another stack.
	return !launched && slices.ContainsFunc(properties.Members(), func(f document.Field) bool {
		external := !anyText(f.Value, func(text string) bool { return l.template.Resource(text) != nil })
		return external &&
			(strings.HasPrefix(f.Key, "Launch") || f.Key == "MixedInstancesPolicy" || f.Key == "InstanceId")
	})
}

func (l *linter) checkDuration(n *document.Node, key string, limit time.Duration) {
	if n == nil || len(n.Unknown) > 0 || strings.Contains(n.Text, "{{resolve:") {
		return
	}
	if d, ok := template.ParseDuration(n.Text); !ok {
		l.report(initconfig.Error, "bad-duration", n.Pos,
			"%s must be an ISO 8601 duration such as PT15M, not %q", key, n.Text)
	} else if d > limit {
		l.report(initconfig.Error, "bad-duration", n.Pos,
			"%s is %s, but the most that CloudFormation takes is PT%dH", key, n.Text, int(limit.Hours()))
	}
}
