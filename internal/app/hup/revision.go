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

// SpareRejectedVariable is the environment variable that makes a --watch hook's cfn-init fail rather than apply a
// rejected revision. cfn-init has to check for itself, because the revision may be rejected while the run waits for its
// turn, or the run may have been started only to finish a rollback.
const SpareRejectedVariable = "CFN_HOOK_SPARE_REJECTED"

var errUnrecorded = errors.New("the action succeeded, but cfn-init has not recorded the host's revision")

// revisions is what a --watch hook compares: the stack's revision, and the host's record.
type revisions struct {
	wanted string
	update revision.Update
	record revision.Record
	// underWay is true if a run of the same configSets is in progress, so that its result is not known yet.
	underWay bool
	// awaitsUndo is true if a rollback is unfinished. The action runs to finish it, even if the revision is rejected.
	awaitsUndo bool

	// gate is the digest of the stack's gate.
	gate string
	// standing is what the host has reported to its gate and its fleet so far.
	standing revision.Standing
	// mustAnswerGate is true if the host has yet to answer the gate. mustReport is true then too, or if the fleet's
	// record of the host is out of date.
	mustReport, mustAnswerGate bool
}

func (p *Poller) compareRevisions(hook hupconf.Hook, r cfn.Resource) (*revisions, error) {
	stack := awsname.StackName(p.config.API.Stack)
	key := revision.Key{Stack: stack, Resource: hook.Resource, ConfigSets: hook.ConfigSets}
	revs := &revisions{
		wanted: metadata.RevisionOf(r.Metadata, hook.ConfigSets).ID, update: metadata.UpdateOf(r),
		record: revision.Record{Key: key, StackID: r.StackID},
	}
	gate, _ := metadata.GateOf(r.Metadata) // the action's cfn-init reports a malformed gate
	revs.gate = gate.Digest
	return revs, p.readRecord(revs, hook)
}

// readRecord rereads the host's revision record and standing into revs. A damaged record counts as missing, so that a
// run replaces it.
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

// checkRecorded returns an error if a successful action did not record its revision, answer the gate or report to the
// fleet. The action would otherwise run again at every poll.
func (p *Poller) checkRecorded(revs *revisions, hook hupconf.Hook) error {
	before := revs.record
	if err := p.readRecord(revs, hook); err != nil {
		return err
	}
	now := revs.record
	switch {
	case now.Attempted != "" && state.OpenReadOnly(p.vars).Journals().AwaitsResume(): // it ends after the reboot
		return nil
	case revs.mustAnswerGate:
		return errors.New("the action succeeded, but has not answered the gate; does it have --gate?")
	case revs.mustReport:
		return errors.New("the action succeeded, but its --fleet has not written the host's record; see cfn-init.log")
	case before.IsAt(revs.wanted): // the run only had to report to the gate or the fleet
		return nil
	case now.State() == before.State() && now.Update.Time.Equal(before.Update.Time):
		return errUnrecorded
	}
	return nil
}

// target returns the value that identifies the change. It differs for each revision, and for each stack update.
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

// rejection returns an error if the stack's revision is rejected. It returns nil for a nil revs, and during a run.
func (revs *revisions) rejection() error {
	if revs == nil || revs.underWay {
		return nil
	}
	if err := revs.record.Rejection(revs.wanted, revs.update); err != nil {
		return fmt.Errorf("%w; it is tried again after a new stack update or SIGHUP", err)
	}
	return nil
}
