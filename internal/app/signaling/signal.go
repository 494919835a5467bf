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

// callerStep names, in a run's record, a failure that cfn-signal was only told about.
const callerStep = "the script that called cfn-signal"

// Request is one call of cfn-signal.
type Request struct {
	Recipients
	Health health.Checks
	// Failed tells that the caller reports a failure, which doesn't wait for the checks.
	Failed bool
}

// Signal is cfn-signal. It logs its errors, and also returns them: a failed check's, or an undelivered signal's.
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
		if run.Status != report.Succeeded { // the signal says nothing about that run, and mends no failure of it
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

// thisBootsRun returns cfn-init's last record. One from before the boot, as an image may have, says nothing now.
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

// recordFailure makes the record agree with a FAILURE. If cfn-init failed, it does already.
func recordFailure(s *session.Session, run *report.Run, step string, began time.Time, err error) {
	if run.Status == report.Failed && (!run.FailedInSignal || step == callerStep) {
		return
	}
	running := run.Status == report.Running
	run.ClearSignalFailure()
	run.FailAt(step, began, err)
	run.FailedInSignal = true
	if !running { // or it is that run's to write
		saveRun(s, run)
	}
}

// reconcileSuccess takes an earlier cfn-signal's failure off the record, and warns of one that still stands.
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
