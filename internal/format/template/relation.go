package template

import (
	"slices"
	"sync"
)

// relation finds the resources that point at a target, such as the groups that launch from a launch template.
type relation struct {
	targetsOf func(s *Scenario, id string) []string
	// fixed maps a target to the resources that point at it in every scenario. varying holds the resources whose
	// targets depend on the scenario. Each scenario evaluates those itself, so that the explorer sees their conditions.
	// Both hold indexes into [Template.Resources].
	fixed   map[string][]int
	varying []int
}

// relate returns a function that builds a relation on its first call.
func (t *Template) relate(targetsOf func(s *Scenario, id string) []string) func() relation {
	return sync.OnceValue(func() relation {
		r := relation{targetsOf: targetsOf, fixed: map[string][]int{}}
		for i, f := range t.Resources() {
			s := t.Default()
			targets := targetsOf(s, f.Key)
			if len(s.branches) > 0 || len(s.Problems) > 0 || s.computesNames {
				r.varying = append(r.varying, i)
				continue
			}
			for _, target := range targets {
				r.fixed[target] = append(r.fixed[target], i)
			}
		}
		return r
	})
}

// pointingAt returns the resources that point at any of the targets in this scenario, in the order written.
func (s *Scenario) pointingAt(r relation, targets ...string) []string {
	var places []int
	for _, target := range targets {
		places = append(places, r.fixed[target]...)
	}
	resources := s.Resources()
	isTarget := func(target string) bool { return slices.Contains(targets, target) }
	for _, i := range r.varying {
		if slices.ContainsFunc(r.targetsOf(s, resources[i].Key), isTarget) {
			places = append(places, i)
		}
	}
	slices.Sort(places)
	var ids []string
	for _, i := range slices.Compact(places) {
		ids = append(ids, resources[i].Key)
	}
	return ids
}
