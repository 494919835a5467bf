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

// tracer walks a script's syntax tree, and builds its Trace.
type tracer struct {
	Trace
	*state
	context
	assume    func(*Command) Outcome
	functions map[string]function
	// files holds the here-documents that have been written to files, by path.
	files map[string]Word
	// The merged states of the paths that have jumped to the end of the shell, the function and the loop.
	exited, returned, broke *state
	// substituted is the status of the current command's last $(...).
	substituted *status
	steps       int
}

// context is what a command inherits from the statements around it.
type context struct {
	script, input, output                       Word
	conditional, guarded, tested, piped, inTrap bool
	depth                                       int
	// callers are the functions that are running. shadowed has the outer values of the innermost one's local variables.
	callers  []*syntax.Stmt
	shadowed map[string]Word
}

// withSavedContext calls f, and then undoes its changes to the context.
func (t *tracer) withSavedContext(f func()) {
	saved := t.context
	f()
	t.context = saved
}

// spend counts steps against maxSteps, and reports whether the trace is still within that limit.
func (t *tracer) spend(steps int) bool {
	t.steps += steps
	if t.steps > maxSteps {
		t.giveUp()
	}
	return t.steps <= maxSteps
}

func (t *tracer) giveUp() { t.Partial, t.PastLimits = true, true }

func (t *tracer) offset(n syntax.Node) int { return t.script.offset(int(n.Pos().Offset())) }

// written returns a node's text as it is in the script, before expansion.
func (t *tracer) written(n syntax.Node) Word {
	end := min(int(n.End().Offset()), len(t.script.Text))
	return t.script.slice(min(int(n.Pos().Offset()), end), end)
}

// fork returns a copy of the state, for another path through the script.
func (t *tracer) fork() *state {
	if t.state != nil {
		t.spend(len(t.variables) / bytesPerStep)
	}
	return t.clone()
}

// jump ends the current path, and merges its state into target, where the path continues.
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
		t.withSavedContext(func() {
			t.script = script
			t.depth++
			t.list(file.Stmts)
		})
	}
}

// runFile is like run, but first applies the options on the #! line.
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
	t.withSavedContext(func() {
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

// checkStatus handles a failure that the script doesn't test: it runs the ERR trap, and exits under set -e.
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
	t.withSavedContext(func() {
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
	t.withSavedContext(func() {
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
