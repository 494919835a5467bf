// Package engine runs configs as a list of steps. Each step first plans, reading
// only, and then applies its plan; a dry run differs in nothing but leaving that out.
package engine

import (
	"context"
	"errors"
	"maps"
	"time"

	"github.com/sirupsen/logrus"

	"example.com/cfn-bootstrap/initconfig"
	"example.com/cfn-bootstrap/internal/engine/files"
	"example.com/cfn-bootstrap/internal/engine/undo"
	"example.com/cfn-bootstrap/internal/fetch"
	"example.com/cfn-bootstrap/internal/logging/progress"
	"example.com/cfn-bootstrap/internal/proc"
	"example.com/cfn-bootstrap/internal/secret"
	"example.com/cfn-bootstrap/internal/state"
	"example.com/cfn-bootstrap/internal/state/journal"
	"example.com/cfn-bootstrap/internal/state/manifest"
	"example.com/cfn-bootstrap/internal/state/report"
	"example.com/cfn-bootstrap/internal/sys/account"
	"example.com/cfn-bootstrap/internal/sys/atomicfile"
	"example.com/cfn-bootstrap/internal/sys/selinux"
)

// Engine is what a run works with, and how it is to go about it.
type Engine struct {
	Log      logrus.FieldLogger
	Runner   *proc.Runner
	Fetch    *fetch.Client
	Secrets  *secret.Resolver
	State    *state.Dir
	Report   *report.Recorder
	Progress *progress.Monitor
	// WarnState hears of state that can't be read or written, which doesn't stop a run. It may be given nil.
	WarnState func(error)
	// ReloadHup stands in for a restart of cfn-hup. It returns false if a real one is safe.
	ReloadHup func() bool
	// Journal, if set, is written ahead of each change. Its header says what it is to hold.
	Journal *journal.Journal

	DryRun bool
	// Diff adds diffs to a dry run's changes.
	Diff bool
	// Strict makes an rpm that can't be read an error.
	Strict bool
	// CommandTimeout limits each command, if it isn't zero.
	CommandTimeout time.Duration
}

// Job is what a run is to do.
type Job struct {
	Configs []*initconfig.Config
	// Manifest has the files that earlier runs created. With Prune, those that Declared lacks are removed.
	Manifest manifest.Manifest
	Prune    bool
	// Declared is every config of the Metadata, selected or not.
	Declared []*initconfig.Config
}

// Result is what came of a job.
type Result struct {
	// Changes is what a dry run found.
	Changes []Change
	// Manifest is the job's, brought up to date.
	Manifest manifest.Manifest
}

// run is the state of one [Engine.Run].
type run struct {
	*Engine
	accounts *account.Database
	batch    *atomicfile.Batch
	writer   *files.Writer
	restarts *restarts
	changes  []Change
	manifest manifest.Manifest
	// undo is nil unless the run can be rolled back.
	undo *undo.Recorder
	// steps counts those that are behind the run, and created names the files that they made.
	steps   int
	created []string
	// saved is how much of that the journal has.
	saved journal.Progress

	// The rest is about the current config.
	config    *initconfig.Config
	later     []*initconfig.Config
	downloads downloads
	managers  serviceManagers
	// uncommitted describes the changes to files, which are logged once they are in place.
	uncommitted []string
}

// Run runs the configs in order, until a step fails. With a journal that has progress, it goes on from there.
func (e *Engine) Run(ctx context.Context, job Job) (Result, error) {
	r := e.newRun(job)
	defer r.checkpoint()
	remaining := withoutSteps(job.Configs, r.steps)
	r.restarts = newRestarts(r, remaining)
	if job.Prune && r.steps == 0 {
		if err := r.prune(ctx, job); err != nil {
			return Result{}, err
		}
	}
	for i, c := range remaining {
		r.config = c
		r.later = remaining[i+1:]
		if err := r.runConfig(ctx); err != nil {
			return Result{}, err
		}
	}
	if !r.DryRun {
		r.updateManifest(job.Configs)
	}
	return Result{Changes: r.changes, Manifest: r.manifest}, nil
}

func (e *Engine) newRun(job Job) *run {
	r := &run{
		Engine:   e,
		accounts: account.NewDatabase(e.Runner),
		batch:    &atomicfile.Batch{Stage: e.State.Stage, Labeler: selinux.Detect(e.Runner)},
		manifest: manifest.Manifest{Key: job.Manifest.Key, Files: map[string]manifest.File{}},
		managers: serviceManagers{},
	}
	maps.Copy(r.manifest.Files, job.Manifest.Files)
	if r.resumable() {
		r.saved = e.Journal.Progress()
		r.steps = r.saved.Steps
		r.created = r.saved.Created
	}
	if e.Journal != nil && e.Journal.Header.Rollback {
		r.undo = undo.NewRecorder(e.Journal)
		r.batch.OnIntents = r.undo.Record
	}
	r.writer = files.NewWriter(r.accounts, r.batch, e.State.WritablePath("backup"), e.Log)
	r.writer.Secrets = files.Secrets{Resolver: e.Secrets, Files: e.State.SecretFiles(), WarnState: e.WarnState}
	r.writer.Expect(job.Configs)
	return r
}

func (r *run) runConfig(ctx context.Context) error {
	if err := r.State.Lock(ctx); err != nil {
		return err
	}
	r.Log.Infof("Running config %s", r.config.Name)
	r.restarts.beginConfig(r.config)
	r.downloads = r.listDownloads()
	defer r.downloads.close()
	defer r.managers.close()
	err := r.runSteps(ctx, stepsOf(r.config))
	// The files before a failure are written, as if each had been in its turn.
	if err := errors.Join(err, r.commitFiles(context.WithoutCancel(ctx))); err != nil {
		return err
	}
	return r.saveProgress(r.steps)
}

func (r *run) runSteps(ctx context.Context, steps []step) error {
	for _, s := range steps {
		if r.needsCommit(s) {
			if err := r.commitFiles(context.WithoutCancel(ctx)); err != nil {
				return err
			}
			if err := r.saveProgress(r.steps); err != nil {
				return err
			}
		}
		if err := r.runStep(ctx, s); err != nil {
			return err
		}
		r.steps++
	}
	return nil
}

// journalUndo records what it takes to undo a change that is about to be made.
func (r *run) journalUndo(record journal.Record) error {
	if r.undo == nil {
		return nil
	}
	return r.Journal.Append(record)
}

// checkpoint takes whatever has become of the journalled files for the run's own work.
func (r *run) checkpoint() {
	if r.undo != nil {
		r.undo.Checkpoint()
	}
}

// stepsOf returns a config's steps, in the order in which they run.
func stepsOf(c *initconfig.Config) []step {
	var steps []step
	for _, list := range c.Packages {
		steps = append(steps, &packagesStep{list: list})
	}
	for _, g := range c.Groups {
		steps = append(steps, &groupStep{group: g})
	}
	for _, u := range c.Users {
		steps = append(steps, &userStep{user: u})
	}
	for _, s := range c.Sources {
		steps = append(steps, &sourceStep{source: s})
	}
	for i := range c.Files {
		steps = append(steps, &fileStep{file: &c.Files[i]})
	}
	for _, command := range c.Commands {
		steps = append(steps, &commandStep{command: command})
	}
	for _, s := range c.Services {
		steps = append(steps, &serviceStep{service: s})
	}
	return steps
}
