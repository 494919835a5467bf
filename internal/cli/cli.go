// Package cli defines the command lines of cfn-bootstrap and its helpers. Each command parses its flags, calls a
// package in internal/app, and turns the result into text and an exit status. Start reading at [Bootstrap] or [Init].
package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"os"

	"example.com/cfn-bootstrap/internal/app/session"
	"example.com/cfn-bootstrap/internal/cli/process"
	"example.com/cfn-bootstrap/internal/format/options"
	"example.com/cfn-bootstrap/internal/text/display"
)

// errReported is a failure that has been logged already.
const errReported = process.Exit(1)

// Command is a program's flags together with the function that runs it.
type Command struct {
	*options.Program
	run func(ctx context.Context) error
}

// Run parses args, which exclude the program's name, runs the command, and returns its exit status.
func (c Command) Run(args []string) int { return process.Main(c.Program, args, c.run) }

// logged logs err and returns errReported, so that the error isn't printed twice. It returns nil if err is nil.
func logged(s *session.Session, err error) error {
	s.LogError(err)
	return exitIf(err != nil)
}

func exitIf(failed bool) error {
	if failed {
		return errReported
	}
	return nil
}

// say prints a line that may contain untrusted text, with control characters made harmless.
func say(format string, args ...any) { fmt.Println(display.Indented(fmt.Sprintf(format, args...))) }

func printJSON(v any) error {
	encoder := json.NewEncoder(os.Stdout)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(v)
}
