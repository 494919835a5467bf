// Package run implements cfn-init: it applies a resource's Metadata to the host, or previews the changes. It also
// resumes runs after a reboot, and rolls them back. The steps themselves are the work of package engine.
//
// Start reading at [Apply], which is one run from start to finish. [Preview], [Resume] and [Undo] are the other main
// entry points.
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
	// Rollback undoes the run if it fails. Prune removes files that the Metadata has dropped. Resumable lets the run
	// continue after a reboot.
	Rollback, Prune, Resumable bool
	// NoBak keeps backups in the state directory, instead of in a .bak file beside each file.
	NoBak bool
	// Args is the command line, which a resumable run stores. Resume is the run to continue, or nil for a new run.
	Args   []string
	Resume *Interrupted

	Health health.Checks
	Notify signaling.Recipients
	// SignalFromEnv is true if only CFN_INIT_SIGNAL asked for the signal, and no flag did. Such a signal is meant for
	// the boot's main run, so nested runs and runs under a hook don't send it.
	SignalFromEnv bool
	// GroupFromEnv is the part of Notify.Group that only environment variables asked for. The same rule applies.
	GroupFromEnv signaling.Group

	// Gate sends the result to the wait condition that the Metadata names.
	Gate bool
	// Fleet is the S3 prefix where hosts take turns at an update and report their results. Empty means no rollout.
	Fleet string
	// Refresh limits the run to updating the secrets in the applied revision's files.
	Refresh bool

	// Watch sets up cfn-hup to repeat the run. A zero Watch.Interval means no setup.
	Watch watch.Options
}

// Result is how a run ended, or that it stopped for a reboot. The log, the report and the signal all derive from
// Record.
type Result struct {
	Record *report.Run
	ending ending
}

// Failed reports whether the run did not succeed. Stopping for a reboot that a command asked for is not a failure.
func (r Result) Failed() bool { return r.Record.Status != report.Succeeded && r.ending != awaitsReboot }

// MustExit reports whether the process must exit without starting another run, because the host is about to reboot or a
// stuck step is still running.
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
	// refusesRejected is true if cfn-hup started the run and asked it not to retry a rejected revision.
	refusesRejected bool
	// journal is nil until the run has started, and stays nil without --rollback or --resumable.
	journal *journal.Journal
	// work is set when the steps have ended. It stays zero if the run is stuck.
	work work
	// halted is set when the run is given up as stuck.
	halted atomic.Bool
	deployment
}

// work is the result of a run's steps.
type work struct {
	engine.Result
	configs []*initconfig.Config
	// source is the text of the Metadata that the configs came from. It is nil if the run only reports to its gate or
	// its fleet, and applies no config.
	source []byte
}

// Apply performs one run. It waits for its turn, applies the Metadata, waits for the health checks, rolls back a
// failure if asked to, and sends the signals. Errors are logged and put in the result's Record.
//
// It removes from the process's environment the variables that a nested cfn-init must not inherit.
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
	case stuck: // they stay here too, as the step may still be changing the host
		r.LogError(err)
		r.abandon()
	case refused, held:
		r.LogError(err)
	case succeeded:
		r.commit(ctx)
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
		if done, err := r.prepareResume(limited); done || err != nil {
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

// prepare does everything that precedes a new run's first change. It waits for the run's turn on the host, then for the
// host's turn in the rollout, and creates the journal.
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
		return errors.New("the run was abandoned, as a step did not stop")
	}
	return nil
}

// FailBeforeStart logs err for a run that can't begin, such as one with a bad command line, and signals the
// failure. It saves a report only if there is a recipient or a gate, so that a typo at a terminal doesn't hide
// the last real run.
func FailBeforeStart(ctx context.Context, s *session.Session, o Options, err error) {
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

// step calls do, and records it in the report as a step that belongs to no config.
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
