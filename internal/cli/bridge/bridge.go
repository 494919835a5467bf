// Package bridge is the command line of cfn-resource-bridge.
package bridge

import (
	"context"
	"fmt"
	"os"

	"github.com/sirupsen/logrus"

	"example.com/cfn-bootstrap/internal/app/bridge"
	"example.com/cfn-bootstrap/internal/app/bridge/handler"
	"example.com/cfn-bootstrap/internal/cli/process"
	"example.com/cfn-bootstrap/internal/format/options"
	"example.com/cfn-bootstrap/internal/logging"
)

const name = bridge.Name

// command is the daemon or one of its subcommands, with the flags that they all share.
type command struct {
	*options.Program
	dir     string
	verbose bool
	run     func(context.Context) error
}

func newCommand(p options.Program, dir string) *command {
	c := &command{Program: p.Init()}
	c.StringVarP(&c.dir, "config", "c", dir, "the configuration `DIRECTORY` (default "+dir+")")
	c.BoolVarP(&c.verbose, "verbose", "v", false, "log in detail")
	return c
}

func subcommands() []*command { return []*command{invokeCommand(), testCommand(), packageCommand()} }

// word returns the argument that selects this subcommand.
func (c *command) word() string { return c.Name[len(name)+1:] }

// Run runs the subcommand that args names, or else the daemon, and returns the exit status. In Lambda, with no
// arguments, it serves as the function's runtime.
func Run(args []string) int {
	for _, c := range subcommands() {
		if len(args) > 0 && args[0] == c.word() {
			return process.Main(c.Program, args[1:], c.run)
		}
	}
	if len(args) == 0 && os.Getenv("AWS_LAMBDA_RUNTIME_API") != "" {
		bridge.ServeLambda()
	}
	c := daemonCommand()
	return process.Main(c.Program, args, c.run)
}

// Manual returns the program's description and flags, for its man page.
func Manual() *options.Program { return daemonCommand().Program }

// load reads the configuration for an interactive command, which logs to stderr.
func (c *command) load() (handler.Set, logrus.FieldLogger, error) {
	log := logging.NewLogger(nil, os.Stderr, name, c.verbose)
	handlers, err := bridge.Load(c.dir, log)
	return handlers, log, err
}

// choose returns the named section, or with no name the only one.
func choose(handlers handler.Set, section string) (*handler.Handler, error) {
	var names []string
	for _, h := range handlers {
		if h.Name == section || section == "" && len(handlers) == 1 {
			return h, nil
		}
		names = append(names, h.Name)
	}
	return nil, fmt.Errorf("choose one of %q with --section", names)
}
