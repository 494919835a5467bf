package run

import (
	"context"
	"errors"
	"strings"

	"example.com/cfn-bootstrap/internal/app/session"
	"example.com/cfn-bootstrap/internal/engine/undo"
	"example.com/cfn-bootstrap/internal/secret"
	"example.com/cfn-bootstrap/internal/state/journal"
	"example.com/cfn-bootstrap/internal/state/report"
)

var errUnderWay = errors.New("a run is under way; stop it, or wait until it has ended")

// rollBack undoes the run after a failure, and returns nil if that had changed nothing.
func (r *run) rollBack(ctx context.Context) *report.Rollback {
	if !r.journal.Changed() {
		r.Log.Warn("nothing had been changed, so nothing is rolled back")
		return nil
	}
	id := report.StepID{Name: "rolling back"}
	r.recorder.End(report.Failed) // after a panic, the step has not ended
	r.recorder.Begin(id)
	r.Progress.Begin(id)
	result := r.undo(ctx, r.journal, r.Secrets)
	r.checkHealth(ctx, r.journal, &result)
	r.recorder.End(result.Outcome)
	return &result.Rollback
}

// undo takes back what a journal holds. It can't be cancelled, as half a rollback is the worst of all.
func (h *host) undo(ctx context.Context, j *journal.Journal, secrets *secret.Resolver) undo.Result {
	ctx = context.WithoutCancel(ctx)
	_ = h.turn.Reclaim(ctx) // a guest may still be at work; only the end of ctx would be an error
	h.WarnState(h.supersede(j, "a rollback"))
	h.reloadSecrets(ctx, j, secrets)
	e := h.baseEngine()
	e.Journal = j
	e.Secrets = secrets
	result := e.Rollback(ctx)
	if len(result.Actions) > 0 {
		h.Log.Info("Rollback:\n" + strings.Join(result.Actions, "\n"))
	}
	return result
}

// Undo rolls back the host's newest change, if a run with --rollback made it, whether that finished or was killed.
func Undo(ctx context.Context, s *session.Session, dryRun bool) (undo.Result, error) {
	h, err := openHost(s)
	if err != nil {
		return undo.Result{}, err
	}
	defer h.state.Close()
	// After a wait, the newest change would not be the one that the person means.
	if err := h.takeTurn(ctx, true, func() error { return errUnderWay }); err != nil {
		return undo.Result{}, err
	}
	defer h.turn.Close()
	j, err := h.lastUndoable()
	if err != nil {
		return undo.Result{}, err
	}
	if dryRun {
		defer j.Close()
		e := h.baseEngine()
		e.Journal = j
		e.DryRun = true
		return e.Rollback(ctx), nil
	}
	// If this is cut short in its turn, the next run must finish it, and no boot may resume the run.
	h.rejectRevision(j)
	h.WarnState(j.Reopen())
	h.WarnState(j.Append(journal.Record{Failure: "it was rolled back by hand"}))
	result := h.undo(ctx, j, h.secretsOf(j))
	h.WarnState(j.End())
	h.checkHealth(ctx, j, &result)
	h.Log.Info("By hand: " + strings.Join(result.Lines(), "\n"))
	h.failLeftSignals(ctx, j, "it was rolled back by hand")
	h.release(j, &result.Rollback)
	h.noteRollback(result.Rollback)
	return result, nil
}

// rejectRevision keeps cfn-hup from deploying again what a person is rolling back.
func (h *host) rejectRevision(j *journal.Journal) {
	before := j.Revision()
	if before == nil {
		return
	}
	now, err := h.state.Revision(before.Key, before.StackID)
	h.WarnState(errors.Join(err, h.state.RevisionFile(before.Key).Save(now.Undo(*before))))
}

// noteRollback puts a rollback by hand on the last run's record, which would otherwise describe another host.
func (h *host) noteRollback(rollback report.Rollback) {
	record, err := h.state.LastRun()
	if err != nil {
		h.WarnState(err)
		return
	}
	if record.Suspended {
		record.Suspended = false
		record.Fail(errors.New("rolled back by hand while it waited for a reboot"))
	}
	if record.Status != report.Running {
		record.Rollback = &rollback
		h.WarnState(h.state.SaveRun(record))
	}
}
