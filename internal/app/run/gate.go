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

// findGate reads the Metadata for a run that failed before reading it, so that the gate can still be sent FAILURE.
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

// answerGate implements --gate: it signals the run's result to the wait condition that the Metadata names. cause is the
// run's error. It returns an error if the signal could not be sent.
func (r *run) answerGate(ctx context.Context, record *report.Run, cause error) error {
	t := r.target.Load()
	switch {
	case !r.Gate || t == nil:
		return nil
	case t.gate.Digest == "":
		r.Log.Warn("--gate has nothing to signal, as the Metadata has no cfn-bootstrap.gate")
		return nil
	case isHold(cause) && !isLastingHold(cause):
		return nil
	case (isHold(cause) || isRejection(cause)) && !r.standing.NeedsGateAnswer(t.gate.Digest): // already answered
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
		r.standing.GateWatched = r.standing.GateWatched || r.Watch.Interval != 0 || r.startedToReport
	}
	return nil
}

// otherGatedRun looks for other configSets of the same resource whose hook has not passed the gate yet, and returns
// their key. A gate counts hosts, so a host sends SUCCESS only from the last of its runs.
func (r *run) otherGatedRun(gate metadata.Gate) (revision.Key, bool) {
	if r.standing == nil {
		return revision.Key{}, false
	}
	own := r.standing
	all, _ := r.state.Standings() // a bad standing is reported by the run that uses it
	for _, other := range all {
		isSibling := other.Instance == own.Instance && own.IsSibling(other.Key)
		if isSibling && other.GateWatched && (other.NeedsGateAnswer(gate.Digest) || other.GateFailed) {
			return other.Key, true
		}
	}
	return revision.Key{}, false
}

// isLastingHold reports whether a hold lasts until a person intervenes, so that the stack would wait for this host in
// vain. After any other hold the host tries again, and a brief problem on one host must not roll the stack back.
func isLastingHold(cause error) bool { return haltIn(cause) != nil || fleet.IsLasting(cause) }

// reasonFor returns the reason to signal for a hold or a rejection. For any other error it returns "", and the signal
// names the step that failed. Holds and rejections are safe to send, as they quote neither the Metadata nor a command.
func reasonFor(cause error) string {
	if isHold(cause) || isRejection(cause) {
		return "Not updated: " + cause.Error() + "."
	}
	return ""
}
