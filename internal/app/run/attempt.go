package run

import (
	"errors"
	"sync"

	"example.com/cfn-bootstrap/internal/app/metadata"
	"example.com/cfn-bootstrap/internal/state"
	"example.com/cfn-bootstrap/internal/state/revision"
	"example.com/cfn-bootstrap/internal/sys/proc"
)

// attempt records, for cfn-hup, what a run does with a resource's Metadata. It writes the revision record, which a
// --watch hook compares with the stack, and the stored Metadata, which is a hand-written hook's first baseline.
//
// It records nothing before begin is called, or if the Metadata comes from a file. It is safe for concurrent use,
// because a stuck step may still be running when the run ends.
type attempt struct {
	*host
	mu sync.Mutex

	// origin is non-nil if this run has stored its Metadata as attempted.
	origin *state.Origin

	// hasRecord is true if this run writes the revision record. The fields below are valid only then.
	hasRecord bool
	revision  revision.Revision
	// before is the record as the run found it. begun is the record to store until the run first changes the host, and
	// changed is the record to store from then on.
	before, begun, changed revision.Record
	hasChanged             bool
}

// checkRejected returns an error if a revision has been rejected since the stack's last update.
func (h *host) checkRejected(o Options, m metadata.Metadata, id string) error {
	if m.Origin == nil {
		return nil
	}
	record, _ := h.state.Revision(h.key(o), m.Origin.StackID) // attempt.begin reports a record that can't be read
	return record.Rejection(id, m.Text.Update)
}

func isRejection(err error) bool {
	_, rejected := errors.AsType[revision.RejectedError](err)
	return rejected
}

// begin records the Metadata that the run is about to apply, and returns the previous revision record. It returns nil
// if this run writes no record. The Metadata itself is stored only if valid is true.
func (a *attempt) begin(o Options, m metadata.Metadata, rev revision.Revision, valid bool) *revision.Record {
	a.mu.Lock()
	defer a.mu.Unlock()
	if m.Origin == nil {
		return nil
	}
	if valid {
		a.storeMetadata(*m.Origin, m.Text.Data)
	}
	key := a.key(o)
	before, err := a.state.Revision(key, m.Origin.StackID)
	a.WarnState(err)
	if a.turn.IsGuest() && before.Process.Alive() { // the run that started this one owns the record
		return nil
	}
	a.hasRecord = true
	a.revision = rev
	a.before = before
	a.begun = before.Begin(rev.ID, m.Text.Update)
	a.changed = a.begun
	if o.Resume == nil { // a resumed run counted its try before the reboot
		a.changed = a.begun.CountTry()
	}
	a.WarnState(a.state.RevisionFile(key).SaveUnsynced(a.begun))
	return &before
}

func (a *attempt) storeMetadata(origin state.Origin, metadataJSON []byte) {
	if a.hasOtherRun() {
		if history, _ := a.state.History(origin); history.Running {
			return // the other run will record its own result
		}
	}
	err := a.state.BeginAttempt(origin, metadataJSON)
	a.WarnState(err)
	if err == nil {
		a.origin = &origin
	}
}

// beforeChange records durably that the host is leaving the applied revision. It writes the record on the first call,
// and again if another run has overwritten the record since. It also marks as overtaken the records of the resource's
// other configSets that have another version of one of this run's configs.
func (a *attempt) beforeChange() {
	a.mu.Lock()
	defer a.mu.Unlock()
	if !a.hasRecord || a.hasChanged && a.ownsRecord() {
		return
	}
	a.hasChanged = true
	a.WarnState(a.state.RevisionFile(a.changed.Key).Save(a.changed))
	others, _ := a.state.Revisions() // a bad record is reported by the run that uses it
	for _, other := range others {
		if !a.changed.IsSibling(other.Key) {
			continue
		}
		if overtaken, differs := other.Overtake(a.revision); differs {
			a.WarnState(a.state.RevisionFile(other.Key).Save(overtaken))
		}
	}
}

// ownsRecord reports whether the stored revision record is still the one that this process wrote.
func (a *attempt) ownsRecord() bool {
	now, _ := a.state.Revision(a.begun.Key, a.begun.StackID) // an unreadable record has no owner
	return now.Process == proc.Self()
}

// reject records that the revision failed its health checks. Call it before the rollback, which may be interrupted.
func (a *attempt) reject() {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.hasRecord && a.ownsRecord() {
		a.WarnState(a.state.RevisionFile(a.changed.Key).Save(a.changed.Reject(revision.Unhealthy)))
	}
}

// end records how the run ended. changedHost is true if the run changed the host, even if that was rolled back.
func (a *attempt) end(kind ending, changedHost, rolledBack bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	switch {
	case a.origin == nil:
	case kind == succeeded:
		a.WarnState(a.state.CompleteAttempt(*a.origin))
	case kind != stopped && kind != stuck && !rolledBack:
		// Stopped, stuck and rolled-back runs stay unfinished in the history, as a killed run does.
		a.WarnState(a.state.FailAttempt(*a.origin))
	}
	if !a.hasRecord || !a.ownsRecord() {
		return
	}
	file := a.state.RevisionFile(a.begun.Key)
	if kind == succeeded { // losing this to a power cut costs only one more run
		a.WarnState(file.SaveUnsynced(a.begun.Succeed(a.revision)))
		return
	}
	a.WarnState(file.Save(a.afterFailure(kind, changedHost)))
}

// afterFailure returns the revision record to store after a run that did not succeed.
func (a *attempt) afterFailure(kind ending, changedHost bool) revision.Record {
	record := a.begun
	switch {
	case changedHost:
		record = a.changed
	case a.before.IsAt(a.revision.ID): // the host is still at this revision, so cfn-hup need not retry
		return a.before
	}
	if kind == unhealthy {
		record = record.Reject(revision.Unhealthy)
	}
	return record.Fail()
}
