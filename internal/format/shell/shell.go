// Package shell traces a shell script without running it, to find which commands it would run and with what arguments.
// Where the outcome of a test can't be known, it follows both branches. A value that can't be known becomes [Unknown].
// Start reading at [Follow].
package shell

import (
	"errors"
	"path"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// Outcome is how a command ends.
type Outcome uint8

// The outcomes. Either means that the command may succeed or fail.
const (
	Either Outcome = iota
	Success
	Failure
)

// Command is a simple command, without wrappers such as sudo. A variable assignment is a Command with no Args.
type Command struct {
	Args []Word
	// Offset and End are the command's byte range in the script.
	Offset, End int
	// Input is the command's here-document, and Output the file that its output is redirected to. Piped is true if its
	// output goes into a pipe.
	Input, Output Word
	Piped         bool
	// Conditional is true if the command may be skipped. Tested is true if the script acts on its exit status.
	Conditional, Tested bool
	// Guarded is true if the command runs only after a failure, or after a test that can't be decided in advance.
	// Untaken is true if it is in a branch that a comparison of known strings rules out. Such a command is traced
	// anyway, since a template parameter may change the strings.
	Guarded, Untaken bool
	InTrap           bool
}

// Program returns the name of the program, without its directory.
func (c *Command) Program() string {
	if len(c.Args) == 0 {
		return ""
	}
	return path.Base(c.Args[0].Text)
}

// Trace is what a script does.
type Trace struct {
	// Commands are in the order in which they run, including those in functions, traps and inner shells.
	Commands []*Command
	// Exit is the last place where a shell ended early, or nil.
	Exit   *Exit
	Errors []SyntaxError
	// Partial is true if some of the script could not be followed. PastLimits is true if its size was the reason.
	Partial, PastLimits bool
}

// Exit is the early end of a shell.
type Exit struct {
	// Cause is "set -e", "exit" or "exec", and Offset is where that is written.
	Cause  string
	Offset int
}

// SyntaxError is text that doesn't parse.
type SyntaxError struct {
	Offset  int
	Message string
	// Fatal is true if the script stops at this error. Bash finds the other errors only if it gets to them, and may
	// then continue.
	Fatal bool
}

// Follow traces a script as bash would run it. It calls assume for the outcome of each command that it doesn't
// interpret itself, as it does functions and builtins such as set.
func Follow(script string, assume func(*Command) Outcome) Trace {
	t := tracer{assume: assume, functions: map[string]function{}, files: map[string]Word{}}
	t.state = &state{status: status{outcome: Success}}
	t.subshell(func() { t.runFile(Word{Text: script}) })
	return t.Trace
}

// IsShell reports whether a program is a shell of the kind that [Follow] reads.
func IsShell(program string) bool {
	switch path.Base(program) {
	case "sh", "bash", "dash", "ash":
		return true
	}
	return false
}

// IsScript reports whether text is a shell script: it has no #! line, or one that names a shell.
func IsScript(text string) bool {
	words := shebang(Word{Text: text})
	return len(words) == 0 || IsShell(words[0].Text)
}

// shebang returns the command on a script's #! line.
func shebang(script Word) []Word {
	line, _, _ := strings.Cut(script.Text, "\n")
	if !strings.HasPrefix(line, "#!") {
		return nil
	}
	return unwrap(script.slice(len("#!"), len(line)).fields())
}

// parse parses the script, or a script inside it. On a syntax error it marks the trace as Partial, and returns nil.
func (t *tracer) parse(script Word) *syntax.File {
	file, err := syntax.NewParser().Parse(strings.NewReader(script.Text), "")
	if err == nil {
		return file
	}
	t.Partial = true
	if fault, ok := errors.AsType[syntax.ParseError](err); ok && script.Known() {
		late := t.depth > 0 || strings.Contains(fault.Text, "param")
		t.Errors = append(t.Errors, SyntaxError{script.offset(int(fault.Pos.Offset())), fault.Text, !late})
	} else if foreign, ok := errors.AsType[syntax.LangError](err); ok && script.Known() {
		message := "bash has no " + foreign.Feature
		t.Errors = append(t.Errors, SyntaxError{script.offset(int(foreign.Pos.Offset())), message, false})
	}
	return nil
}
