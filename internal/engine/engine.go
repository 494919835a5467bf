// Package engine applies configs to the host, as a list of steps. Each step first makes a plan, which changes nothing,
// and then applies the plan. A dry run differs only in skipping the apply.
//
// Start at [Engine.Run], then read step.go. Each section of a config has a file with its step: packages.go,
// accounts.go, sources.go, files.go, commands.go and services.go. The subpackages do the lower-level work, and package
// undo does rollbacks.
package engine

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/sirupsen/logrus"

	"example.com/cfn-bootstrap/initconfig"
	"example.com/cfn-bootstrap/internal/aws/fetch"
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

// Engine holds a run's dependencies and options.
type Engine struct {
	Log      logrus.FieldLogger
	Runner   *proc.Runner
	Fetch    *fetch.Client
	Secrets  *secret.Resolver
	State    *state.Dir
	Report   *report.Recorder
	Progress *progress.Monitor
	// WarnState is called when state can't be read or written, which doesn't stop a run. It must ignore a nil error.
	WarnState func(error)
	Owner     Owner
	// UnderHook is true if cfn-hup started this process.
	UnderHook bool
	// ReloadHup is called in place of restarting cfn-hup, to arrange a reload after the run.
	// It returns false if a real restart is safe, and the engine then does one.
	ReloadHup func(context.Context) bool
	// Journal is written ahead of each change. Its header says whether to record for a rollback, a resume or both.
	// Nil means no journal.
	Journal *journal.Journal

	DryRun bool
	// Diff adds diffs to a dry run's changes.
	Diff bool
	// Strict makes an rpm that can't be read an error, even if it is installed.
	Strict bool
	// CommandTimeout limits the time that each command may take. Zero means no limit.
	CommandTimeout time.Duration
}

// Job is what a run is to do.
type Job struct {
	Configs []*initconfig.Config
	// Setup is an extra config that runs last and prepares for later runs, as --watch does. Nil means none.
	// It is never rolled back or pruned, and doesn't count as a change to the host.
	Setup *initconfig.Config
	// Declared is every config of the Metadata, selected or not.
	Declared []*initconfig.Config
	// Resource names the resource that the configs belong to, as config names are not unique on a host.
	// It may be empty.
	Resource string

	// Manifest lists the files that earlier runs created. The run saves an updated copy. If it is nil, none is saved.
	Manifest *manifest.Manifest
	// Prune removes the files in Manifest that are neither in Declared nor returned by DeclaredElsewhere.
	// DeclaredElsewhere returns the paths that other Metadata on the host declares, and may be nil.
	Prune             bool
	DeclaredElsewhere func() ([]string, error)

	// NoBak puts backups in the state directory, rather than beside each file.
	NoBak bool

	// Refresh is set if the job only brings secrets up to date, and is nil for a normal run.
	Refresh *Refresh
}

// Result describes what a job did. It is valid even if the job failed.
type Result struct {
	// Changes is what a dry run found.
	Changes []Change
	// Changed is true if the run has run a command, or has or may have changed the host.
	Changed bool
	// Started lists the services that the run has started or restarted, and that must be running.
	Started []initconfig.Service
	// ReachedSetup is true once every config except the job's Setup has run.
	ReachedSetup bool
	// Unrefreshed is an error that names the files that a refresh had to leave with their old secret, or nil.
	// [Engine.Run] doesn't return it, since it is no reason to roll back the rest of the refresh.
	Unrefreshed error
	// Altered holds, by name, the files with secrets that commands have removed, or given another mode or owner.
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
	// undo records changes for a rollback. It is nil without --rollback, and while the Setup config runs.
	undo *undo.Recorder
	// steps counts the completed steps. savedSteps is the count that the journal has.
	steps, savedSteps int
	// staleLists is true until the run has refreshed yum's package lists.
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

// Run prunes if the job asks for it, and then runs the configs in order, stopping at the first step that fails.
// If the journal records progress, Run skips the completed steps. Run never rolls back: see [Engine.Rollback].
//
// A resumable run that is to continue after a reboot returns an error that matches [ErrAwaitsReboot] or
// [ErrShuttingDown].
func (e *Engine) Run(ctx context.Context, job Job) (Result, error) {
	r := e.newRun(ctx, job)
	configs := job.Configs
	if job.Setup != nil {
		configs = append(slices.Clip(configs), job.Setup)
	}
	remaining := withoutSteps(configs, r.steps)
	r.restarts = newRestarts(r, remaining)
	var setup *initconfig.Config
	if last := len(remaining) - 1; job.Setup != nil && last >= 0 { // a resumed run may have only part of Setup left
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
		batch: &atomicfile.Batch{
			Stage: e.State.Stage, Labeler: atomicfile.DetectLabeler(e.Runner), Halted: e.Owner.Halted,
		},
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
	// Commit even after a failure, so that the result is the same as if each file's step had written it at once.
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

// prepareChange calls [run.beforeChange], and journals the records needed to undo the change.
// Changes to files don't use it: they are journalled through the batch's OnIntents.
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
