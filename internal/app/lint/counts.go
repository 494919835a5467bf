package lint

import (
	"cmp"
	"fmt"
	"slices"

	"example.com/cfn-bootstrap/initconfig"
	"example.com/cfn-bootstrap/internal/format/template"
	"example.com/cfn-bootstrap/internal/text/display"
)

// supply is how many signals with different ids can come: from the instances at the start, and from the most.
type supply struct{ initial, most int }

// count checks that a wait can get as many signals as it wants.
func (l *linter) count(s *template.Scenario, waiter string, wait template.Wait, all *census) {
	var can supply
	known := false
	if s.TypeOf(waiter) == template.GroupType { // it counts only its own instances
		can.initial, can.most, known = s.Size(waiter)
	} else if wait.Count > 1 {
		can, known = l.supplyFor(s, cmp.Or(wait.Handle, waiter), all)
	}
	switch wants := fmt.Sprintf("%s waits for %s", waiter, display.Count(wait.Count, "signal")); {
	case !known:
	case wait.Count > can.most:
		l.report(initconfig.Error, "too-many-signals", wait.CountPos,
			"%s, but at most %d can come: each instance, or each --id, counts once", wants, can.most)
	case wait.Count > can.initial && s.IsDefault():
		l.report(initconfig.Warning, "too-many-signals", wait.CountPos,
			"%s, but the stack starts with only %s to send one", wants, display.Count(can.initial, "instance"))
	}
}

// supplyFor adds up the senders of the signals to a resource or a handle, if all of them are in sight.
func (l *linter) supplyFor(s *template.Scenario, target string, all *census) (supply, bool) {
	if l.signalsByAPI() || l.hasHiddenSender(s, target, all) {
		return supply{}, false
	}
	var can supply
	fixedIDs := map[string]bool{}
	for _, r := range slices.Concat(all.senders[target], all.openSenders) {
		e := r.reached
		initial, most, known := s.InstancesOf(r.id)
		if !known || e.signalsAny {
			return supply{}, false
		}
		if slices.Contains(e.signals, signal{to: target}) {
			can = supply{can.initial + initial, can.most + most}
		}
		for _, sent := range e.signals {
			switch {
			case sent.to != target, sent.id == "":
			case !isLiteral(sent.id):
				return supply{}, false
			default:
				fixedIDs[sent.id] = true
			}
		}
	}
	can = supply{can.initial + len(fixedIDs), can.most + len(fixedIDs)}
	return can, can.most > 0
}

// hasHiddenSender reports whether something names a resource or a handle, and yet sends it no signal in plain sight.
func (l *linter) hasHiddenSender(s *template.Scenario, target string, all *census) bool {
	return slices.ContainsFunc(s.Mentioning(target), func(id string) bool {
		if r := all.byID[id]; r != nil {
			return id != target && !r.allEffects().signalsTo(target)
		}
		// Much refers to an instance. Only what has a handle's URL is likely to signal without a boot.
		return s.TypeOf(target) == template.HandleType && s.TypeOf(id) != template.WaitConditionType
	})
}
