package undo

import (
	"cmp"
	"context"
	"path/filepath"
	"strings"
	"time"

	"example.com/cfn-bootstrap/initconfig"
	"example.com/cfn-bootstrap/internal/engine/command"
	"example.com/cfn-bootstrap/internal/state/journal"
	"example.com/cfn-bootstrap/internal/state/report"
)

// OfCommand returns the record of a command that is about to start.
func OfCommand(id report.StepID, c initconfig.Command, timeout time.Duration) journal.Record {
	record := journal.Record{Command: &journal.Command{Step: id}}
	if !c.Undo.Set {
		return record
	}
	undo := &journal.Undo{Shell: c.Undo.V.Shell, Args: c.Undo.V.Args, Cwd: c.Cwd.V, RunAs: c.RunAs.V, Timeout: timeout}
	if dir, err := filepath.Abs(undo.Cwd); err == nil && !strings.HasPrefix(undo.Cwd, "~") {
		undo.Cwd = dir // a rollback by hand may be started anywhere
	}
	for _, variable := range c.Env {
		undo.Env = append(undo.Env, variable.V)
	}
	record.Command.Undo = undo
	return record
}

// undoCommand runs a command's undo.
// It returns true once the undo has been tried, even if it failed, as it may not be safe to repeat.
func (r *rollback) undoCommand(ctx context.Context, c journal.Command) (done bool) {
	ctx, cancel := withLimit(ctx, cmp.Or(c.Undo.Timeout, defaultLimit))
	defer cancel()
	undo := initconfig.Command{Entry: initconfig.Entry{Name: c.Step.Name + "'s undo"}}
	undo.Command.V = initconfig.Program{Shell: c.Undo.Shell, Args: c.Undo.Args}
	undo.Cwd.V = c.Undo.Cwd
	undo.RunAs = initconfig.Value[string]{V: c.Undo.RunAs, Set: c.Undo.RunAs != ""}
	for _, variable := range c.Undo.Env {
		undo.Env = append(undo.Env, initconfig.Value[string]{V: variable, Set: true})
	}
	if !r.DryRun {
		if err := r.Commands.Secrets.Load(ctx, command.References(undo)); err != nil {
			r.fail(c.Step.String(), err)
			return false
		}
	}
	r.result.Started = true
	runner := r.Commands
	runner.Proc = track(r.Journal, r.Runner, killProgram)
	err := r.act("undo "+c.Step.String(), func() error { return runner.Run(ctx, undo) })
	r.fail(c.Step.String(), r.Runner.Redactor.Error(err))
	return true
}
