package lint

import (
	"cmp"
	"fmt"
	"slices"

	"example.com/cfn-bootstrap/initconfig"
	"example.com/cfn-bootstrap/internal/format/template"
	"example.com/cfn-bootstrap/internal/text/display"
)

// signalSupply is how many signals with different ids can arrive: with the initial number of instances, and with the
// maximum.
type signalSupply struct{ initial, most int }

// checkSignalCount checks that a wait can get as many signals as it needs.
func (l *linter) checkSignalCount(s *template.Scenario, waiter string, wait template.Wait, all *census) {
	var can signalSupply
	known := false
	if s.TypeOf(waiter) == template.GroupType { // a group counts only its own instances' signals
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

// supplyFor counts the signals that can be sent to a resource or a handle. The result is false if it finds no sender,
// or if some sender may be missing from the count.
func (l *linter) supplyFor(s *template.Scenario, target string, all *census) (signalSupply, bool) {
	if l.signalsByAPI() || l.hasHiddenSender(s, target, all) {
		return signalSupply{}, false
	}
	var can signalSupply
	fixedIDs := map[string]bool{}
	for _, r := range slices.Concat(all.senders[target], all.openSenders) {
		e := r.reached
		initial, most, known := s.InstancesOf(r.id)
		if !known || e.signalsAny {
			return signalSupply{}, false
		}
		if slices.Contains(e.signals, signal{to: target}) {
			can = signalSupply{can.initial + initial, can.most + most}
		}
		for _, sent := range e.signals {
			switch {
			case sent.to != target, sent.id == "":
			case !isLiteral(sent.id):
				return signalSupply{}, false
			default:
				fixedIDs[sent.id] = true
			}
		}
	}
	can = signalSupply{can.initial + len(fixedIDs), can.most + len(fixedIDs)}
	return can, can.most > 0
}

// hasHiddenSender reports whether something mentions target without visibly signalling it, and so may signal it in a
// way that the check can't see.
func (l *linter) hasHiddenSender(s *template.Scenario, target string, all *census) bool {
	return slices.ContainsFunc(s.Mentioning(target), func(id string) bool {
		if r := all.byID[id]; r != nil {
			return id != target && !r.allEffects().signalsTo(target)
		}
		// Many resources refer to an instance for other reasons. A resource that boots nothing is likely to signal only
		// if it has a handle's URL.
		return s.TypeOf(target) == template.HandleType && s.TypeOf(id) != template.WaitConditionType
	})
}
