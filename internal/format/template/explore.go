package template

import (
	"fmt"
	"maps"
	"slices"

	"example.com/cfn-bootstrap/initconfig/document"
)

const (
	// MaxScenarios limits how many scenarios [Template.Explore] tries, so that a template with many conditions is still
	// quick to check.
	MaxScenarios = 256
	// singleAttempts is how many attempts are made one at a time, so that no attempt can hide a mistake that another
	// would reveal. Further attempts are combined, or the time would grow with the square of the number of conditions.
	singleAttempts = 24
)

// attempt is a scenario to try. It adds one assumption, last, to those of an earlier scenario, in the hope of reaching
// goal: a side of a condition that has not been taken yet.
type attempt struct {
	assumptions
	last negation
	goal side
}

// leads maps each side that a scenario did not take to the assumptions that might reach it.
type leads map[side][]negation

// explorer searches for scenarios that together take both sides of every condition.
type explorer struct {
	*Template
	visit func(*Scenario)

	queue []attempt
	// reached has the sides that some scenario has taken. wanted has the sides for which attempts have been queued.
	reached, wanted map[side]bool
	tried           map[string]leads // by the assumptions' signature
	// switches has the inputs that may switch off a part of the template that contains other conditions. Assumptions
	// about these inputs are never combined with another attempt.
	switches map[string]bool
}

// Explore calls visit with the default scenario, and then with others, until the evaluations in visit have taken both
// sides of every condition that they meet. If it reaches [MaxScenarios] first, gaveUp is true, and missed is the
// position of a condition with a side that was not taken.
func (t *Template) Explore(visit func(*Scenario)) (missed document.Pos, gaveUp bool) {
	e := &explorer{
		Template: t, visit: visit,
		reached: map[side]bool{}, wanted: map[side]bool{}, tried: map[string]leads{}, switches: map[string]bool{},
	}
	e.try(attempt{})
	e.tryInGroups()
	for len(e.queue) > 0 {
		next := e.queue[0]
		e.queue = e.queue[1:]
		if e.reached[next.goal] {
			continue
		}
		switch _, tried := e.tried[next.signature()]; {
		case tried:
		case len(e.tried) >= MaxScenarios:
			return next.goal.pos, true
		case len(e.tried) > singleAttempts:
			e.tryWithOthers(next)
		}
		if !e.reached[next.goal] {
			e.try(next)
		}
	}
	return document.Pos{}, false
}

// tryInGroups tries the queued attempts in groups, if there are too many to try one at a time. At this point, each of
// them adds one assumption to the defaults.
//
// A mistake may show only while another condition keeps its default. So the attempts are dealt out three times: into 7,
// 8 and 9 groups. Two attempts share a group all three times only if they are a multiple of 504 places apart.
func (e *explorer) tryInGroups() {
	var distinct []negation
	seen := map[string]bool{}
	for _, a := range e.queue {
		if signature := a.signature(); !seen[signature] {
			seen[signature] = true
			distinct = append(distinct, a.last)
		}
	}
	if len(distinct) <= singleAttempts {
		return
	}
	for _, groups := range []int{7, 8, 9} {
		for first := range groups {
			group := attempt{assumptions: assumptions{}.clone()}
			for i := first; i < len(distinct); i += groups {
				if !slices.ContainsFunc(distinct[i].inputs, group.involve) {
					group.add(distinct[i])
				}
			}
			e.try(group)
		}
	}
}

// try visits an attempt's scenario, and queues attempts at the sides that it didn't take. It returns the branches that
// the scenario met. A scenario that was tried before is not visited again, and try returns nil.
func (e *explorer) try(a attempt) []branch {
	signature := a.signature()
	if missed, tried := e.tried[signature]; tried {
		e.followUp(a.assumptions, missed, a.goal)
		return nil
	}
	s := e.newScenario(a.assumptions)
	s.exploring = true
	e.visit(s)
	for _, b := range s.branches {
		e.reached[b.taken] = true
	}
	missed := leads{}
	e.tried[signature] = missed
	for _, b := range s.branches {
		goal := side{b.taken.pos, !b.taken.holds}
		if e.reached[goal] {
			continue
		}
		missed[goal] = b.negations
		// A scenario follows up only its own goal, and the branches that it was the first to reach.
		if goal == a.goal || !e.wanted[goal] {
			e.followUp(a.assumptions, missed, goal)
		}
	}
	return s.branches
}

// followUp queues an attempt for each of a scenario's leads to goal, and removes those leads from missed.
func (e *explorer) followUp(from assumptions, missed leads, goal side) {
	e.wanted[goal] = true
	for _, neg := range missed[goal] {
		next := attempt{from.clone(), neg, goal}
		next.add(neg)
		e.queue = append(e.queue, next)
	}
	delete(missed, goal)
}

// tryWithOthers tries a, combined with the last assumption of each queued attempt that is about other inputs.
func (e *explorer) tryWithOthers(a attempt) {
	a.assumptions = a.clone()
	clashes := func(input string) bool { return a.involve(input) || e.switches[input] }
	for _, other := range e.queue {
		if !e.reached[other.goal] && !slices.ContainsFunc(other.last.inputs, clashes) {
			a.add(other.last)
		}
	}
	branches := e.try(a)
	if slices.ContainsFunc(branches, func(b branch) bool { return b.taken.pos == a.goal.pos }) {
		return
	}
	// The goal's condition was never evaluated, so one of the conditions that were has switched it off.
	for _, b := range branches {
		for _, neg := range b.negations {
			for _, input := range neg.inputs {
				e.switches[input] = true
			}
		}
	}
}

func (a assumptions) signature() string { return fmt.Sprint(a) } // maps print in key order

// involve reports whether any of the assumptions is about an input.
func (a assumptions) involve(input string) bool {
	_, bound := a.bound[input]
	return bound || a.opaque[input]
}

func (a assumptions) clone() assumptions {
	clone := assumptions{map[string]string{}, map[string]bool{}, map[string]bool{}}
	maps.Copy(clone.bound, a.bound)
	maps.Copy(clone.opaque, a.opaque)
	maps.Copy(clone.equal, a.equal)
	return clone
}

// add adds an assumption. Where possible it gives an input a value instead of fixing the result of a comparison, since
// that keeps the conditions consistent with each other.
func (a assumptions) add(neg negation) {
	if neg.equal && neg.literal != nil {
		a.bound[neg.inputs[0]] = *neg.literal
		return
	}
	for _, input := range neg.inputs {
		delete(a.bound, input)
		a.opaque[input] = true
	}
	a.equal[neg.comparison] = neg.equal
}
