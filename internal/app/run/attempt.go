package run

import (
	"errors"
	"sync"

	"example.com/cfn-bootstrap/internal/app/metadata"
	"example.com/cfn-bootstrap/internal/state"
	"example.com/cfn-bootstrap/internal/state/revision"
	"example.com/cfn-bootstrap/internal/sys/proc"
)

// attempt tells cfn-hup what a run does with a resource's Metadata: through the revision record, which --watch
// compares the stack with, and through the stored Metadata, from which a hand-written hook starts.
//
// Until begin, and for Metadata from a file, it records nothing. It is safe for concurrent use,
// since a step that has been given up may still be running when the run ends.
type attempt struct {
	*host
	mu sync.Mutex

	// origin is set if the Metadata is stored as attempted.
	origin *state.Origin

	// hasRecord tells that the fields below are set.
	hasRecord bool
	revision  revision.Revision
	// before is the record as the run found it, begun the record until its first change, and changed the one after.
	before, begun, changed revision.Record
	hasChanged             bool
}

// checkRejected returns an error if a revision has been rejected since the stack's last update.
func (h *host) checkRejected(o Options, m metadata.Metadata, id string) error {
	if m.Origin == nil {
		return nil
	}
	record, _ := h.state.Revision(h.key(o), m.Origin.StackID) // beginning the attempt reports an error
	return record.Rejection(id, m.Text.Update)
}

func isRejection(err error) bool {
	_, rejected := errors.AsType[revision.RejectedError](err)
	return rejected
}

// begin records the Metadata that the run is about to apply, and returns the record that it found.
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
	if a.turn.IsGuest() && before.Process.Alive() { // that run has started this one, and its end is what counts
		return nil
	}
	a.hasRecord = true
	a.revision = rev
	a.before = before
	a.begun = before.Begin(rev.ID, m.Text.Update)
	a.changed = a.begun
	if o.Resume == nil { // or its first boot has counted the try
		a.changed = a.begun.Change()
	}
	a.WarnState(a.state.RevisionFile(key).SaveUnsynced(a.begun))
	return &before
}

func (a *attempt) storeMetadata(origin state.Origin, metadataJSON []byte) {
	if a.hasCompany() {
		if history, _ := a.state.History(origin); history.Running {
			return // the end of that run is what counts
		}
	}
	err := a.state.BeginAttempt(origin, metadataJSON)
	a.WarnState(err)
	if err == nil {
		a.origin = &origin
	}
}

// beforeChange records durably that the host is no longer at the applied revision.
// It does so again if a run that went ahead in between has recorded its own result.
func (a *attempt) beforeChange() {
	a.mu.Lock()
	defer a.mu.Unlock()
	if !a.hasRecord || a.hasChanged && a.ownsRecord() {
		return
	}
	a.hasChanged = true
	a.WarnState(a.state.RevisionFile(a.changed.Key).Save(a.changed))
	others, _ := a.state.Revisions() // the run that needs a record will say what is wrong with it
	for _, other := range others {
		if !a.changed.IsSibling(other.Key) {
			continue
		}
		if overtaken, differs := other.Overtake(a.revision); differs {
			a.WarnState(a.state.RevisionFile(other.Key).Save(overtaken))
		}
	}
}

func (a *attempt) ownsRecord() bool {
	now, _ := a.state.Revision(a.begun.Key, a.begun.StackID) // an unreadable record is nobody's
	return now.Process == proc.Self()
}

// reject records that the checks have failed. It comes before the rollback, which may be cut short.
func (a *attempt) reject() {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.hasRecord && a.ownsRecord() {
		a.WarnState(a.state.RevisionFile(a.changed.Key).Save(a.changed.Reject(revision.Unhealthy)))
	}
}

// end records how the run ended, and whether it had changed the host, even if that has been undone.
func (a *attempt) end(kind ending, changedHost, rolledBack bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	switch {
	case a.origin == nil:
	case kind == succeeded:
		a.WarnState(a.state.CompleteAttempt(*a.origin))
	case kind != stopped && kind != stuck && !rolledBack: // those stay unfinished, as a killed run does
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

func (a *attempt) afterFailure(kind ending, changedHost bool) revision.Record {
	record := a.begun
	switch {
	case changedHost:
		record = a.changed
	case a.before.IsAt(a.revision.ID): // it still is, so cfn-hup has nothing to mend
		return a.before
	}
	if kind == unhealthy {
		record = record.Reject(revision.Unhealthy)
	}
	return record.Fail()
}
