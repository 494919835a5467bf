package cli

import (
	"context"
	"errors"

	"example.com/cfn-bootstrap/internal/app/run"
	"example.com/cfn-bootstrap/internal/app/session"
	"example.com/cfn-bootstrap/internal/format/options"
	"example.com/cfn-bootstrap/internal/sys/signals"
)

func rollbackCommand() Command {
	p := (&options.Program{
		Name:    "cfn-bootstrap rollback",
		Summary: "undo the newest change to the host, if cfn-init --rollback made it",
		Usage:   []string{"[--dry-run]"},
		Description: "Returns files, package versions and services to how the run found them, and runs each\n" +
			"command's undo, whether the run finished or was killed. A file that has been changed since is\n" +
			"left, and named.\n\n" +
			"Exits 1 if there is nothing to undo, if a later run has changed the host, if something could not\n" +
			"be restored, or if the run's --wait-for checks fail afterwards.",
		Example: "sudo cfn-bootstrap rollback --dry-run",
	}).Init()
	dryRun := p.Bool("dry-run", false, "list what would be done, and change nothing")
	return Command{p, func(ctx context.Context) error {
		if p.NArg() > 0 {
			return errors.New("this command takes no arguments")
		}
		ctx, stop := signals.CancelOnHangup(ctx) // a lost terminal must not kill the rollback half way
		defer stop()
		s := session.New(session.Options{Program: p.Name, LogName: session.InitLog})
		result, err := run.Undo(ctx, s, *dryRun)
		if err != nil {
			return err
		}
		for _, action := range result.Actions {
			say("%s", action)
		}
		lines := result.Lines()
		if *dryRun {
			lines[0] = "a dry run: nothing was changed"
		}
		for _, line := range lines {
			say("%s", line)
		}
		return exitIf(!result.Succeeded())
	}}
}
