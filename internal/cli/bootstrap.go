package cli

import (
	"context"
	"fmt"
	"os"

	"example.com/cfn-bootstrap/internal/cli/process"
	"example.com/cfn-bootstrap/internal/format/options"
	"example.com/cfn-bootstrap/internal/sys/proc"
	"example.com/cfn-bootstrap/internal/text/display"
)

// subcommand is a word that may follow cfn-bootstrap.
type subcommand struct {
	name    string
	command func() Command
}

// helpers returns the subcommands that can also be called as cfn-NAME.
func helpers() []subcommand {
	return []subcommand{{"init", Init}, {"signal", Signal}, {"hup", Hup}, {"get-metadata", GetMetadata}}
}

func subcommands() []subcommand {
	return append(helpers(), []subcommand{
		{"status", statusCommand},
		{"fleet", newFleetCommand},
		{"reports", newReportsCommand},
		{"rollback", rollbackCommand},
		{"install", installCommand},
		{"uninstall", uninstallCommand},
	}...)
}

// Bootstrap runs the program that argv[0] names, or else the subcommand in argv[1], and returns its exit status.
func Bootstrap(argv []string) int {
	program := proc.ProgramName(argv[0])
	if service := services()[program]; service != nil {
		return service().Run(argv[1:])
	}
	for _, helper := range helpers() {
		if program == "cfn-"+helper.name {
			return helper.command().Run(argv[1:])
		}
	}
	var names []string
	for _, sub := range subcommands() {
		if len(argv) > 1 && (argv[1] == sub.name || argv[1] == "cfn-"+sub.name) {
			return sub.command().Run(argv[2:])
		}
		names = append(names, sub.name)
	}
	p := bootstrapProgram()
	return process.Main(p, argv[1:], func(context.Context) error {
		if p.NArg() == 0 {
			fmt.Fprint(os.Stderr, p.Help())
		} else {
			hint := display.DidYouMean(p.Arg(0), names)
			fmt.Fprintf(os.Stderr, "%s: error: there is no command %q%s\n", p.Name, p.Arg(0), hint)
		}
		return process.Exit(2)
	})
}

func bootstrapProgram() *options.Program {
	p := (&options.Program{
		Name:    "cfn-bootstrap",
		Summary: "CloudFormation's instance helpers in one file",
		Usage:   []string{"COMMAND [options]"},
		Description: "CloudFormation's instance helpers in one file. Called through a link named cfn-init,\n" +
			"cfn-signal, cfn-hup or cfn-get-metadata, it is that program. Each command has its own --help.",
		Example: "cfn-bootstrap install\n" +
			"cfn-bootstrap init --stack demo --resource WebServer --signal\ncfn-bootstrap status",
	}).Init()
	p.FlagsFirst = true
	for _, sub := range subcommands() {
		p.Commands = append(p.Commands, options.Command{Name: sub.name, Summary: sub.command().Summary})
	}
	return p
}
