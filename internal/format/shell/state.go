package shell

import "maps"

// status is what is known of $?.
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

// state is a shell at one point of a script. A nil state is a point that is never reached.
type state struct {
	// variables holds those that are known, and args is $0 and the positional parameters, if they are known.
	variables map[string]Word
	args      []Word
	status    status
	// errexit is the option that turned set -e on, if it is on.
	errexit            *Word
	pipefail, errtrace bool
	onExit, onError    Word
	// untaken tells that every way here goes against a test's expected outcome.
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

// merge returns what is known where two ways meet. In doubt, a failure ends nothing and a trap is set.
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
