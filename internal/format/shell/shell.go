// Package shell follows a shell script without running it, and says which commands it would run, and with what.
// Where it can't know the outcome of a test it takes both ways, and where it can't know a value it says so.
package shell

import (
	"errors"
	"path"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// Outcome is how a command ends.
type Outcome uint8

// The outcomes.
const (
	Either Outcome = iota
	Success
	Failure
)

// Command is a simple command, without wrappers such as sudo. An assignment is one with no Args.
type Command struct {
	Args []Word
	// Offset and End are its place in the script.
	Offset, End int
	// Input is its here-document, and Output the file that it is redirected to. Piped tells that another reads it.
	Input, Output Word
	Piped         bool
	// Conditional tells that it may be skipped, and Tested that the script acts on its status.
	Conditional, Tested bool
	// Guarded tells that it runs only after a failure, or after a test that only a run can decide. Untaken
	// tells that a test of known texts says no. It is traced anyway, since a parameter may change that text.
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
	// Commands are in the order in which they run, with those of functions, traps and inner shells in their turn.
	Commands []*Command
	// Exit is the last place where a failure ended a shell, if one did.
	Exit   *Exit
	Errors []SyntaxError
	// Partial tells that some of the script could not be followed, and PastLimits that this is for its size.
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
	// Fatal tells that the script stops there. Bash finds other faults only if it gets to them, and may go on.
	Fatal bool
}

// Follow traces a script, as bash would run it. assume gives the outcome of each command that isn't the shell's own.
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

// IsScript reports whether text is for a shell: whether it has no #! line, or one that names a shell.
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

// parse reads the script, or a script inside it.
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
