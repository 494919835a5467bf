// Package cli is the helpers' command lines: flags in, and text and exit statuses out.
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

// Command is a program, ready for a command line.
type Command struct {
	*options.Program
	run func(ctx context.Context) error
}

// Run returns the exit status.
func (c Command) Run(args []string) int { return process.Main(c.Program, args, c.run) }

// logged logs an error, and returns what a program should after that.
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

// say prints a line that may hold other people's text.
func say(format string, args ...any) { fmt.Println(display.Indented(fmt.Sprintf(format, args...))) }

func printJSON(v any) error {
	encoder := json.NewEncoder(os.Stdout)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(v)
}
