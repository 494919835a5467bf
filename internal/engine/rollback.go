package engine

import (
	"context"

	"example.com/cfn-bootstrap/internal/engine/command"
	"example.com/cfn-bootstrap/internal/engine/undo"
	"example.com/cfn-bootstrap/internal/sys/account"
	"example.com/cfn-bootstrap/services"
)

// Rollback undoes the changes in e.Journal, which must be set. In a dry run it only lists the actions.
// Failures are reported in the result.
func (e *Engine) Rollback(ctx context.Context) undo.Result {
	return undo.Rollback(ctx, undo.Options{
		Journal: e.Journal, State: e.State, Runner: e.Runner, Act: e.actOnService, DryRun: e.DryRun,
		Commands: command.Runner{Proc: e.Runner, Accounts: account.NewDatabase(e.Runner), Secrets: e.Secrets},
		Packages: e.packageHost(),
		RunsInService: func(name string) bool {
			return runsIn(ctx, name) || services.Same(name, "cfn-hup") && e.UnderHook
		},
	})
}
