package run

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"example.com/cfn-bootstrap/internal/app/hup"
	"example.com/cfn-bootstrap/internal/app/metadata"
	"example.com/cfn-bootstrap/internal/engine"
	"example.com/cfn-bootstrap/internal/retry"
	"example.com/cfn-bootstrap/internal/state/journal"
	"example.com/cfn-bootstrap/internal/state/report"
	"example.com/cfn-bootstrap/internal/sys/atomicfile"
	"example.com/cfn-bootstrap/internal/sys/boottask"
	"example.com/cfn-bootstrap/internal/sys/paths"
	"example.com/cfn-bootstrap/internal/sys/platform"
	"example.com/cfn-bootstrap/internal/sys/proc"
	"example.com/cfn-bootstrap/internal/sys/signals"
)

// maxIdleResumes is how many boots in a row may resume a run without progress before the run fails.
const maxIdleResumes = 5

// rebootStep names, in a run's record, the wait for a reboot.
const rebootStep = "waiting for the reboot"

// shutdownPause is the interval between checks for a shutdown.
const shutdownPause = 500 * time.Millisecond

// becomeResumable stores how the run was started, and arranges for the next boot to resume it.
func (r *run) becomeResumable() error {
	dir, _ := os.Getwd() // a run can be resumed without its working directory
	invocation := journal.Invocation{
		Args: r.Args, Env: r.environment, Dir: dir, Umask: atomicfile.Umask(),
		Secrets: r.GivenSecrets(), Parent: r.findParent(),
	}
	if err := r.journal.Invocation().Save(invocation); err != nil {
		return err
	}
	err := fmt.Errorf("%s is set", paths.VarVariable)
	if r.Paths.IsSystem() {
		err = boottask.Enable(r.state.Stage, r.state.Path(""))
		if !errors.Is(err, boottask.ErrUnsupported) {
			return err
		}
	}
	r.Log.Warnf("after a reboot, something must run cfn-init --resume: it is not set up, since %v", err)
	return nil
}

// disableResume turns off cfn-init --resume at boot, unless a run is still waiting to be resumed.
func (h *host) disableResume() {
	if h.Paths.IsSystem() && !h.state.Journals().AwaitsResume() {
		h.WarnState(boottask.Disable())
	}
}

// prepareResume restores an interrupted run's state, and records that it is being resumed. It returns an error if the
// run had already failed or can't be resumed. done is true if the run had ended, and only has its signal left to send.
func (r *run) prepareResume(ctx context.Context) (done bool, _ error) {
	r.Log.Info(startBanner)
	j := r.journal
	invocation, _ := j.Invocation().Load() // Resume has just read it without an error
	r.MaskGiven(invocation.Secrets)
	if earlier, err := r.state.LastRun(); err == nil && earlier.Started.Equal(r.started) {
		r.recorder.Update(func(record *report.Run) { record.Continue(earlier, j.Failure() != "") })
	}
	r.resumeDeployment(ctx)
	if j.Failure() != "" {
		return false, errors.New(j.Failure())
	}
	if j.Ended() {
		return true, nil
	}
	return false, r.step("resuming", func() error {
		if j.ResumesWithoutProgress() >= maxIdleResumes {
			return fmt.Errorf("giving up after %d boots without progress", maxIdleResumes)
		}
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		r.Log.Infof("Resuming the run that began at %s", r.started.Format("2006-01-02 15:04:05"))
		return j.Append(journal.Record{Resumed: new(proc.Self())})
	})
}

// loadMetadata returns the Metadata to apply. A resumable run saves it in the journal and uses that copy after a
// reboot, because the source may have changed by then.
func (r *run) loadMetadata(ctx context.Context) (metadata.Metadata, error) {
	if !r.Resumable {
		return r.readMetadata(ctx)
	}
	text, err := r.journal.Metadata().Load()
	if err == nil {
		return metadata.Reload(r.Session, r.Source, text)
	}
	if !errors.Is(err, fs.ErrNotExist) {
		return metadata.Metadata{}, err
	}
	if r.Resume != nil && r.Source.Path() == "-" {
		return metadata.Metadata{}, errors.New("the run was cut short before it had read its standard input")
	}
	m, err := r.readMetadata(ctx)
	if err != nil {
		return m, err
	}
	return m, r.journal.Metadata().Save(m.Text)
}

func (r *run) readMetadata(ctx context.Context) (metadata.Metadata, error) {
	if r.admitted != nil {
		return *r.admitted, nil
	}
	return metadata.Load(ctx, r.Session, r.Source)
}

// resumeEarlierRun first finishes a run that a reboot interrupted, because the stack may be waiting for its signal.
func (r *run) resumeEarlierRun(ctx context.Context) {
	r.Log.Warn("a run from before the reboot is finished first")
	args, err := boottask.Command()
	if err == nil {
		err = r.Runner.Run(ctx, proc.Command{Name: "cfn-init --resume", Args: args})
	}
	if err != nil {
		r.Log.Warnf("the run from before the reboot failed: %v", err)
	}
}

// awaitShutdown waits for the host to shut down, and then returns [engine.ErrAwaitsReboot]. It returns another error if
// the run's deadline comes first.
func (r *run) awaitShutdown(ctx context.Context) error {
	r.Log.Warn("waiting for the reboot, after which the run goes on")
	r.recorder.Update(func(record *report.Run) { record.Suspended = true })
	r.recorder.Begin(report.StepID{Name: rebootStep})
	r.turn.Yield()
	// Under a hook, poll for the shutdown. Stopping cfn-hup's unit sends no signal to its action, so the shutdown would
	// wait minutes for this run.
	for underHook := hup.UnderHook(r.Paths); retry.Sleep(ctx, shutdownPause) == nil; {
		if underHook && platform.ShuttingDown(ctx) {
			return engine.ErrAwaitsReboot
		}
	}
	if _, signalled := errors.AsType[signals.ReceivedError](context.Cause(ctx)); signalled {
		return engine.ErrAwaitsReboot
	}
	return fmt.Errorf("the reboot that a command waits for has not come: %w", context.Cause(ctx))
}

// suspend leaves the run for the next boot, and sends no signal.
func (r *run) suspend(kind ending, cause error) *report.Run {
	if kind == shuttingDown {
		r.Log.Warnf("the host is shutting down, so the run stops here and goes on after the next boot: %v", cause)
	}
	r.turn.Yield()
	return r.recorder.Suspend()
}
