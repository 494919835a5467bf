package signaling

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"time"

	"example.com/cfn-bootstrap/internal/app/health"
	"example.com/cfn-bootstrap/internal/app/session"
	"example.com/cfn-bootstrap/internal/state"
	"example.com/cfn-bootstrap/internal/state/report"
	"example.com/cfn-bootstrap/internal/text/awsname"
)

// callerStep is the step that is recorded as failed when cfn-signal's caller asks for FAILURE.
const callerStep = "the script that called cfn-signal"

// Request is one call of cfn-signal.
type Request struct {
	Recipients
	Health health.Checks
	// Failed is true if the caller reports a failure. The health checks are then skipped.
	Failed bool
}

// Signal implements cfn-signal. It waits for the health checks, sends the result, and updates the last run's record to
// match. If a run is waiting for a reboot, it may instead store the request for that run to send.
//
// It returns an error, which it has already logged, if a check failed or the signal was not delivered.
func Signal(ctx context.Context, s *session.Session, r Request) (Delivery, error) {
	s.RecallSecrets()
	if left, err := leaveWithRun(ctx, s, r); left {
		s.LogError(err)
		return Delivery{}, err
	}
	began := time.Now()
	var healthErr error
	if !r.Failed {
		healthErr = r.waitForHealth(ctx, s)
		s.LogError(healthErr)
	}
	run := thisBootsRun(s)
	switch {
	case healthErr != nil:
		r.Reason = report.ReasonAt(report.StepID{Name: health.Step})
		recordFailure(s, run, health.Step, began, healthErr)
	case r.Failed:
		r.Reason = cmp.Or(r.Reason, initReason(run))
		recordFailure(s, run, callerStep, began, errors.New("cfn-signal was told to send FAILURE"))
	default:
		reconcileSuccess(s, run, r.Health)
		if run.Status != report.Succeeded { // send a fresh record, so that the run's failure isn't marked as recovered
			run = report.Start()
			run.Status = report.Succeeded
		}
	}
	run.Stack = cmp.Or(awsname.StackName(s.AWS.Stack), run.Stack)
	run.Resource = cmp.Or(run.Resource, r.Target.Resource)
	delivery, err := Notify(ctx, s, r.Recipients, run)
	s.LogError(err)
	return delivery, errors.Join(healthErr, err)
}

func (r Request) waitForHealth(ctx context.Context, s *session.Session) error {
	if len(r.Health.List) == 0 {
		return nil
	}
	stopHeartbeats := r.Group.SendHeartbeats(ctx, s)
	defer stopHeartbeats()
	return r.Health.Wait(ctx, s)
}

// thisBootsRun returns cfn-init's last record if it is from this boot, and otherwise a blank, successful record. An
// older record, such as one that came with the image, is irrelevant.
func thisBootsRun(s *session.Session) *report.Run {
	run, err := state.OpenReadOnly(s.Paths).LastRun()
	if err == nil && run.InThisBoot() {
		return run
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrPermission) {
		s.Log.Warnf("cannot tell how cfn-init's last run went: %v", err)
	}
	run = report.Start()
	run.Status = report.Succeeded
	run.Stack = awsname.StackName(s.AWS.Stack)
	return run
}

// initReason names the step at which cfn-init stopped, if it did.
func initReason(run *report.Run) string {
	if run.FailedInSignal {
		return report.DefaultReason
	}
	return run.Reason()
}

// recordFailure marks run as failed at step, to match the FAILURE being sent. It keeps a failure of cfn-init itself.
func recordFailure(s *session.Session, run *report.Run, step string, began time.Time, err error) {
	if run.Status == report.Failed && (!run.FailedInSignal || step == callerStep) {
		return
	}
	running := run.Status == report.Running
	run.ClearSignalFailure()
	run.FailAt(step, began, err)
	run.FailedInSignal = true
	if !running { // a cfn-init that is still running owns the record
		saveRun(s, run)
	}
}

// reconcileSuccess clears a failure that an earlier cfn-signal recorded, before SUCCESS is sent. It only warns if the
// failure is cfn-init's own, or is that of a health check and this call has run no checks.
func reconcileSuccess(s *session.Session, run *report.Run, passed health.Checks) {
	if run.Status != report.Failed {
		return
	}
	step, _ := run.StoppedAt()
	switch {
	case !run.FailedInSignal:
		s.Log.Warnf("sending SUCCESS although the last cfn-init of this boot failed; "+
			"pass its exit status with -e, or see cfn-bootstrap status. %s", run.Reason())
	case step.Name == health.Step && len(passed.List) == 0:
		s.Log.Warn("sending SUCCESS although the last health check of this boot failed; see cfn-bootstrap status")
	default:
		run.ClearSignalFailure()
		saveRun(s, run)
	}
}

func saveRun(s *session.Session, run *report.Run) {
	dir, _ := state.Open(s.Paths) // the write returns the same error
	defer dir.Close()
	s.WarnState(dir.SaveRun(run))
}
