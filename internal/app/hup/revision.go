package hup

import (
	"errors"
	"fmt"
	"time"

	"example.com/cfn-bootstrap/initconfig/document"
	"example.com/cfn-bootstrap/internal/app/metadata"
	"example.com/cfn-bootstrap/internal/aws/cfn"
	"example.com/cfn-bootstrap/internal/format/hupconf"
	"example.com/cfn-bootstrap/internal/state"
	"example.com/cfn-bootstrap/internal/state/revision"
	"example.com/cfn-bootstrap/internal/state/stored"
	"example.com/cfn-bootstrap/internal/text/awsname"
)

// defaultBackoff is the longest pause after a failure of a --watch hook, unless its interval is longer.
const defaultBackoff = time.Hour

// SpareRejectedVariable tells the cfn-init of a --watch hook to fail rather than deploy a rejected revision.
// A revision may be rejected while that run waits for its turn, or the run may be there only to finish a rollback.
const SpareRejectedVariable = "CFN_HOOK_SPARE_REJECTED"

var errUnrecorded = errors.New("the action succeeded, but cfn-init has not recorded the host's revision")

// revisions is what a --watch hook compares: the stack's revision, and the host's record.
type revisions struct {
	wanted string
	update revision.Update
	record revision.Record
	// underWay tells that a run of the same configSets is at work, whose result is still to come.
	underWay bool
	// awaitsUndo tells that a rollback was cut short. The action finishes that, even if its revision is rejected.
	awaitsUndo bool

	// gate is the digest of the stack's gate. owes tells that the host has yet to answer that, or to tell its fleet.
	gate           string
	standing       revision.Standing
	owes, owesGate bool
}

func (p *Poller) compareRevisions(hook hupconf.Hook, r cfn.Resource) (*revisions, error) {
	stack := awsname.StackName(p.config.API.Stack)
	key := revision.Key{Stack: stack, Resource: hook.Resource, ConfigSets: hook.ConfigSets}
	revs := &revisions{
		wanted: metadata.RevisionOf(r.Metadata, hook.ConfigSets).ID, update: metadata.UpdateOf(r),
		record: revision.Record{Key: key, StackID: r.StackID},
	}
	gate, _ := metadata.GateOf(r.Metadata) // the action says what is wrong with it
	revs.gate = gate.Digest
	return revs, p.readRecord(revs, hook)
}

// readRecord brings the host's side up to date. A damaged record counts as none, so that a run replaces it.
func (p *Poller) readRecord(revs *revisions, hook hupconf.Hook) (err error) {
	dir := state.OpenReadOnly(p.vars)
	revs.record, err = dir.Revision(revs.record.Key, revs.record.StackID)
	revs.underWay = dir.IsUnderWay(revs.record)
	revs.awaitsUndo = dir.Journals().AwaitsUndo()
	if errors.Is(err, stored.ErrDamaged) {
		p.log.Warnf("the host's revision is not known: %v", err)
		err = nil
	}
	return errors.Join(err, revs.readStanding(dir, hook))
}

// checkRecorded fails if a successful action has left the record as it was. It would otherwise run at every poll.
func (p *Poller) checkRecorded(revs *revisions, hook hupconf.Hook) error {
	before := revs.record
	if err := p.readRecord(revs, hook); err != nil {
		return err
	}
	now := revs.record
	switch {
	case now.Attempted != "" && state.OpenReadOnly(p.vars).Journals().AwaitsResume(): // it ends after the reboot
		return nil
	case revs.owesGate:
		return errors.New("the action succeeded, but has not answered the gate; does it have --gate?")
	case revs.owes:
		return errors.New("the action succeeded, but its --fleet has not written the host's record; see cfn-init.log")
	case before.IsAt(revs.wanted): // it had only to tell them
		return nil
	case now.State() == before.State() && now.Update.Time.Equal(before.Update.Time):
		return errUnrecorded
	}
	return nil
}

// target is the value that the action is run for. A new stack update makes it a new one, as a new revision does.
func (revs *revisions) target() *document.Node {
	return text(revs.wanted + " of " + revs.update.Time.UTC().Format(time.RFC3339Nano))
}

// failures returns cfn-init's count of the failed runs of the stack's revision, whoever started them.
func (revs *revisions) failures() streak {
	if !revs.record.HasTried(revs.wanted, revs.update) {
		return streak{}
	}
	return streak{Failures: revs.record.Failures, Last: revs.record.FailedAt}
}

// rejection returns why the stack's revision is not to be deployed again, or nil.
func (revs *revisions) rejection() error {
	if revs == nil || revs.underWay {
		return nil
	}
	if err := revs.record.Rejection(revs.wanted, revs.update); err != nil {
		return fmt.Errorf("%w; it is tried again after a new stack update or SIGHUP", err)
	}
	return nil
}
