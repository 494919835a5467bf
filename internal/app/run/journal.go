package run

import (
	"context"
	"errors"
	"slices"
	"strings"

	"example.com/cfn-bootstrap/internal/engine/undo"
	"example.com/cfn-bootstrap/internal/state/journal"
	"example.com/cfn-bootstrap/internal/state/report"
	"example.com/cfn-bootstrap/internal/sys/proc"
)

// recoveryStep is the name of the step that undoes an earlier, interrupted run.
const recoveryStep = "recovering from a run that was cut short"

// keepsJournal reports whether the run has a journal, once it has started.
func (o Options) keepsJournal() bool { return o.Rollback || o.Resumable }

// start waits for the run's turn on the host, and then resumes, undoes or closes the runs that were left unfinished.
// The turn is taken before the Metadata is read, so that a run never applies older Metadata than the previous run.
func (r *run) start(ctx context.Context) error {
	alone := r.Rollback || r.Prune
	if err := r.takeTurn(ctx, alone, nil); err != nil {
		return err
	}
	if !alone && !r.turn.IsGuest() && r.hasRunToUndo() { // a rollback must run alone
		r.turn.Close()
		if err := r.takeTurn(ctx, true, nil); err != nil {
			return err
		}
	}
	r.Log.Info(startBanner)
	if err := r.checkRefreshable(); err != nil {
		return err
	}
	for _, entry := range r.state.Journals().List() {
		if !entry.Ended || entry.Resumable {
			r.recoverFrom(ctx, entry)
		}
	}
	return nil
}

func (r *run) hasRunToUndo() bool {
	return slices.ContainsFunc(r.state.Journals().List(), func(entry journal.Entry) bool {
		return !entry.Ended && entry.Header().Rollback
	})
}

func (r *run) createJournal() (err error) {
	r.state.Journals().Sweep()
	r.journal, err = r.state.Journals().Create(journal.Header{
		Process: proc.Self(), Started: r.started, Source: r.sourceKey(r.Options),
		Rollback: r.Rollback, Prune: r.Prune, Resumable: r.Resumable,
		Checks: r.Health.List, CheckTimeout: r.Health.Timeout, CheckSettle: r.Health.Settle,
	})
	if err != nil || !r.Resumable {
		return err
	}
	if err = r.becomeResumable(); err != nil {
		r.release(r.journal, nil)
	}
	return err
}

// recoverFrom deals with an earlier run's unfinished journal. It resumes a resumable run from an earlier boot, and
// undoes any other run that had --rollback. Errors are only warnings, because the current run may be what fixes the
// host.
func (r *run) recoverFrom(ctx context.Context, entry journal.Entry) {
	j, err := entry.Open()
	switch {
	case errors.Is(err, journal.ErrInUse):
		return
	case err != nil:
		r.Log.Warnf("cannot recover from a run that was cut short: %v", err)
		return
	case undo.StartedThisProcess(j):
		j.Close()
		return
	case entry.Resumable && j.LastBoot() != proc.BootID():
		j.Close()
		r.resumeEarlierRun(ctx)
		return
	}
	var outcome *report.Rollback
	if !entry.Ended && j.Header.Rollback && j.Changed() {
		r.Log.Warn("an earlier run was cut short, and is undone first")
		_ = r.step(recoveryStep, func() error { // the outcome reports any failure
			outcome = new(r.undo(ctx, j, r.secretsOf(j)).Rollback)
			return nil
		})
		r.Log.Warn("the earlier run: " + strings.Join(outcome.Lines(), "\n"))
	}
	r.failLeftSignals(ctx, j, "a later run has taken its place")
	r.WarnState(j.End())
	r.release(j, outcome)
}

// release closes a journal, and deletes it unless a manual rollback would still have work to do.
func (h *host) release(j *journal.Journal, rollback *report.Rollback) {
	if j.Header.Resumable {
		h.WarnState(j.EndResuming())
		h.disableResume()
	}
	keep := undo.HasWork(j) && j.Ended() // the next run would undo an unended journal as if its run were killed
	if rollback != nil {
		keep = rollback.Outcome != report.RolledBack
	}
	if keep {
		j.Close()
		return
	}
	h.WarnState(j.Remove())
}
