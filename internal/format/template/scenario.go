package template

import (
	"fmt"
	"maps"

	"example.com/cfn-bootstrap/initconfig"
	"example.com/cfn-bootstrap/initconfig/document"
)

// maxScenarios keeps a template with many conditions quick to check.
const maxScenarios = 256

// Scenario is a template under one set of assumptions about its open inputs.
type Scenario struct {
	*Template
	// Problems are the faults met so far.
	Problems []initconfig.Diagnostic

	assumptions
	exploring     bool
	conditions    map[string]truth
	computing     []string // the conditions being computed
	free          []string // each use of an input that wasn't supplied
	computesNames bool     // an input has had a say in which resource a reference names
	branches      []branch
	computedBytes int
	pieces        map[textID][]piece
}

type assumptions struct {
	// bound gives inputs a value, and opaque takes their default away.
	bound  map[string]string
	opaque map[string]bool
	// equal decides comparisons that still can't be computed.
	equal map[string]bool
}

// side is one side of one Fn::If, or of a resource's Condition.
type side struct {
	pos   document.Pos
	holds bool
}

type branch struct {
	taken     side
	negations []negation
}

// negation is an assumption that reverses one Fn::Equals.
type negation struct {
	comparison string
	equal      bool
	inputs     []string
	// literal is set if the comparison is of one input with a known value.
	literal *string
}

func (t *Template) newScenario(a assumptions) *Scenario {
	return &Scenario{Template: t, assumptions: a, conditions: map[string]truth{}, pieces: map[textID][]piece{}}
}

// Default returns the scenario that assumes nothing but the parameters' defaults.
func (t *Template) Default() *Scenario { return t.newScenario(assumptions{}) }

// IsDefault reports whether the scenario assumes nothing but the parameters' defaults.
func (s *Scenario) IsDefault() bool { return len(s.bound)+len(s.opaque)+len(s.equal) == 0 }

// AssumesPlace reports whether the scenario assumes a region or a partition, only because a condition names it.
func (s *Scenario) AssumesPlace() bool {
	return s.bound["AWS::Region"] != "" || s.bound["AWS::Partition"] != ""
}

// with returns the assumptions with one more. Giving an input a value,
// rather than a condition a truth, keeps the conditions consistent with each other.
func (a assumptions) with(neg negation) assumptions {
	next := assumptions{map[string]string{}, map[string]bool{}, map[string]bool{}}
	maps.Copy(next.bound, a.bound)
	maps.Copy(next.opaque, a.opaque)
	maps.Copy(next.equal, a.equal)
	if neg.equal && neg.literal != nil {
		next.bound[neg.inputs[0]] = *neg.literal
		return next
	}
	for _, input := range neg.inputs {
		delete(next.bound, input)
		next.opaque[input] = true
	}
	next.equal[neg.comparison] = neg.equal
	return next
}

// Explore calls visit with the parameters' defaults, and then with other
// scenarios, until it has been down both sides of each condition that it meets.
func (t *Template) Explore(visit func(*Scenario)) {
	type attempt struct {
		assumptions
		goal side
	}
	queue := []attempt{{}}
	reached := map[side]bool{}
	tried := map[string]bool{}
	for count := 0; len(queue) > 0 && count < maxScenarios; queue = queue[1:] {
		next := queue[0]
		signature := fmt.Sprint(next.assumptions) // maps print in key order
		if reached[next.goal] || tried[signature] {
			continue
		}
		tried[signature] = true
		count++
		s := t.newScenario(next.assumptions)
		s.exploring = true
		visit(s)
		for _, f := range s.branches {
			reached[f.taken] = true
		}
		for _, f := range s.branches {
			// A scenario follows up only its own goal, and the branches that it was the first to reach.
			goal := side{f.taken.pos, !f.taken.holds}
			if reached[goal] || goal != next.goal && tried[fmt.Sprint(goal)] {
				continue
			}
			tried[fmt.Sprint(goal)] = true
			for _, neg := range f.negations {
				queue = append(queue, attempt{next.with(neg), goal})
			}
		}
	}
}
