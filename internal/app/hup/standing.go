package hup

import (
	"context"
	"errors"
	"time"

	"example.com/cfn-bootstrap/internal/app/fleet"
	"example.com/cfn-bootstrap/internal/app/session"
	"example.com/cfn-bootstrap/internal/format/hupconf"
	"example.com/cfn-bootstrap/internal/state"
	"example.com/cfn-bootstrap/internal/state/stored"
)

// This file is what a hook of --watch does for --gate and --fleet.

// TellVariable tells the cfn-init of a --watch hook that the host owes its gate or its fleet an answer.
// If the host is at the stack's revision, that is all that the run has to do.
const TellVariable = "CFN_HOOK_TELL"

// readStanding brings what the host has told up to date. A damaged record counts as none, so that a run replaces it.
func (revs *revisions) readStanding(dir *state.Dir, hook hupconf.Hook) (err error) {
	if !hook.Gate && hook.Fleet == "" {
		return nil
	}
	revs.standing, err = dir.Standing(revs.record.Key).LoadOrZero()
	if hook.Fleet == "" { // only a run by hand can have been held
		revs.standing.Hold = ""
	}
	revs.owesGate = hook.Gate && revs.standing.OwesGate(revs.gate)
	revs.owes = revs.owesGate || hook.Fleet != "" && revs.standing.OwesReport(revs.record, revs.wanted)
	// A run records its revision before it tells anyone, so one that is ending may still do that.
	revs.underWay = revs.underWay || revs.owes && len(dir.Queue().Runs()) > 0
	if errors.Is(err, stored.ErrDamaged) {
		return nil
	}
	return err
}

// isHeld reports whether the last run got no turn in its rollout. That is no failure of the host's.
func (revs *revisions) isHeld() bool { return revs != nil && revs.standing.Hold != "" }

// checkHalt returns an error while the rollout that the host knew to be halted still is, or may be.
// Asking here spares a run at every poll, which would replace the record of the run that failed.
func (p *Poller) checkHalt(ctx context.Context, c comparison) (reopened bool, _ error) {
	revs := c.revisions
	if revs == nil || c.hook.Fleet == "" || revs.owes || revs.awaitsUndo ||
		revs.standing.Halted != fleet.RolloutName(revs.update, revs.wanted) {
		return false, nil
	}
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	access := &session.Session{AWS: awsOf(p.config), HTTP: p.transport, IMDS: p.imds}
	folder, err := fleet.Open(ctx, access, c.hook.Fleet, revs.record.Key)
	if err != nil {
		return false, err
	}
	halt, err := folder.HaltOf(ctx, revs.standing.Halted)
	if halt != nil {
		return false, fleet.HaltedError{Halt: halt}
	}
	return err == nil, err
}
