package engine

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"example.com/cfn-bootstrap/initconfig"
	"example.com/cfn-bootstrap/internal/engine/command"
	"example.com/cfn-bootstrap/internal/engine/undo"
	"example.com/cfn-bootstrap/internal/retry"
	"example.com/cfn-bootstrap/internal/state/report"
)

type commandStep struct{ command initconfig.Command }

func (s *commandStep) entry() (string, initconfig.Entry) { return "commands", s.command.Entry }

func (s *commandStep) trigger() initconfig.Trigger {
	return initconfig.NewTrigger("commands", "", s.command.Name)
}

// plan always lists the command. It doesn't run the command's test, which is a command too and may change anything.
func (s *commandStep) plan(_ context.Context, r *run) (plan, error) {
	p := plan{changes: []Change{{Name: s.command.Name, Action: "run"}}}
	if s.command.Test.Set {
		p.changes[0].Detail = "if its test passes"
	}
	if r.DryRun {
		p.triggers = []initconfig.Trigger{s.trigger()}
	}
	return p, nil
}

func (s *commandStep) apply(ctx context.Context, r *run) (report.Status, error) {
	limited, cancel := r.withCommandTimeout(ctx)
	defer cancel()
	runner := command.Runner{Proc: r.Runner, Accounts: r.accounts, Secrets: r.Secrets}
	if r.undo != nil {
		runner.Proc = r.undo.TrackCommands(r.Runner)
	}
	c, err := runner.Complete(limited, s.command)
	if err != nil {
		return "", err
	}
	due, err := runner.Test(limited, c)
	if err := cmp.Or(err, r.checkShutdown(ctx)); err != nil {
		return "", err
	}
	if !due {
		r.Log.Infof("Command %s skipped, as its test failed", c.Name)
		return report.Skipped, nil
	}
	if err := s.recordStart(ctx, r, c); err != nil {
		return "", err
	}
	outcome := report.Changed
	err = runner.Run(limited, c)
	r.Owner.AfterCommand()
	if err != nil {
		if !c.IgnoreErrors.V || ctx.Err() != nil || r.checkShutdown(ctx) != nil {
			return "", err
		}
		r.logIgnored(err, limited.Err() != nil)
		outcome = report.Ignored
	}
	if c.WaitsForReboot && r.resumable() {
		return outcome, ErrAwaitsReboot
	}
	return outcome, r.pause(ctx, c.Pause)
}

func (r *run) pause(ctx context.Context, d time.Duration) error {
	if d == 0 {
		return nil
	}
	r.Log.Infof("Waiting %v for a reboot; waitAfterCompletion: 0 would go on at once", d)
	if err := retry.Sleep(ctx, d); err != nil {
		return err
	}
	return r.checkShutdown(ctx)
}

// recordStart saves everything that must survive if the command reboots the host: the restarts that the command
// triggers, its undo, and the run's progress.
func (s *commandStep) recordStart(ctx context.Context, r *run, c initconfig.Command) error {
	r.restarts.markChanged(s.trigger())
	if err := r.prepareChange(ctx, undo.OfCommand(r.idOf(s), c, r.CommandTimeout)); err != nil {
		return err
	}
	if c.MayReboot { // count the step as done already, since repeating it could reboot for ever
		return r.saveProgress(r.steps + 1)
	}
	return nil
}

func (r *run) logIgnored(err error, timedOut bool) {
	if timedOut {
		r.Log.Warnf("going on, as ignoreErrors is set: %v", err)
	} else {
		r.Log.Infof("Going on, as ignoreErrors is set: %v", err)
	}
}

func (e *Engine) withCommandTimeout(ctx context.Context) (context.Context, context.CancelFunc) {
	if e.CommandTimeout <= 0 {
		return context.WithCancel(ctx)
	}
	cause := fmt.Errorf("it ran past the --command-timeout of %v", e.CommandTimeout)
	return context.WithTimeoutCause(ctx, e.CommandTimeout, cause)
}
