package run

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"example.com/cfn-bootstrap/initconfig"
	"example.com/cfn-bootstrap/internal/engine/undo"
	"example.com/cfn-bootstrap/internal/state"
	"example.com/cfn-bootstrap/internal/state/journal"
	"example.com/cfn-bootstrap/internal/state/report"
	"example.com/cfn-bootstrap/internal/sys/atomicfile"
)

// This file enforces the rule that only the newest change can be undone. A journal is within reach of a manual rollback
// until a later run changes the host or relies on the journal's changes. The journal is then superseded, and deleted.

// ErrNothingToUndo means that no journal has changes to take back.
var ErrNothingToUndo = errors.New("there is nothing to undo")

// supersede removes the journals of all ended runs except own, because the host is about to change. changer describes
// the cause, for the message of a rollback that is refused later.
func (h *host) supersede(own *journal.Journal, changer string) error {
	always := func(*journal.Journal) bool { return true }
	for _, entry := range h.endedJournals(own) {
		if err := h.discardIf(entry, always, changer+" has changed the host since"); err != nil {
			return err
		}
	}
	return nil
}

// supersedeReliedOn removes the journals of other Metadata's runs whose changes these configs rely on. A successful run
// may have changed nothing only because such a run had done the work, and undoing that run would break this one.
func (r *run) supersedeReliedOn(configs []*initconfig.Config) error {
	affects := func(j *journal.Journal) bool { return undo.Affects(j, configs) }
	for _, entry := range r.endedJournals(r.journal) {
		if entry.Header().Source.Equal(r.sourceKey(r.Options)) {
			continue
		}
		if err := r.discardIf(entry, affects, r.name()+" relies on its changes"); err != nil {
			return err
		}
	}
	return nil
}

// name describes this run in the message that says why an earlier run can't be undone.
func (r *run) name() string {
	if r.Refresh {
		return fmt.Sprintf("a refresh of secrets (at %s)", r.started.Format(time.DateTime))
	}
	source := r.Source.Path()
	if source == "" {
		source = "resource " + r.Source.Resource
	}
	return fmt.Sprintf("a later run (%s, at %s)", source, r.started.Format(time.DateTime))
}

func (h *host) endedJournals(own *journal.Journal) []journal.Entry {
	return slices.DeleteFunc(h.state.Journals().List(), func(entry journal.Entry) bool {
		return !entry.Ended || entry.Resumable || own != nil && entry.Name() == own.Name()
	})
}

// discardIf deletes a journal if applies returns true for it, and records reason as why its run can't be undone.
func (h *host) discardIf(entry journal.Entry, applies func(*journal.Journal) bool, reason string) error {
	j, err := entry.Open()
	if err != nil {
		return nil //nolint:nilerr // no rollback can open it either
	}
	if !applies(j) {
		j.Close()
		return nil
	}
	if err := undo.KeepUnrestored(j, h.state.Kept()); err != nil {
		j.Close()
		return fmt.Errorf("cannot keep the old files of an incomplete rollback: %w", err)
	}
	if err := errors.Join(j.Remove(), atomicfile.SyncDir(h.state.Journals().Dir)); err != nil {
		return fmt.Errorf("cannot remove an earlier run's journal, which must not be undone after this run: %w", err)
	}
	h.WarnState(h.state.Superseded().SaveUnsynced(state.Superseded{Started: j.Header.Started, Reason: reason}))
	return nil
}

// lastUndoable opens the journal of the newest change. It returns an error if that change can't be undone.
func (h *host) lastUndoable() (*journal.Journal, error) {
	for _, entry := range h.state.Journals().List() {
		j, err := entry.Open()
		switch {
		case errors.Is(err, journal.ErrInUse):
			return nil, errUnderWay
		case err != nil:
			return nil, fmt.Errorf("cannot roll back: %w", err)
		case undo.StartedThisProcess(j):
			err = errUnderWay
		case h.changedSince(j):
			err = cannotUndo(j.Header.Started, "a later run has changed the host since")
		case j.Header.Rollback && (undo.HasWork(j) || !entry.Ended && j.Changed()):
			return j, nil
		}
		j.Close()
		if err != nil {
			return nil, err
		}
	}
	if last, err := h.state.Superseded().Load(); err == nil {
		return nil, cannotUndo(last.Started, last.Reason)
	}
	return nil, fmt.Errorf("%w: no run with --rollback has left a change", ErrNothingToUndo)
}

func cannotUndo(started time.Time, reason string) error {
	return fmt.Errorf("%w: the run with --rollback at %s can no longer be undone, as %s",
		ErrNothingToUndo, started.Local().Format(time.DateTime), reason)
}

// changedSince reports whether a later run has changed the host since a journal of format version 1 ended. In the
// release that wrote that format, runs without --rollback did not remove earlier journals.
func (h *host) changedSince(j *journal.Journal) bool {
	last, err := h.state.LastRun()
	if err != nil || j.Header.Version != 1 || !j.Ended() || !last.Started.After(j.Header.Started) {
		return false
	}
	return slices.ContainsFunc(last.Steps, func(s report.Step) bool {
		return s.Section != "" && s.Outcome != report.Unchanged && s.Outcome != report.Skipped
	})
}
