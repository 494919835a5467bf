package run

import (
	"context"
	"strings"

	"example.com/cfn-bootstrap/internal/app/fleet"
	"example.com/cfn-bootstrap/internal/app/metadata"
	"example.com/cfn-bootstrap/internal/app/signaling"
	"example.com/cfn-bootstrap/internal/state/report"
	"example.com/cfn-bootstrap/internal/state/revision"
)

// findGate reads the Metadata for a run that has failed before it came to that, so that the stack still hears.
func (r *run) findGate(ctx context.Context) {
	if !r.Gate || r.target.Load() != nil {
		return
	}
	m, err := metadata.Load(ctx, r.Session, r.Source)
	if err == nil {
		err = r.noteTarget(m)
	}
	if err != nil {
		r.Log.Warnf("no FAILURE can be sent to the gate: %v", err)
	}
}

// answerGate is --gate. It takes the run's error as cause, and returns that of the signal.
func (r *run) answerGate(ctx context.Context, record *report.Run, cause error) error {
	t := r.target.Load()
	switch {
	case !r.Gate || t == nil:
		return nil
	case t.gate.Digest == "":
		r.Log.Warn("--gate has nobody to tell, as the Metadata has no cfn-bootstrap.gate")
		return nil
	case isHold(cause) && !holdsForGood(cause):
		return nil
	case (isHold(cause) || isRejection(cause)) && !r.standing.OwesGate(t.gate.Digest): // there is no news
		return nil
	}
	failed := record.Status != report.Succeeded
	if other, awaited := r.otherGatedRun(t.gate); awaited && !failed {
		r.Log.Infof("The gate's answer is left to the run of configSets %s", strings.Join(other.ConfigSets, ","))
	} else {
		to := signaling.Target{Handle: t.gate.Handle, Resource: t.gate.Resource}
		if err := signaling.AnswerGate(ctx, r.Session, to, reasonFor(cause), record); err != nil {
			return err
		}
	}
	if r.standing != nil {
		r.standing.Gate, r.standing.GateFailed = t.gate.Digest, failed
		r.standing.GateWatched = r.standing.GateWatched || r.Watch.Interval != 0 || r.calledToTell
	}
	return nil
}

// otherGatedRun returns other configSets of the resource whose hook has yet to pass the gate, if there are any.
// A gate counts hosts, so a host sends SUCCESS only with the last of its runs.
func (r *run) otherGatedRun(gate metadata.Gate) (revision.Key, bool) {
	if r.standing == nil {
		return revision.Key{}, false
	}
	own := r.standing
	all, _ := r.state.Standings() // the run that needs one says what is wrong with it
	for _, other := range all {
		isSibling := other.Instance == own.Instance && own.IsSibling(other.Key)
		if isSibling && other.GateWatched && (other.OwesGate(gate.Digest) || other.GateFailed) {
			return other.Key, true
		}
	}
	return revision.Key{}, false
}

// holdsForGood reports whether a hold lasts until a person acts. The stack would then wait for this host in vain.
// After any other hold the host tries again, and one host's bad minute must not roll the stack back.
func holdsForGood(cause error) bool { return haltIn(cause) != nil || fleet.IsLasting(cause) }

// reasonFor returns what the stack is told, where that is not the step that failed.
// These errors quote neither the Metadata nor a command.
func reasonFor(cause error) string {
	if isHold(cause) || isRejection(cause) {
		return "Not updated: " + cause.Error() + "."
	}
	return ""
}
