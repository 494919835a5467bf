package template

import (
	"example.com/cfn-bootstrap/initconfig"
	"example.com/cfn-bootstrap/initconfig/document"
)

// Scenario is a template under one set of assumptions about the inputs that were not supplied. It records what is
// evaluated in it, so it is not safe for concurrent use.
type Scenario struct {
	*Template
	// Problems are the mistakes that evaluation has found so far.
	Problems []initconfig.Diagnostic

	assumptions
	exploring     bool
	conditions    map[string]truth
	computing     []string // the conditions being computed
	inputsUsed    []string // each use of an input that wasn't supplied
	computesNames bool     // the target of some reference depended on an input
	branches      []branch
	computedBytes int
	pieces        map[textID][]piece
}

type assumptions struct {
	// bound gives inputs a value. opaque makes inputs unknown, even if they have a default.
	bound  map[string]string
	opaque map[string]bool
	// equal has the assumed result of each comparison that still can't be computed, by its canonical text.
	equal map[string]bool
}

// side is one side of one Fn::If, or of a resource's Condition.
type side struct {
	pos   document.Pos
	holds bool
}

// branch is a side that a scenario took, with the assumptions that might lead to the other side.
type branch struct {
	taken     side
	negations []negation
}

// negation is an assumption that reverses one Fn::Equals.
type negation struct {
	comparison string
	equal      bool
	inputs     []string
	// literal is the known value, if the comparison is between one input and a known value. Otherwise it is nil.
	literal *string
}

func (t *Template) newScenario(a assumptions) *Scenario {
	return &Scenario{Template: t, assumptions: a, conditions: map[string]truth{}, pieces: map[textID][]piece{}}
}

// Default returns a new scenario that assumes nothing but the parameters' defaults.
func (t *Template) Default() *Scenario { return t.newScenario(assumptions{}) }

// IsDefault reports whether the scenario assumes nothing but the parameters' defaults.
func (s *Scenario) IsDefault() bool { return len(s.bound)+len(s.opaque)+len(s.equal) == 0 }

// AssumesRegion reports whether the scenario assumes a region or a partition only because a condition names it.
func (s *Scenario) AssumesRegion() bool {
	return s.bound["AWS::Region"] != "" || s.bound["AWS::Partition"] != ""
}
