package run

import (
	"context"
	"errors"
	"strings"
	"time"

	"example.com/cfn-bootstrap/internal/app/signaling"
	"example.com/cfn-bootstrap/internal/engine/undo"
	"example.com/cfn-bootstrap/internal/state/journal"
	"example.com/cfn-bootstrap/internal/state/report"
	"example.com/cfn-bootstrap/internal/sys/platform"
)

// commit makes a successful run's changes final.
func (r *run) commit(ctx context.Context) {
	if r.Refresh {
		r.WarnState(r.forgetOldSecrets(ctx))
		if r.keepsJournal() { // undoing a refresh would restore the old secret
			r.WarnState(r.journal.Remove())
			r.journal = nil
		}
		return
	}
	if r.attempt.hasRecord && r.work.source != nil {
		r.keepSource()
		r.forgetRefresh()
	}
	r.attempt.end(succeeded, r.changedHost(), false)
	if r.Rollback && undo.HasWork(r.journal) { // a manual rollback must undo this run, not a nested run that it started
		r.WarnState(r.supersede(r.journal, r.name()))
	}
	r.WarnState(r.supersedeReliedOn(r.work.configs))
	if r.keepsJournal() {
		r.WarnState(r.journal.End())
	}
}

// fail records that the run failed, and with --rollback undoes its changes. It returns nil if there was no rollback.
func (r *run) fail(ctx context.Context, kind ending, cause error) (rollback *report.Rollback) {
	if kind == unhealthy && r.changedHost() {
		r.attempt.reject()
	}
	if r.keepsJournal() {
		r.WarnState(r.journal.Append(journal.Record{Failure: cause.Error()}))
	}
	if r.Rollback {
		rollback = r.rollBack(ctx)
		r.reportRollback(rollback)
	}
	if r.keepsJournal() {
		r.WarnState(r.journal.End())
	}
	r.keepWatching(ctx, kind)
	r.attempt.end(kind, r.changedHost(), rollback != nil)
	return rollback
}

// abandon gives up on a run whose step is stuck. The journal stays unfinished, for the next run to undo.
func (r *run) abandon() {
	r.halted.Store(true)
	if r.Resumable {
		r.WarnState(r.journal.EndResuming())
	}
	if r.Rollback {
		left := "the whole run: a step is still running, so the next run will undo it"
		r.reportRollback(&report.Rollback{Outcome: report.Incomplete, NotRestored: []string{left}})
	}
	r.attempt.end(stuck, true, false)
}

// changedHost reports whether the run has changed anything, in this boot or an earlier one.
func (r *run) changedHost() bool { return r.work.Changed || r.Resume != nil }

func (r *run) reportRollback(rollback *report.Rollback) {
	if rollback != nil {
		r.Log.Warn(strings.Join(rollback.Lines(), "\n"))
		r.recorder.Update(func(record *report.Run) { record.Rollback = rollback })
	}
}

// finish completes the run's report, logs the result, and sends it to the recipients and the gate. delivered is false
// if any signal could not be sent.
func (r *run) finish(ctx context.Context, cause error) (record *report.Run, delivered bool) {
	record = r.recorder.Finish(cause)
	if cause != nil {
		r.Log.Info("-----------------------BUILD FAILED!------------------------")
	} else {
		r.Log.Info("-----------------------Build complete-----------------------")
	}
	began := time.Now()
	to := r.Notify
	if isHold(cause) { // a hold is not the host's fault, so skip its group and the failure report
		to = signaling.Recipients{Target: to.Target}
	}
	to.Reason = reasonFor(cause)
	_, err := signaling.Notify(ctx, r.Session, to, record)
	r.noteUndelivered(record, began, err)
	gateErr := r.answerGate(ctx, record, cause)
	r.noteUndelivered(record, began, gateErr)
	err = errors.Join(err, gateErr)
	if r.journal == nil || !r.Resumable {
		return record, err == nil
	}
	leftErr := signaling.SendLeft(ctx, r.Session, r.journal, record, r.Notify)
	r.noteUndelivered(record, began, leftErr)
	return record, err == nil && leftErr == nil
}

// noteUndelivered logs an error from sending a signal, and marks a successful run as failed. It ignores a nil err.
func (r *run) noteUndelivered(record *report.Run, began time.Time, err error) {
	r.LogError(err)
	if err != nil && record.Status == report.Succeeded {
		record.FailAt("sending the signal", began, err)
		r.WarnState(r.state.SaveRun(record))
	}
}

// failLeftSignals sends FAILURE for each cfn-signal call that was saved in the journal of a run that will never resume.
func (h *host) failLeftSignals(ctx context.Context, j *journal.Journal, cause string) {
	record := report.Start()
	record.Stack, record.Resource = j.Header.Source.Stack, j.Header.Source.Resource
	record.FailAt(rebootStep, record.Started, errors.New(cause))
	h.LogError(signaling.SendLeft(ctx, h.Session, j, record, signaling.Recipients{}))
}

// leave releases the run's journal. It keeps a resumable run's journal if a shutdown prevented the signal from being
// sent, so that the next boot sends it.
func (r *run) leave(ctx context.Context, rollback *report.Rollback, delivered bool) {
	if r.journal != nil && (delivered || !r.Resumable || !platform.ShuttingDown(ctx)) {
		r.release(r.journal, rollback)
	}
}
