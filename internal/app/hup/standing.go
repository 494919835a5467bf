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

// This file has a --watch hook's support for --gate and --fleet.

// TellVariable is the environment variable that tells a --watch hook's cfn-init that a report to the gate or the fleet
// is outstanding. If the host is already at the stack's revision, the run only sends that report.
const TellVariable = "CFN_HOOK_TELL"

// readStanding rereads what the host has reported to its gate and its fleet, and works out which reports are
// outstanding. A damaged record counts as missing, so that a run replaces it.
func (revs *revisions) readStanding(dir *state.Dir, hook hupconf.Hook) (err error) {
	if !hook.Gate && hook.Fleet == "" {
		return nil
	}
	revs.standing, err = dir.Standing(revs.record.Key).LoadOrZero()
	if hook.Fleet == "" { // this hook joins no rollout, so any hold is from a manual run
		revs.standing.Hold = ""
	}
	revs.mustAnswerGate = hook.Gate && revs.standing.NeedsGateAnswer(revs.gate)
	revs.mustReport = revs.mustAnswerGate || hook.Fleet != "" && revs.standing.NeedsReport(revs.record, revs.wanted)
	// A run records its revision before it reports, so a run that is still ending may yet send the report.
	revs.underWay = revs.underWay || revs.mustReport && len(dir.Queue().Runs()) > 0
	if errors.Is(err, stored.ErrDamaged) {
		return nil
	}
	return err
}

// isHeld reports whether the last run got no turn in its rollout, which is not the host's failure. revs may be nil.
func (revs *revisions) isHeld() bool { return revs != nil && revs.standing.Hold != "" }

// checkHalt asks S3 about a rollout that the host last saw halted. It returns an error if the rollout is still halted
// or can't be read, and reopened if the halt is gone. Asking here avoids starting cfn-init at every poll, which would
// overwrite the report of the run that failed.
func (p *Poller) checkHalt(ctx context.Context, c comparison) (reopened bool, _ error) {
	revs := c.revisions
	if revs == nil || c.hook.Fleet == "" || revs.mustReport || revs.awaitsUndo ||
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
