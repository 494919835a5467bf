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

// rollBack undoes the run after a failure. It returns nil if the run had changed nothing.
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

// undo reverts the changes in a journal. It ignores cancellation, because half a rollback is the worst outcome.
func (h *host) undo(ctx context.Context, j *journal.Journal, secrets *secret.Resolver) undo.Result {
	ctx = context.WithoutCancel(ctx)
	_ = h.turn.Reclaim(ctx) // wait for runs that went ahead; this can't fail, as ctx never ends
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

// Undo implements cfn-bootstrap rollback. It undoes the host's newest change, provided that a run with --rollback made
// it. That run may have finished or been killed. With dryRun, Undo only lists what it would do.
//
// It returns an error that wraps [ErrNothingToUndo] if there is no such change, and fails without waiting if a run is
// under way. An incomplete rollback is not an error, and is described in the result.
func Undo(ctx context.Context, s *session.Session, dryRun bool) (undo.Result, error) {
	h, err := openHost(s)
	if err != nil {
		return undo.Result{}, err
	}
	defer h.state.Close()
	// Don't wait for another run: afterwards, the newest change would not be the one that the user meant.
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
	// Record the rollback before it starts. If it is interrupted, the next run must finish it, and no boot may resume
	// the run that is being undone.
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

// rejectRevision marks the revision that is being rolled back by hand as rejected, so that cfn-hup doesn't reapply it.
func (h *host) rejectRevision(j *journal.Journal) {
	before := j.Revision()
	if before == nil {
		return
	}
	now, err := h.state.Revision(before.Key, before.StackID)
	h.WarnState(errors.Join(err, h.state.RevisionFile(before.Key).Save(now.Undo(*before))))
}

// noteRollback adds a manual rollback to the last run's report, which would otherwise describe changes that are gone.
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
