package template

import (
	"fmt"
	"maps"
	"slices"

	"example.com/cfn-bootstrap/initconfig/document"
)

const (
	// MaxScenarios keeps a template with many conditions quick to check.
	MaxScenarios = 256
	// singleAttempts is the most attempts that are made one at a time, so that no other can hide what one causes.
	// More go together, or the time would grow with the square of the number of conditions.
	singleAttempts = 24
)

// attempt is a scenario that is meant to reach a goal, by adding one last assumption to those of an earlier scenario.
type attempt struct {
	assumptions
	last negation
	goal side
}

// leads has, for each side that a scenario has missed, the assumptions that might get there.
type leads map[side][]negation

// explorer goes down both sides of each condition that it meets.
type explorer struct {
	*Template
	visit func(*Scenario)

	queue []attempt
	// reached has the sides that a scenario has taken, and wanted those that have had attempts queued.
	reached, wanted map[side]bool
	tried           map[string]leads // by the assumptions' signature
	// switches has the inputs that may switch off a part with other conditions in it. They never join an attempt.
	switches map[string]bool
}

// Explore calls visit with the parameters' defaults, and then with other scenarios, until it has been down both sides
// of each condition that it meets. If it gives up first, it returns the place of one whose other side it has missed.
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

// tryInGroups makes the queue's attempts, which each add one assumption to the defaults, if they are too many to make
// one at a time.
//
// A fault may show only while another condition keeps its default. So the attempts are dealt out three times, to 7, 8
// and 9 groups. Two of them meet in all three only if they are a multiple of 504 places apart.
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
				if !slices.ContainsFunc(distinct[i].inputs, group.concern) {
					group.add(distinct[i])
				}
			}
			e.try(group)
		}
	}
}

// try visits an attempt's scenario, unless that has been done, and queues attempts at the sides that it didn't take.
// It returns the branches of a scenario that is new.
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

// followUp queues an attempt for each of a scenario's leads to a goal, and uses them up.
func (e *explorer) followUp(from assumptions, missed leads, goal side) {
	e.wanted[goal] = true
	for _, neg := range missed[goal] {
		next := attempt{from.clone(), neg, goal}
		next.add(neg)
		e.queue = append(e.queue, next)
	}
	delete(missed, goal)
}

// tryWithOthers adds to an attempt the last assumption of each queued one that is about other inputs, and tries that.
func (e *explorer) tryWithOthers(a attempt) {
	a.assumptions = a.clone()
	clashes := func(input string) bool { return a.concern(input) || e.switches[input] }
	for _, other := range e.queue {
		if !e.reached[other.goal] && !slices.ContainsFunc(other.last.inputs, clashes) {
			a.add(other.last)
		}
	}
	branches := e.try(a)
	if slices.ContainsFunc(branches, func(b branch) bool { return b.taken.pos == a.goal.pos }) {
		return
	}
	// The goal's condition was never met, so one of those that were has switched it off.
	for _, b := range branches {
		for _, neg := range b.negations {
			for _, input := range neg.inputs {
				e.switches[input] = true
			}
		}
	}
}

func (a assumptions) signature() string { return fmt.Sprint(a) } // maps print in key order

// concern reports whether any of the assumptions is about an input.
func (a assumptions) concern(input string) bool {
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

// add assumes one thing more. Giving an input a value, rather than
// a condition a truth, keeps the conditions consistent with each other.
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
