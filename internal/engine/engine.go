// Package engine runs configs as a list of steps. Each step first plans, reading
// only, and then applies its plan; a dry run differs in nothing but leaving that out.
package engine

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/sirupsen/logrus"

	"example.com/cfn-bootstrap/initconfig"
	"example.com/cfn-bootstrap/internal/engine/fetch"
	"example.com/cfn-bootstrap/internal/engine/files"
	"example.com/cfn-bootstrap/internal/engine/undo"
	"example.com/cfn-bootstrap/internal/logging/progress"
	"example.com/cfn-bootstrap/internal/secret"
	"example.com/cfn-bootstrap/internal/state"
	"example.com/cfn-bootstrap/internal/state/journal"
	"example.com/cfn-bootstrap/internal/state/manifest"
	"example.com/cfn-bootstrap/internal/state/report"
	"example.com/cfn-bootstrap/internal/sys/account"
	"example.com/cfn-bootstrap/internal/sys/atomicfile"
	"example.com/cfn-bootstrap/internal/sys/proc"
	"example.com/cfn-bootstrap/services"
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
	Owner     Owner
	// UnderHook tells that cfn-hup has started this process.
	UnderHook bool
	// ReloadHup stands in for a restart of cfn-hup. It returns false if a real one is safe.
	ReloadHup func(context.Context) bool
	// Journal, if set, is written ahead of each change. Its header says what it is to hold.
	Journal *journal.Journal

	DryRun bool
	// Diff adds diffs to a dry run's changes.
	Diff bool
	// Strict makes an rpm that can't be read an error, even if it is installed.
	Strict bool
	// CommandTimeout limits each command, if it isn't zero.
	CommandTimeout time.Duration
}

// Job is what a run is to do.
type Job struct {
	Configs []*initconfig.Config
	// Setup, if set, is a last config that arranges for later runs. It is never rolled back or pruned,
	// and doesn't count as a change of the host.
	Setup *initconfig.Config
	// Declared is every config of the Metadata, selected or not.
	Declared []*initconfig.Config
	// Resource names the owner of the configs, whose names are not unique on the host. It may be empty.
	Resource string

	// Manifest, if set, has the files that earlier runs created. The run saves what becomes of it.
	Manifest *manifest.Manifest
	// Prune removes those files that neither Declared nor DeclaredElsewhere has. The second may be nil.
	Prune             bool
	DeclaredElsewhere func() ([]string, error)

	// NoBak keeps the backup of every file in the state, and none beside the file.
	NoBak bool

	// Refresh is set if the job only brings secrets up to date.
	Refresh *Refresh
}

// Result is what came of a job, even one that failed.
type Result struct {
	// Changes is what a dry run found.
	Changes []Change
	// Changed tells that the run has changed the host or run a command, or may have.
	Changed bool
	// Started lists the services that the run has started or restarted, and that must be running.
	Started []initconfig.Service
	// ReachedSetup tells that every config but the job's Setup has run.
	ReachedSetup bool
	// Unrefreshed names the files that a refresh has had to leave with their old secret.
	// That is no reason to undo its other work, so it is not the job's error.
	Unrefreshed error
	// Altered has the files with secrets that commands have removed, or given other attributes.
	Altered map[string]atomicfile.Fingerprint
}

// run is the state of one [Engine.Run].
type run struct {
	*Engine
	job      Job
	result   Result
	accounts *account.Database
	batch    *atomicfile.Batch
	writer   *files.Writer
	restarts *restarts
	created  *created
	// undo is nil unless what the run is now doing can be rolled back.
	undo *undo.Recorder
	// steps counts those that are behind the run, and savedSteps those that the journal has as done.
	steps, savedSteps int
	// staleLists tells that the run has yet to refresh yum's lists.
	staleLists bool
	// secretFiles has the attributes that each file with a secret was given.
	secretFiles map[string]atomicfile.Attributes
	// stale lists the files that a refresh has had to leave with their old secret.
	stale []*fileStep

	// The rest is about the current config.
	config    *initconfig.Config
	later     []*initconfig.Config
	downloads downloads
	managers  services.Managers
	// uncommitted describes the changes to files, which are logged once they are in place.
	uncommitted []string
}

// Run runs the configs in order, until a step fails. With a journal that has progress, it goes on from there.
func (e *Engine) Run(ctx context.Context, job Job) (Result, error) {
	r := e.newRun(ctx, job)
	configs := job.Configs
	if job.Setup != nil {
		configs = append(slices.Clip(configs), job.Setup)
	}
	remaining := withoutSteps(configs, r.steps)
	r.restarts = newRestarts(r, remaining)
	var setup *initconfig.Config
	if last := len(remaining) - 1; job.Setup != nil && last >= 0 { // what a resumed run has left of it
		remaining, setup = remaining[:last], remaining[last]
	}
	err := r.runConfigs(ctx, remaining)
	r.finishManifest()
	if err != nil {
		return r.result, err
	}
	r.findAltered()
	r.result.Unrefreshed = r.failStale()
	if r.undo != nil {
		r.undo.Checkpoint()
	}
	r.result.ReachedSetup = true
	if setup != nil {
		r.undo = nil
		r.config, r.later = setup, nil
		err = r.runConfig(ctx)
	}
	return r.result, err
}

func (e *Engine) newRun(ctx context.Context, job Job) *run {
	r := &run{
		Engine:   e,
		job:      job,
		accounts: account.NewDatabase(e.Runner),
		batch:    &atomicfile.Batch{Stage: e.State.Stage, Labeler: atomicfile.DetectLabeler(e.Runner), Halted: e.Owner.Halted},
		created:  newCreated(job),
		managers: services.Managers{},

		staleLists: true, secretFiles: map[string]atomicfile.Attributes{},
	}
	if r.resumable() {
		progress := e.Journal.Progress()
		r.steps, r.savedSteps = progress.Steps, progress.Steps
		r.adoptCreated(progress.Created)
	}
	if e.Journal != nil && e.Journal.Header.Rollback {
		r.undo = undo.NewRecorder(e.Journal)
	}
	r.batch.OnIntents = func(intents []atomicfile.Intent) error {
		// Files that are staged are put in place even if the run is told to stop.
		if err := r.beforeChange(context.WithoutCancel(ctx)); err != nil || r.undo == nil {
			return err
		}
		return r.undo.Record(intents)
	}
	r.writer = files.NewWriter(r.accounts, r.batch, e.State.WritablePath(state.BackupDir), e.Log)
	secretFiles, err := e.State.SecretFiles()
	e.WarnState(err)
	r.writer.Secrets = files.Secrets{Resolver: e.Secrets, Files: secretFiles, WarnState: e.WarnState}
	r.writer.NoBak = job.NoBak
	r.writer.Expect(job.Configs)
	return r
}

// runConfigs prunes, and then runs the configs.
func (r *run) runConfigs(ctx context.Context, configs []*initconfig.Config) error {
	if r.job.Prune && r.steps == 0 {
		if err := r.prune(ctx); err != nil {
			return err
		}
	}
	for i, c := range configs {
		r.config, r.later = c, configs[i+1:]
		if err := r.runConfig(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (r *run) runConfig(ctx context.Context) error {
	if err := r.Owner.BeforeConfig(ctx); err != nil {
		return err
	}
	r.Log.Infof("Running config %s", r.config.Name)
	r.restarts.beginConfig(r.config)
	r.downloads = r.listDownloads()
	defer r.downloads.close()
	defer r.managers.Close()
	err := r.runSteps(ctx, stepsOf(r.config))
	r.saveManifest()
	// The files before a failure are written, as if each had been in its turn.
	if err := errors.Join(err, r.commitFiles(context.WithoutCancel(ctx))); err != nil {
		return err
	}
	return r.saveProgress(r.steps)
}

func (r *run) runSteps(ctx context.Context, steps []step) error {
	for _, s := range steps {
		if r.needsCommit(s) {
			if _, isFile := s.(*fileStep); !isFile || len(r.created.Files) <= maxEagerEntries {
				r.saveManifest()
			}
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

// beforeChange must be called before anything changes the host. An error prevents the change.
func (r *run) beforeChange(ctx context.Context) error {
	if r.result.ReachedSetup {
		return nil
	}
	if r.undo != nil {
		if err := r.undo.RecordServices(ctx, slices.Concat(r.job.Configs, r.job.Declared), r.Runner); err != nil {
			return err
		}
	}
	if err := r.Owner.BeforeChange(); err != nil {
		return err
	}
	r.result.Changed = true
	return nil
}

// prepareChange is [run.beforeChange] for a change that is not of files. It journals what it takes to undo that.
func (r *run) prepareChange(ctx context.Context, records ...journal.Record) error {
	if err := r.beforeChange(ctx); err != nil || r.undo == nil {
		return err
	}
	for _, record := range records {
		if err := r.Journal.Append(record); err != nil {
			return err
		}
	}
	return nil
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
