// Package process is the main function that all the programs share. It answers --help and --version, handles signals,
// prints the error, and chooses the exit status.
package process

import (
	"context"
	"errors"
	"fmt"
	"os"

	"example.com/cfn-bootstrap/internal/format/options"
	"example.com/cfn-bootstrap/internal/guard"
	"example.com/cfn-bootstrap/internal/sys/proc"
	"example.com/cfn-bootstrap/internal/sys/signals"
	"example.com/cfn-bootstrap/internal/text/display"
	"example.com/cfn-bootstrap/internal/version"
)

// Exit is an error that makes [Main] return this exit status without printing anything.
type Exit int

func (e Exit) Error() string { return fmt.Sprint("exit status ", int(e)) }

// Main parses a command line, calls run, and returns the exit status: 2 for a
// command line that doesn't parse, and 1 for any other failure. run's context ends at SIGTERM or SIGINT.
func Main(p *options.Program, args []string, run func(ctx context.Context) error) int {
	usageErr := p.Parse(args)
	switch {
	case errors.Is(usageErr, options.ErrHelp):
		fmt.Print(p.Help())
		return 0
	case errors.Is(usageErr, options.ErrVersion):
		fmt.Printf("%s %s (cfn-bootstrap)\n", p.Name, version.Number)
		return 0
	}
	signals.SurviveBrokenPipes()
	ctx, stop := signals.CancelOnTermination(context.Background())
	defer stop()
	if usageErr != nil {
		fmt.Fprintf(os.Stderr, "%s: error: %s\nTry %[1]s --help.\n", p.Name, display.Line(usageErr.Error()))
		if p.OnUsageError != nil {
			p.OnUsageError(ctx, usageErr)
		}
		return 2
	}
	err := guard.Call(func() error { return run(ctx) })
	if status, ok := errors.AsType[Exit](err); ok || err == nil {
		return int(status)
	}
	fmt.Fprintf(os.Stderr, "%s: error: %s\n", p.Name, display.Indented(proc.Describe(err)))
	return 1
}
