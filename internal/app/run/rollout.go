package run

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"example.com/cfn-bootstrap/internal/app/fleet"
	"example.com/cfn-bootstrap/internal/app/hup"
	"example.com/cfn-bootstrap/internal/app/metadata"
	"example.com/cfn-bootstrap/internal/retry"
	"example.com/cfn-bootstrap/internal/state"
	"example.com/cfn-bootstrap/internal/state/report"
	"example.com/cfn-bootstrap/internal/sys/platform"
)

// This file implements --fleet: a run waits for its turn in the rollout, and ends that turn afterwards. A turn in the
// rollout is among hosts, and is separate from the run's turn on its own host.

const (
	rolloutStep = "waiting for a turn in the rollout"
	// settlePause is the longest interval between checks of a resource whose update is in progress.
	settlePause = 10 * time.Second
)

// holdError wraps the reason that a host got no turn in the rollout. Such a host "holds": it changes nothing.
type holdError struct{ error }

func (e holdError) Unwrap() error { return e.error }

func isHold(err error) bool {
	_, held := errors.AsType[holdError](err)
	return held
}

func (t *target) rollout() string { return fleet.RolloutName(t.update, t.revision) }

// awaitRollout waits until the rollout lets the host move to the stack's revision. It doesn't touch the revision
// record, so a hold doesn't count as an attempt. The run must then apply the Metadata that is left in r.admitted.
func (r *run) awaitRollout(ctx context.Context) error {
	if r.Fleet == "" || r.Refresh || r.isFirstBoot() {
		return nil
	}
	for {
		if err := r.step(readingStep, func() error { return r.readForRollout(ctx) }); err != nil {
			return err
		}
		if !r.needsTurn() {
			return nil
		}
		var superseded bool
		err := r.step(rolloutStep, func() error {
			err := r.takeRolloutTurn(ctx)
			if superseded = errors.Is(err, fleet.ErrSuperseded); superseded {
				return nil
			}
			return err
		})
		if err != nil {
			return holdError{err}
		}
		if !superseded {
			return nil
		}
		r.Log.Info("The stack has a newer update, which this host follows")
	}
}

// isFirstBoot reports whether this instance has never applied the resource's Metadata.
func (r *run) isFirstBoot() bool {
	if r.isClone {
		return true
	}
	if hup.MayBeUnderHook(r.Paths) && r.state.HasMetadata() { // AWS's helpers leave no other trace of a boot
		return false
	}
	history, err := r.state.History(state.Origin{Stack: r.key(r.Options).Stack, Resource: r.Source.Resource})
	return err == nil && history.Applied == nil && r.revisionRecord().Applied == ""
}

func (r *run) readForRollout(ctx context.Context) error {
	ctx, cancel := withTimeout(ctx, time.Now(), r.Timeout)
	defer cancel()
	r.target.Store(nil) // the old target may belong to a superseded update
	m, err := metadata.Load(ctx, r.Session, r.Source)
	if err == nil {
		_ = r.noteTarget(m) // load reports this error, once the host has its turn
		r.admitted = &m
	}
	return err
}

// needsTurn reports whether the run would move the host from one revision to another.
func (r *run) needsTurn() bool {
	t, record := r.target.Load(), r.revisionRecord()
	switch {
	case record.IsAt(t.revision), t.update.Status == "CREATE_IN_PROGRESS":
		return false
	case r.turn.IsGuest() && record.Process.Alive(): // the run that has started this one has the turn
		return false
	case r.refusesRejected && record.Rejection(t.revision, t.update) != nil: // the run is about to refuse it
		return false
	case r.standing.Turn == t.rollout(), r.standing.Halted == t.rollout():
		return true
	case record.Applied != "":
		return record.Applied != t.revision || record.Attempted != t.revision
	case record.Attempted != t.revision && hup.MayBeUnderHook(r.Paths):
		return true
	}
	// These configSets have never succeeded here, but others of the resource may have.
	history, err := r.state.History(*r.admitted.Origin)
	return err != nil || history.Applied != nil && metadata.RevisionOf(history.Applied, r.ConfigSets).ID != t.revision
}

func (r *run) takeRolloutTurn(ctx context.Context) (err error) {
	t := r.target.Load()
	if t.update.InProgress() { // the update's time changes when it ends, which would start a second rollout
		return r.awaitEndOfUpdate(ctx)
	}
	folder, err := r.openFleet(ctx)
	if err != nil {
		return err
	}
	var announce sync.Once
	request := fleet.Request{
		Host: r.asFleetHost(), Rollout: t.rollout(), CheckStack: r.checkStack, CheckHost: r.checkHost,
		OnWait: func(rollout fleet.Rollout) {
			r.Progress.Alive()
			announce.Do(func() {
				r.Log.Warnf("waiting for a turn to move to revision %s: %d updating, %d done",
					t.revision, len(rollout.Turns), len(rollout.Succeeded))
			})
		},
	}
	if r.Timeout > 0 { // no host with the same flags can take longer
		request.Patience = r.Timeout + r.Health.Longest()
	}
	if r.rolloutTurn, err = folder.AwaitTurn(ctx, request); err != nil {
		return err
	}
	r.Log.Infof("It is this host's turn to move to revision %s", t.revision)
	r.standing.Turn, r.standing.Halted = t.rollout(), ""
	r.saveStanding()
	r.started = time.Now() // --timeout is for the host's own work
	r.recorder.Update(func(record *report.Run) { record.Started = r.started })
	return nil
}

// awaitEndOfUpdate returns [fleet.ErrSuperseded] once the resource has left the state that the run read it in.
func (r *run) awaitEndOfUpdate(ctx context.Context) error {
	r.Log.Warnf("waiting, as resource %s is %s", r.Source.Resource, r.target.Load().update.Status)
	ctx, cancel := withTimeout(ctx, time.Now(), r.Timeout)
	defer cancel()
	for pause := time.Second; ; pause = min(2*pause, settlePause) {
		if err := retry.Sleep(ctx, pause); err != nil {
			return err
		}
		if err := r.checkStack(ctx); err != nil {
			return err
		}
	}
}

// checkStack returns [fleet.ErrSuperseded] if the stack's update or revision has changed since the run read it.
func (r *run) checkStack(ctx context.Context) error {
	m, err := metadata.Load(ctx, r.Session, r.Source)
	if err != nil {
		return fmt.Errorf("cannot tell whether the stack still wants this update: %w", err)
	}
	t := r.target.Load()
	name := fleet.RolloutName(m.Text.Update, metadata.RevisionOf(m.Root, r.ConfigSets).ID)
	if name != t.rollout() || m.Text.Update.InProgress() != t.update.InProgress() {
		return fleet.ErrSuperseded
	}
	return nil
}

// checkHost returns an error if the host or cfn-hup is stopping. A waiting run must not delay a shutdown, or take a
// turn that the shutdown would interrupt.
func (r *run) checkHost(ctx context.Context) error {
	switch {
	case platform.ShuttingDown(ctx):
		return errors.New("the host is shutting down")
	case hup.UnderHook(r.Paths) && r.blocksAnyService(ctx, []string{"cfn-hup"}):
		return errors.New("cfn-hup is stopping")
	}
	return nil
}

func (r *run) openFleet(ctx context.Context) (*fleet.Folder, error) {
	if r.standing.Instance == "" {
		_, err := r.IMDS.ID(ctx)
		return nil, errors.Join(errors.New("the fleet needs the instance's id"), err)
	}
	return fleet.Open(ctx, r.Session, r.Fleet, r.key(r.Options))
}

func (r *run) asFleetHost() fleet.Host {
	step := func() string {
		if step, ok := r.recorder.Snapshot().StoppedAt(); ok && step.Name != rolloutStep {
			return step.String()
		}
		return ""
	}
	return fleet.Host{Instance: r.standing.Instance, MayReboot: r.Resumable, Step: step}
}

// rejoinRollout resumes a turn that an earlier process left open because of a reboot, a kill or an S3 outage.
func (r *run) rejoinRollout(ctx context.Context) {
	t := r.target.Load()
	if r.Fleet == "" || r.standing == nil || r.rolloutTurn != nil || t == nil || r.standing.Turn != t.rollout() ||
		r.turn.IsGuest() {
		return
	}
	folder, err := r.openFleet(ctx)
	if err != nil {
		r.Log.Warnf("cannot renew this host's turn, so the rollout will count the host as silent: %v", err)
		return
	}
	r.rolloutTurn = folder.Rejoin(ctx, t.rollout(), r.asFleetHost())
}

// endRolloutTurn reports the run's result to the rollout, or suspends the turn for a reboot. It reports in the
// background, so that a halt doesn't wait for the rollback, and the rollback doesn't wait for S3. The caller must not
// use r.standing until wait has returned.
func (r *run) endRolloutTurn(ctx context.Context, kind ending, cause error) (wait func()) {
	if kind != held {
		r.rejoinRollout(ctx)
	}
	var ending sync.WaitGroup
	switch {
	case r.rolloutTurn == nil:
	case kind == awaitsReboot, kind == shuttingDown:
		r.rolloutTurn.Suspend()
	case kind == succeeded:
		ending.Go(func() { r.noteTurnEnded(r.rolloutTurn.Succeed(ctx)) })
	default:
		r.standing.Halted = r.standing.Turn
		step := failedStep(r.recorder.Snapshot())
		if isRejection(cause) { // an earlier run has left the turn open
			step = r.earlierFailure(r.revisionRecord()).Step
		}
		ending.Go(func() { r.noteTurnEnded(r.rolloutTurn.Fail(ctx, step)) })
	}
	return ending.Wait
}

func (r *run) noteTurnEnded(err error) {
	if err != nil {
		r.Log.Warnf("cannot end this host's turn, so the rollout will count the host as silent, and halt: %v", err)
		return
	}
	r.standing.Turn = ""
}

func haltIn(err error) *fleet.Halt {
	halted, _ := errors.AsType[fleet.HaltedError](err)
	return halted.Halt
}
