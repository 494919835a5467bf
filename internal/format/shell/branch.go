package shell

import (
	"regexp"
	"slices"

	"mvdan.cc/sh/v3/pattern"
	"mvdan.cc/sh/v3/syntax"
)

// followCondition follows a condition, and returns the state in which it held and the state in which it failed. Either
// is nil if that outcome is impossible.
func (t *tracer) followCondition(condition ...*syntax.Stmt) (held, failed *state) {
	t.withSavedContext(func() {
		t.tested = true
		t.list(condition)
	})
	switch {
	case t.state == nil:
		return nil, nil
	case t.status.outcome == Success:
		return t.state, nil
	case t.status.outcome == Failure:
		return nil, t.state
	}
	held, failed = t.state, t.fork()
	held.status.outcome = Success
	failed.status.outcome = Failure
	held.untaken = held.untaken || held.status.expected == Failure
	failed.untaken = failed.untaken || failed.status.expected == Success
	return held, failed
}

// branch follows statements from a state, and returns the state at their end.
func (t *tracer) branch(from *state, statements ...*syntax.Stmt) *state {
	t.state = from
	t.withSavedContext(func() {
		t.conditional = true
		t.list(statements)
	})
	return t.state
}

// guardedBranch is like branch, for statements that a test chooses. It marks their commands as Guarded, unless the test
// has an expected outcome.
func (t *tracer) guardedBranch(from *state, statements ...*syntax.Stmt) (end *state) {
	t.withSavedContext(func() {
		t.guarded = t.guarded || from != nil && from.status.expected == Either
		end = t.branch(from, statements...)
	})
	return end
}

func (t *tracer) binary(c *syntax.BinaryCmd) {
	if c.Op != syntax.AndStmt && c.Op != syntax.OrStmt {
		t.pipeline(c)
		return
	}
	goesOn, stops := t.followCondition(c.X)
	if c.Op == syntax.OrStmt {
		goesOn, stops = stops, goesOn
	}
	follow := t.guardedBranch
	if c.Op == syntax.AndStmt && goesOn != nil && !isTestCommand(goesOn.status.of) {
		follow = t.branch
	}
	t.state = merge(follow(goesOn, c.Y), stops)
}

// isTestCommand reports whether a command may be run only for its exit status, like [ or grep. It is true for nil.
func isTestCommand(c *Command) bool {
	return c == nil || slices.Contains([]string{"[", "test", "grep", "which", "command", "type", "hash"}, c.Program())
}

func (t *tracer) ifClause(c *syntax.IfClause) {
	if len(c.Cond) == 0 { // an else
		t.list(c.Then)
		return
	}
	held, failed := t.followCondition(c.Cond...)
	held = t.guardedBranch(held, c.Then...)
	if c.Else != nil {
		failed = t.guardedBranch(failed, &syntax.Stmt{Cmd: c.Else})
	} else if failed != nil {
		failed.status = status{outcome: Success}
	}
	t.state = merge(held, failed)
}

// loop follows a loop's body once. It returns the states at its end, and after a break.
func (t *tracer) loop(from *state, body []*syntax.Stmt) (end, broke *state) {
	outer := t.broke
	t.broke = nil
	end = t.branch(from, body...)
	broke, t.broke = t.broke, outer
	return end, broke
}

func (t *tracer) while(c *syntax.WhileClause) {
	enters, leaves := t.followCondition(c.Cond...)
	if c.Until {
		enters, leaves = leaves, enters
	}
	if leaves != nil && leaves.status.of != nil && slices.Contains([]string{"true", ":"}, leaves.status.of.Program()) {
		leaves = nil
	}
	end, broke := t.loop(enters, c.Do)
	if leaves != nil {
		leaves.status = status{outcome: Success}
		leaves = merge(leaves, end)
	}
	t.state = merge(leaves, broke)
}

func (t *tracer) forClause(c *syntax.ForClause) {
	skipped := t.fork()
	if each, ok := c.Loop.(*syntax.WordIter); ok && each.Name != nil {
		if items := t.expandAll(each.Items); len(items) > 0 && items[0].Known() {
			skipped = nil
		}
		delete(t.variables, each.Name.Value)
	} else {
		t.variables = nil
	}
	t.state = merge(merge(t.loop(t.state, c.Do)), skipped)
}

func (t *tracer) caseClause(c *syntax.CaseClause) {
	chosen, known := t.expectedItem(c)
	start := t.state
	var end *state
	for _, item := range c.Items {
		t.state = start
		from := t.fork()
		from.untaken = from.untaken || known && item != chosen
		from.status.expected = Either
		if known {
			from.status.expected = Success
		}
		end = merge(end, t.guardedBranch(from, item.Stmts...))
	}
	start.status = status{outcome: Success}
	t.state = merge(end, start)
}

// expectedItem returns the branch of a case statement that its word selects, or nil if none matches. known is false if
// the word or a pattern is not fully known, or if the branch falls through.
func (t *tracer) expectedItem(c *syntax.CaseClause) (chosen *syntax.CaseItem, known bool) {
	word := t.expand(c.Word)
	for _, item := range c.Items {
		for _, written := range item.Patterns {
			glob := t.expand(written)
			expression, err := pattern.Regexp(glob.Text, pattern.EntireString)
			if err != nil || !word.isFullyKnown() || !glob.isFullyKnown() {
				return nil, false
			}
			if matches, _ := regexp.MatchString(expression, word.Text); matches { // the expression is valid
				return item, item.Op == syntax.Break
			}
		}
	}
	return nil, true
}
