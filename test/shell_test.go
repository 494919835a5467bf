package test

import (
	"fmt"
	"strings"
	"testing"

	"mvdan.cc/sh/v3/syntax"
)

// checkCanFail returns an error if a script has a check whose failure `bash -e` would ignore. bash carries on after `!
// a` and `a && b` whatever a returns, so these are allowed only as a script's last command, or as a condition.
func checkCanFail(script string) error {
	file, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	if err != nil {
		return err
	}
	if idle := idleCheck(file.Stmts, true); idle != nil {
		return fmt.Errorf("bash -e ignores a failure of: %s", script[idle.Pos().Offset():idle.End().Offset()])
	}
	return nil
}

// idleCheck returns the first statement whose failure would go unnoticed. counts is true if the status of the last
// statement is checked.
func idleCheck(statements []*syntax.Stmt, counts bool) *syntax.Stmt {
	for i, s := range statements {
		isLast := counts && i == len(statements)-1
		var idle *syntax.Stmt
		switch c := s.Cmd.(type) {
		case *syntax.BinaryCmd:
			if c.Op == syntax.AndStmt && !isLast && !s.Background {
				idle = s
			}
		case *syntax.Block:
			idle = idleCheck(c.Stmts, isLast)
		case *syntax.Subshell:
			idle = idleCheck(c.Stmts, true)
		case *syntax.IfClause:
			for ; c != nil && idle == nil; c = c.Else {
				idle = idleCheck(c.Then, isLast)
			}
		case *syntax.ForClause:
			idle = idleCheck(c.Do, false)
		case *syntax.WhileClause:
			idle = idleCheck(c.Do, false)
		}
		if s.Negated && !isLast {
			idle = s
		}
		if idle != nil {
			return idle
		}
	}
	return nil
}

func TestChecksThatCannotFailAreRefused(t *testing.T) {
	for script, canFail := range map[string]bool{
		"! a": true, "a; ! b": true, "a && ! b": true, "if ! a; then b; fi; c": true, "(! a); b": true,
		"until a && b; do c; done; d": true, "a && b || c; d": true,
		"! a; b": false, "a && b; c": false, "for i in 1 2; do ! a; done": false, "{ ! a; }; b": false,
	} {
		if err := checkCanFail(script); (err == nil) != canFail {
			t.Errorf("%s: got %v", script, err)
		}
	}
}
