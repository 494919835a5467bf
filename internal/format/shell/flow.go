package shell

import (
	"mvdan.cc/sh/v3/syntax"
)

// The limits on following a script, whose functions and variables can double at each level.
const (
	maxSteps     = 200_000
	bytesPerStep = 16
	maxDepth     = 20
)

type function struct {
	body   *syntax.Stmt
	script Word
}

type tracer struct {
	Trace
	*state
	context
	assume    func(*Command) Outcome
	functions map[string]function
	// files holds the here-documents that have been written to files.
	files map[string]Word
	// The states that have jumped ahead, to the end of the shell, the function and the loop.
	exited, returned, broke *state
	// substituted is the status of the current command's last $(...).
	substituted *status
	steps       int
}

// context is what a command takes from the statements around it.
type context struct {
	script, input, output                       Word
	conditional, guarded, tested, piped, inTrap bool
	depth                                       int
	// callers are the functions that are running, and hidden has the values that the last one's local variables hide.
	callers []*syntax.Stmt
	hidden  map[string]Word
}

// within calls f, and then undoes its changes to the context.
func (t *tracer) within(f func()) {
	saved := t.context
	f()
	t.context = saved
}

func (t *tracer) spend(steps int) bool {
	t.steps += steps
	if t.steps > maxSteps {
		t.giveUp()
	}
	return t.steps <= maxSteps
}

func (t *tracer) giveUp() { t.Partial, t.PastLimits = true, true }

func (t *tracer) offset(n syntax.Node) int { return t.script.offset(int(n.Pos().Offset())) }

func (t *tracer) written(n syntax.Node) Word {
	end := min(int(n.End().Offset()), len(t.script.Text))
	return t.script.slice(min(int(n.Pos().Offset()), end), end)
}

// fork returns a copy of the state, for another way through the script.
func (t *tracer) fork() *state {
	if t.state != nil {
		t.spend(len(t.variables) / bytesPerStep)
	}
	return t.clone()
}

// jump leaves the current way, which goes on at target.
func (t *tracer) jump(target **state) {
	*target = merge(*target, t.state)
	t.state = nil
}

// run follows text in the current shell.
func (t *tracer) run(script Word) {
	if t.depth > maxDepth || !t.spend(len(script.Text)/bytesPerStep) {
		t.giveUp()
		return
	}
	if file := t.parse(script); file != nil {
		t.within(func() {
			t.script = script
			t.depth++
			t.list(file.Stmts)
		})
	}
}

// runFile is run, with the options on the #! line.
func (t *tracer) runFile(script Word) {
	if words := shebang(script); len(words) > 0 {
		t.setOptions(words[1:])
	}
	t.run(script)
}

func (t *tracer) list(statements []*syntax.Stmt) {
	for _, s := range statements {
		t.statement(s)
	}
}

func (t *tracer) statement(s *syntax.Stmt) {
	if t.state == nil || !t.spend(1) {
		return
	}
	t.within(func() {
		t.redirect(s.Redirs)
		t.tested = t.tested || s.Negated
		if s.Background {
			t.subshell(func() { t.command(s.Cmd) })
			t.status = status{outcome: Success}
			return
		}
		t.command(s.Cmd)
		if s.Negated && t.state != nil {
			t.status = status{outcome: map[Outcome]Outcome{Success: Failure, Failure: Success}[t.status.outcome]}
		}
	})
}

func (t *tracer) redirect(redirections []*syntax.Redirect) {
	for _, r := range redirections {
		switch r.Op {
		case syntax.Hdoc, syntax.DashHdoc:
			t.input = t.hereDocument(r)
		case syntax.WordHdoc:
			t.input = t.expand(r.Word)
		case syntax.RdrOut, syntax.AppOut:
			if r.N == nil {
				t.output = t.expand(r.Word)
			}
		}
	}
}

func (t *tracer) command(command syntax.Command) {
	switch c := command.(type) {
	case *syntax.CallExpr:
		t.call(c)
		t.checkStatus()
	case *syntax.DeclClause:
		t.declare(c)
	case *syntax.Block:
		t.list(c.Stmts)
	case *syntax.Subshell:
		t.subshell(func() { t.list(c.Stmts) })
		t.checkStatus()
	case *syntax.BinaryCmd:
		t.binary(c)
	case *syntax.IfClause:
		t.ifClause(c)
	case *syntax.WhileClause:
		t.while(c)
	case *syntax.ForClause:
		t.forClause(c)
	case *syntax.CaseClause:
		t.caseClause(c)
	case *syntax.TimeClause:
		if c.Stmt != nil {
			t.statement(c.Stmt)
		}
	case *syntax.FuncDecl:
		if c.Name != nil {
			t.functions[c.Name.Value] = function{c.Body, t.script}
		}
		t.status = status{outcome: Success}
	case *syntax.TestClause:
		t.status = status{}
		if test, ok := c.X.(*syntax.BinaryTest); ok {
			left, _ := test.X.(*syntax.Word)
			right, _ := test.Y.(*syntax.Word)
			t.status.outcome, t.status.expected = compare(t.expand(left), test.Op.String(), t.expand(right))
		}
		t.checkStatus()
	default: // such as arithmetic, which may set any variable
		t.variables = nil
		t.status = status{}
	}
}

// checkStatus does what a failure calls for: the ERR trap, and the end of the shell under set -e.
func (t *tracer) checkStatus() {
	if t.state == nil || t.status.outcome != Failure || t.tested {
		return
	}
	t.runTrap(t.onError)
	if t.state != nil && t.errexit != nil {
		t.Exit = &Exit{"set -e", t.errexit.Offset()}
		t.exit()
	}
}

func (t *tracer) runTrap(action Word) {
	if action.Text == "" {
		return
	}
	saved, onError := t.status, t.onError
	t.onError = Word{}
	t.within(func() {
		t.context = context{conditional: t.conditional, guarded: t.guarded, inTrap: true, depth: t.depth + 1}
		t.run(action)
	})
	if t.state != nil {
		t.status, t.onError = saved, onError
	}
}

func (t *tracer) exit() {
	if t.state != nil {
		action := t.onExit
		t.onExit = Word{}
		t.runTrap(action)
	}
	t.jump(&t.exited)
}

// subshell follows body in a copy of the shell, and keeps only its status.
func (t *tracer) subshell(body func()) {
	parent, exited, returned, broke := t.state, t.exited, t.returned, t.broke
	t.state, t.exited, t.returned, t.broke = t.fork(), nil, nil, nil
	t.onExit = Word{}
	if !t.errtrace {
		t.onError = Word{}
	}
	body()
	t.state = merge(t.state, merge(t.returned, t.broke))
	t.exit()
	parent.status = status{}
	if t.exited != nil {
		parent.status = t.exited.status
	}
	t.state, t.exited, t.returned, t.broke = parent, exited, returned, broke
}

func (t *tracer) pipeline(c *syntax.BinaryCmd) {
	before := t.status
	t.within(func() {
		t.piped = true
		t.subshell(func() { t.statement(c.X) })
	})
	first := t.status
	t.status = before
	t.subshell(func() { t.statement(c.Y) })
	if t.pipefail && first.outcome != Success && t.status.outcome != Failure {
		t.status = first
	}
	t.checkStatus()
}
