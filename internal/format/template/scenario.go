package template

import (
	"example.com/cfn-bootstrap/initconfig"
	"example.com/cfn-bootstrap/initconfig/document"
)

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
