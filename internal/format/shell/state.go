package shell

import "maps"

// status is what is known of $?, and of which command.
type status struct {
	outcome Outcome
	of      *Command
	// expected is the outcome of a comparison of known texts.
	expected Outcome
}

func (s status) word(offset int) Word {
	w := wordAt(offset, map[Outcome]string{Either: Unknown, Success: "0", Failure: "1"}[s.outcome])
	w.status = &s
	return w
}

// state is the shell's state at one point of a script. A nil state is a point that is never reached.
type state struct {
	// variables holds the variables whose values are known. args is $0 and the positional parameters, or nil if they
	// are not known.
	variables map[string]Word
	args      []Word
	status    status
	// errexit is the option that turned set -e on, or nil if it is off.
	errexit            *Word
	pipefail, errtrace bool
	onExit, onError    Word
	// untaken is true if every path to this point contradicts the expected outcome of a test.
	untaken bool
}

func (s *state) clone() *state {
	if s == nil {
		return nil
	}
	c := *s
	c.variables = maps.Clone(s.variables)
	return &c
}

func (s *state) assign(name string, value Word) {
	if s.variables == nil {
		s.variables = map[string]Word{}
	}
	s.variables[name] = value
}

// merge returns what is known where two paths meet. It may modify a. If the paths disagree, it assumes that set -e is
// off and that a trap is set.
func merge(a, b *state) *state {
	if a == nil {
		return b
	}
	if b == nil {
		return a
	}
	maps.DeleteFunc(a.variables, func(name string, value Word) bool {
		other, set := b.variables[name]
		return !set || other.Text != value.Text || other.StatusOf() != value.StatusOf()
	})
	if len(a.args) != len(b.args) {
		a.args = nil
	}
	if a.status.outcome != b.status.outcome {
		a.status.outcome = Either
	}
	if a.status.of != b.status.of {
		a.status.of = nil
	}
	if b.errexit == nil {
		a.errexit = nil
	}
	if a.status.expected != b.status.expected {
		a.status.expected = Either
	}
	a.untaken = a.untaken && b.untaken
	a.pipefail = a.pipefail || b.pipefail
	a.errtrace = a.errtrace || b.errtrace
	if a.onExit.Text == "" {
		a.onExit = b.onExit
	}
	if a.onError.Text == "" {
		a.onError = b.onError
	}
	return a
}
