package lint

import (
	"fmt"
	"slices"

	"example.com/cfn-bootstrap/initconfig"
	"example.com/cfn-bootstrap/internal/format/template"
)

// supply is how many signals with different ids can come: from the instances at the start, and from the most.
type supply struct{ initial, most int }

// count checks that a wait can get as many signals as it wants.
func (l *linter) count(s *template.Scenario, waiter string, wait template.Wait, resources map[string]*resource) {
	var can supply
	known := false
	if s.TypeOf(waiter) == template.GroupType { // it counts only its own instances
		can.initial, can.most, known = s.Size(waiter)
	} else if wait.Count > 1 {
		can, known = l.supplyFor(s, waiter, wait, resources)
	}
	switch wants := fmt.Sprintf("%s waits for %s", waiter, plural(wait.Count, "signal")); {
	case !known:
	case wait.Count > can.most:
		l.report(initconfig.Error, "too-many-signals", wait.CountPos,
			"%s, but at most %d can come: each instance, or each --id, counts once", wants, can.most)
	case wait.Count > can.initial && s.IsDefault():
		l.report(initconfig.Warning, "too-many-signals", wait.CountPos,
			"%s, but the stack starts with only %s to send one", wants, plural(can.initial, "instance"))
	}
}

// supplyFor adds up the senders of a wait's signals, if all of them are in sight.
func (l *linter) supplyFor(
	s *template.Scenario, waiter string, wait template.Wait, resources map[string]*resource,
) (can supply, known bool) {
	target := waiter
	if wait.Handle != "" {
		target = wait.Handle
	}
	isForWait := func(sent signal) bool { return sent.to == target }
	for _, id := range l.template.Mentioning(target) {
		r := resources[id]
		if id != waiter && (wait.Handle != "" || r != nil) &&
			(r == nil || !slices.ContainsFunc(r.allEffects().signals, isForWait)) {
			return supply{}, false
		}
	}
	fixedIDs := map[string]bool{}
	for id, r := range resources {
		e := reach(r, resources)
		if !r.hasUserData || !slices.ContainsFunc(e.signals, isForWait) && !e.signalsAny {
			continue
		}
		initial, most, known := s.InstancesOf(id)
		if !known || e.signalsAny || l.signalsByAPI() {
			return supply{}, false
		}
		for _, sent := range e.signals {
			if isForWait(sent) && sent.id != "" && !isLiteral(sent.id) {
				return supply{}, false
			} else if isForWait(sent) && sent.id != "" {
				fixedIDs[sent.id] = true
			}
		}
		if slices.Contains(e.signals, signal{to: target}) {
			can = supply{can.initial + initial, can.most + most}
		}
	}
	can = supply{can.initial + len(fixedIDs), can.most + len(fixedIDs)}
	return can, can.most > 0
}

func plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
