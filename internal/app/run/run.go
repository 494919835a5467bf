// Package run is cfn-init: it applies a resource's Metadata, or shows what that would do.
package run

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"example.com/cfn-bootstrap/initconfig"
	"example.com/cfn-bootstrap/internal/app/health"
	"example.com/cfn-bootstrap/internal/app/metadata"
	"example.com/cfn-bootstrap/internal/app/session"
	"example.com/cfn-bootstrap/internal/app/signaling"
	"example.com/cfn-bootstrap/internal/app/watch"
	"example.com/cfn-bootstrap/internal/engine"
	"example.com/cfn-bootstrap/internal/guard"
	"example.com/cfn-bootstrap/internal/state/journal"
	"example.com/cfn-bootstrap/internal/state/report"
	"example.com/cfn-bootstrap/internal/sys/platform"
	"example.com/cfn-bootstrap/services"
)

// Options describe a run.
type Options struct {
	Source     metadata.Source
	ConfigSets []string
	// Strict makes an rpm that can't be read an error, even if it is installed.
	Strict bool
	// Timeout limits the run up to its health checks, and CommandTimeout each command. Zero is no limit.
	Timeout, CommandTimeout time.Duration
	// Rollback undoes a run that fails, Prune removes the files that were dropped, and Resumable outlasts reboots.
	Rollback, Prune, Resumable bool
	// NoBak keeps the backup of every file in the state, and none beside the file.
	NoBak bool
	// Args is the command line, for a resumable run to keep. Resume is set when it is read again.
	Args   []string
	Resume *Interrupted

	Health health.Checks
	Notify signaling.Recipients
	// SignalFromEnv tells that only CFN_INIT_SIGNAL asked for the signal, which is meant for the boot's own run.
	SignalFromEnv bool
	// GroupFromEnv is the part of Notify.Group that only variables asked for, and that is meant for that run too.
	GroupFromEnv signaling.Group

	// Gate has the wait condition that the Metadata names hear of the result.
	Gate bool
	// Fleet, if set, is the prefix in S3 through which an update takes its turn, and the host reports.
	Fleet string
	// Refresh has the run only bring the secrets of the applied revision up to date.
	Refresh bool

	// Watch, if it has an interval, sets cfn-hup up to repeat the run.
	Watch watch.Options
}

// Result is how a run ended, or stopped for a reboot. The log, the report and the signal all derive from its record.
type Result struct {
	Record *report.Run
	ending ending
}

// Failed reports whether the caller must not go on as if the host were ready.
func (r Result) Failed() bool { return r.Record.Status != report.Succeeded && r.ending != awaitsReboot }

// MustExit reports whether the process must not begin another run: the boot is ending, or a step is still at work.
func (r Result) MustExit() bool {
	return r.ending == awaitsReboot || r.ending == shuttingDown || r.ending == stuck
}

const (
	startBanner = "-----------------------Starting build-----------------------"
	readingStep = "reading the Metadata"
)

// run is one call of [Apply]. It is the [engine.Owner] of its steps.
type run struct {
	*host
	Options
	recorder *report.Recorder
	attempt  *attempt
	started  time.Time
	// environment is the one that the run is to be resumed with.
	environment []string
	// sparesRejected tells that cfn-hup has started the run, and doesn't want a rejected revision tried again.
	sparesRejected bool
	// journal is set if the run keeps one, and has started.
	journal *journal.Journal
	// work is set once the steps have ended, and so never for a run that is stuck.
	work work
	// halted is set when the run is given up as stuck.
	halted atomic.Bool
	deployment
}

// work is what came of a run's steps.
type work struct {
	engine.Result
	configs []*initconfig.Config
	// source is the text of the Metadata that they are from. It is nil if the run has had only to tell.
	source []byte
}

// Apply does a whole run.
func Apply(ctx context.Context, s *session.Session, o Options) Result {
	r := begin(s, o)
	defer r.state.Close()
	stopWatching := sync.OnceFunc(s.Progress.Watch(s.Log))
	defer stopWatching()
	stopHeartbeats := r.Notify.Group.SendHeartbeats(ctx, s)
	defer stopHeartbeats()

	kind, err := r.execute(ctx)
	err = r.mask(err)
	awaitEndOfTurn := r.endRolloutTurn(ctx, kind, err)
	var rollback *report.Rollback
	switch kind {
	case awaitsReboot, shuttingDown: // the journal and the turn stay until the process ends
		return Result{r.suspend(kind, err), kind}
	case stuck: // here too, since the step may still be changing the host
		r.LogError(err)
		r.abandon()
	case refused, held:
		r.LogError(err)
	case succeeded:
		r.keep(ctx)
		err = r.work.Unrefreshed
		r.LogError(err)
	case failed, unhealthy, stopped:
		r.LogError(err)
		rollback = r.fail(ctx, kind, err)
	}
	awaitEndOfTurn()
	stopWatching()
	stopHeartbeats()

	if kind != stuck {
		r.turn.Yield() // the signal may take long
		defer r.turn.Close()
	}
	record, delivered := r.finish(ctx, err)
	r.tellFleet(ctx, record, err)
	r.saveStanding()
	if r.Resume != nil && record.Status != report.Succeeded {
		r.WarnState(r.failParent(record.Error))
	}
	if kind != refused && kind != held && kind != stuck {
		r.leave(ctx, rollback, delivered)
	}
	return Result{record, kind}
}

// execute starts or resumes the run, applies the Metadata, and waits for the host to be healthy.
func (r *run) execute(ctx context.Context) (ending, error) {
	if r.Resume == nil {
		if err := guard.Call(func() error { return r.prepare(ctx) }); isHold(err) {
			return held, err
		} else if err != nil {
			return refused, err
		}
	}
	limited, cancel := withTimeout(ctx, r.started, r.Timeout)
	defer cancel()
	if r.Resume != nil {
		if done, err := r.takeUp(limited); done || err != nil {
			return r.endingOf(ctx, err, failed), err
		}
	}
	var err error
	r.work, err = supervise(limited, r.recorder, r.applyMetadata)
	if errors.Is(err, engine.ErrAwaitsReboot) && !platform.AlwaysResumes {
		err = r.awaitShutdown(limited)
	}
	if err != nil {
		return r.endingOf(ctx, err, failed), err
	}
	if r.Resume != nil {
		r.Health = signaling.WithLeftChecks(r.Health, r.journal)
	}
	err = r.waitForHealth(ctx, r.work.Started)
	return r.endingOf(ctx, err, unhealthy), err
}

// prepare is all that a new run does before its first change: it waits for its turn on the host and then in the
// rollout, and starts its journal.
func (r *run) prepare(ctx context.Context) error {
	limited, cancel := withTimeout(ctx, r.started, r.Timeout)
	defer cancel()
	if err := r.start(limited); err != nil {
		return err
	}
	r.loadStanding(limited)
	if err := r.awaitRollout(ctx); err != nil || !r.keepsJournal() {
		return err
	}
	err := r.step("starting the journal", r.createJournal)
	if err != nil {
		r.findGate(limited)
	}
	return err
}

// BeforeConfig implements [engine.Owner].
func (r *run) BeforeConfig(ctx context.Context) error { return r.turn.Reclaim(ctx) }

// BeforeChange implements [engine.Owner].
func (r *run) BeforeChange() error {
	if err := r.Halted(); err != nil {
		return err
	}
	r.WarnState(services.AddNeedrestartRule())
	r.attempt.beforeChange()
	return r.supersede(r.journal, r.name())
}

// Halted implements [engine.Owner].
func (r *run) Halted() error {
	if r.halted.Load() {
		return errors.New("the run has been given up")
	}
	return nil
}

// Reject ends a run that can't begin, such as one with a bad command line.
// It goes on record only if someone is to hear of it, so that a slip at a terminal doesn't hide the last real run.
func Reject(ctx context.Context, s *session.Session, o Options, err error) {
	s.LogError(err)
	if o.Notify == (signaling.Recipients{}) && !o.Gate {
		return
	}
	r := begin(s, o)
	defer r.state.Close()
	r.recorder.Begin(report.StepID{Name: "reading the command line"})
	r.findGate(ctx)
	r.finish(ctx, err)
}

// step records a step that isn't part of a config.
func (r *run) step(name string, do func() error) error {
	id := report.StepID{Name: name}
	r.recorder.Begin(id)
	r.Progress.Begin(id)
	if err := do(); err != nil {
		r.recorder.End(report.Failed)
		return err
	}
	r.recorder.End(report.Succeeded)
	return nil
}
