package shell

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// record adds a command to the trace, and returns it.
func (t *tracer) record(n syntax.Node, args []Word) *Command {
	c := &Command{
		Args: args, Offset: t.offset(n), End: t.script.offset(int(n.End().Offset())),
		Input: t.input, Output: t.output, Piped: t.piped,
		Conditional: t.conditional, Tested: t.tested, Guarded: t.guarded, Untaken: t.untaken, InTrap: t.inTrap,
	}
	t.Commands = append(t.Commands, c)
	return c
}

func (t *tracer) assignAll(assignments []*syntax.Assign) {
	for _, a := range assignments {
		value := t.expand(a.Value)
		switch {
		case a.Name == nil, a.Naked:
		case a.Append || a.Array != nil || a.Index != nil:
			delete(t.variables, a.Name.Value)
			t.Partial = t.Partial || a.Array != nil && strings.Contains(t.written(a).Text, "cfn-")
		case a.Value == nil:
			t.assign(a.Name.Value, wordAt(t.offset(a), ""))
		default:
			t.assign(a.Name.Value, value)
		}
	}
}

// declare follows export, local and the like. They succeed even if a $(...) in a value fails.
func (t *tracer) declare(c *syntax.DeclClause) {
	isGlobal := slices.ContainsFunc(c.Args, func(a *syntax.Assign) bool { return t.written(a).Text == "-g" })
	if t.shadowed != nil && !isGlobal && c.Variant.Value != "export" && c.Variant.Value != "readonly" {
		t.makeLocal(c.Args)
	}
	t.assignAll(c.Args)
	t.status = status{outcome: Success, of: t.record(c, []Word{t.written(c.Variant)})}
}

// makeLocal saves the outer values of a function's local variables, so that callFunction can restore them.
func (t *tracer) makeLocal(assignments []*syntax.Assign) {
	for _, a := range assignments {
		if a.Name == nil {
			continue
		}
		if _, isLocal := t.shadowed[a.Name.Value]; isLocal {
			continue
		}
		outer, known := t.variables[a.Name.Value]
		if !known {
			outer = wordAt(t.offset(a), Unknown)
		}
		t.shadowed[a.Name.Value] = outer
		if a.Naked {
			delete(t.variables, a.Name.Value)
		}
	}
}

func (t *tracer) call(call *syntax.CallExpr) {
	t.substituted = nil
	if len(call.Args) == 0 {
		t.assignAll(call.Assigns)
		t.status = status{outcome: Success, of: t.record(call, nil)}
		if t.substituted != nil {
			t.status = *t.substituted
		}
		return
	}
	args := t.expandAll(call.Args)
	if len(args) == 0 {
		return
	}
	if f, ok := t.functions[args[0].Text]; ok {
		t.callFunction(f, args)
		return
	}
	c := t.record(call, unwrap(args))
	if !t.builtin(c) && !t.innerShell(c) {
		t.noteFile(c)
		t.status = status{outcome: t.assume(c), of: c}
	}
	if args[0].Text == "exec" && len(args) > 1 {
		t.Exit = &Exit{"exec", c.Offset}
		t.jump(&t.exited)
	}
}

func (t *tracer) callFunction(f function, args []Word) {
	if slices.Contains(t.callers, f.body) { // recursion: the commands are traced already, but not the outcome
		t.Partial = true
		return
	}
	if t.depth > maxDepth {
		t.giveUp()
		return
	}
	shadowed := map[string]Word{}
	returned, outerArgs, onError := t.returned, t.args, t.onError
	t.returned, t.args = nil, args
	if !t.errtrace {
		t.onError = Word{}
	}
	t.withSavedContext(func() {
		t.script = f.script
		t.depth++
		t.callers = append(t.callers, f.body)
		t.shadowed = shadowed
		t.statement(f.body)
	})
	t.state, t.returned = merge(t.state, t.returned), returned
	if t.state == nil {
		return
	}
	t.args = outerArgs
	for name, outer := range shadowed {
		t.assign(name, outer)
	}
	if t.onError.Text == "" {
		t.onError = onError
	}
}

// builtin follows c if it is a builtin that changes the shell itself, and reports whether it is one.
func (t *tracer) builtin(c *Command) bool {
	previous := t.status
	t.status = status{outcome: Success, of: c}
	switch args := c.Args[1:]; c.Args[0].Text {
	case "set":
		if operands := t.setOptions(args); len(operands) > 0 {
			t.args = nil
		}
	case "trap":
		t.setTrap(args)
	case "shift":
		if len(args) == 0 && len(t.args) > 1 {
			t.args = t.args[1:]
		} else {
			t.args = nil
		}
	case "read", "unset", "let", "mapfile", "getopts":
		t.variables = nil
		t.status.outcome = Either
	case "eval":
		t.status = previous
		t.run(join(args))
	case "[", "test":
		t.status.outcome = Either
		if len(args) == 3 || len(args) == 4 && args[3].Text == "]" {
			t.status.outcome, t.status.expected = compare(args[0], args[1].Text, args[2])
		}
	case "break", "continue":
		t.jump(&t.broke)
	case "return":
		t.status = exitStatusOf(args, previous)
		t.jump(&t.returned)
	case "exit":
		t.status = exitStatusOf(args, previous)
		if !t.inTrap {
			t.Exit = &Exit{"exit", c.Offset}
		}
		t.exit()
	default:
		t.status = previous
		return false
	}
	return true
}

func join(words []Word) Word {
	var spaced []Word
	for _, w := range words {
		spaced = append(spaced, w, wordAt(w.Offset(), " "))
	}
	return concat(spaced)
}

// exitStatusOf returns the status that exit or return gives with these arguments.
func exitStatusOf(args []Word, previous status) status {
	switch {
	case len(args) == 0:
		return previous
	case args[0].status != nil:
		return *args[0].status
	case !args[0].Known():
		return status{}
	case args[0].Text == "0":
		return status{outcome: Success}
	}
	return status{outcome: Failure}
}

// compare evaluates a comparison in [ or [[. Only a test of an exit status against 0 has a definite outcome. A
// comparison of other known strings has just an expected outcome, since a template parameter may change them.
func compare(left Word, operator string, right Word) (outcome, expected Outcome) {
	wantsEqual := slices.Contains([]string{"-eq", "=", "=="}, operator)
	result := Failure
	if wantsEqual == (left.Text == right.Text) {
		result = Success
	}
	asksIfZero := right.Text == "0" && (wantsEqual || slices.Contains([]string{"-ne", "!=", "-gt"}, operator))
	switch {
	case !left.isFullyKnown() || !right.isFullyKnown() || strings.ContainsAny(right.Text, "*?["):
	case left.status != nil && asksIfZero:
		return result, result
	case left.status == nil && slices.Contains([]string{"=", "==", "!="}, operator):
		return Either, result
	}
	return Either, Either
}

// setOptions applies the options of set or of a shell's command line, and returns the arguments after them.
func (t *tracer) setOptions(args []Word) []Word {
	for len(args) > 0 && strings.IndexAny(args[0].Text, "-+") == 0 {
		option := args[0]
		args = args[1:]
		if strings.HasPrefix(option.Text, "--") {
			continue
		}
		name := ""
		if strings.Contains(option.Text, "o") && len(args) > 0 {
			name, args = args[0].Text, args[1:]
		}
		on := option.Text[0] == '-'
		if strings.Contains(option.Text, "e") || name == "errexit" {
			t.errexit = nil
			if on {
				t.errexit = &option
			}
		}
		if strings.Contains(option.Text, "E") || name == "errtrace" {
			t.errtrace = on
		}
		if name == "pipefail" {
			t.pipefail = on
		}
	}
	return args
}

func (t *tracer) setTrap(args []Word) {
	if len(args) > 0 && args[0].Text == "--" {
		args = args[1:]
	}
	if len(args) < 2 {
		return
	}
	action := args[0]
	if action.Text == "-" {
		action = Word{}
	}
	for _, event := range args[1:] {
		switch strings.ToUpper(event.Text) {
		case "EXIT", "0":
			t.onExit = action
		case "ERR":
			t.onError = action
		}
	}
}

// noteFile remembers a here-document that cat or tee writes, since it may be run later.
func (t *tracer) noteFile(c *Command) {
	target := c.Output
	if c.Program() == "tee" {
		target = c.Args[len(c.Args)-1]
	}
	if (c.Program() == "cat" || c.Program() == "tee") && c.Input.Text != "" && target.Text != "" {
		t.files[target.Text] = c.Input
	}
}

// innerShell follows the script that c passes to another shell or sources. It returns false if c does neither, or if
// the script's text is not known.
func (t *tracer) innerShell(c *Command) bool {
	var script Word
	var options []Word
	switch args := c.Args[1:]; {
	case c.Program() == "." || c.Program() == "source":
		if len(args) == 0 || t.files[args[0].Text].Text == "" {
			return false
		}
		t.run(t.files[args[0].Text])
		return true
	case IsShell(c.Program()):
		options = args
		script = t.scriptIn(c)
	case c.Program() == "su" || c.Program() == "runuser":
		if i := slices.IndexFunc(args, isCommandOption); i >= 0 && i+1 < len(args) {
			script = args[i+1]
		}
	default:
		script = t.files[c.Args[0].Text]
	}
	if script.Text == "" || !IsScript(script.Text) {
		return false
	}
	t.Commands = t.Commands[:len(t.Commands)-1] // the inner script's commands replace c in the trace
	t.withSavedContext(func() {
		t.context = context{
			conditional: t.conditional || t.tested, guarded: t.guarded, inTrap: t.inTrap, depth: t.depth,
		}
		t.subshell(func() {
			t.state = &state{variables: t.variables, untaken: t.untaken}
			if options == nil {
				t.runFile(script)
				return
			}
			t.setOptions(options)
			t.run(script)
		})
	})
	return true
}

func isCommandOption(w Word) bool {
	return strings.HasPrefix(w.Text, "-") && !strings.HasPrefix(w.Text, "--") && strings.Contains(w.Text, "c")
}

// scriptIn returns the script on a shell's command line, in the file that it names, or on its input.
func (t *tracer) scriptIn(c *Command) Word {
	scratch := tracer{state: &state{}}
	operands := scratch.setOptions(c.Args[1:])
	switch options := c.Args[1 : len(c.Args)-len(operands)]; {
	case len(operands) == 0:
		return c.Input
	case slices.ContainsFunc(options, isCommandOption):
		return operands[0]
	}
	return t.files[operands[0].Text]
}

// wrapper describes a program, such as sudo, that runs the command in its arguments. valued has the letters of its
// options that take a value, and operands counts the arguments between the options and the command. ok is false for any
// other program.
func wrapper(program string) (valued string, operands int, ok bool) {
	switch program {
	case "command", "nohup", "setsid", "time", "exec":
		return "a", 0, true
	case "sudo":
		return "ugCDhpRT", 0, true
	case "env":
		return "uC", 0, true
	case "nice", "ionice":
		return "cn", 0, true
	case "stdbuf":
		return "ioe", 0, true
	case "timeout":
		return "ks", 1, true
	case "flock":
		return "wE", 1, true
	}
	return "", 0, false
}

// unwrap strips wrappers such as sudo and env, and returns the command that they would run.
func unwrap(args []Word) []Word {
	for len(args) > 1 {
		valued, operands, ok := wrapper(path.Base(args[0].Text))
		if !ok || args[0].Text == "command" && strings.EqualFold(args[1].Text, "-v") {
			break
		}
		i := 1
		for ; i < len(args) && (strings.HasPrefix(args[i].Text, "-") || strings.Contains(args[i].Text, "=")); i++ {
			if option := args[i].Text; len(option) == 2 && strings.Contains(valued, option[1:]) {
				i++
			}
		}
		if i+operands >= len(args) {
			break
		}
		args = args[i+operands:]
	}
	return args
}
