package undo

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"example.com/cfn-bootstrap/internal/engine/command"
	"example.com/cfn-bootstrap/internal/state"
	"example.com/cfn-bootstrap/internal/state/journal"
	"example.com/cfn-bootstrap/internal/state/report"
	"example.com/cfn-bootstrap/internal/sys/atomicfile"
	"example.com/cfn-bootstrap/internal/sys/proc"
	"example.com/cfn-bootstrap/packagers"
	"example.com/cfn-bootstrap/services"
)

// defaultLimit is the timeout for an undo command or an action on a service.
// A rollback needs its own, since the run's deadline may have passed.
const defaultLimit = 5 * time.Minute

// Options describe a rollback.
type Options struct {
	Journal  *journal.Journal
	State    *state.Dir
	Runner   *proc.Runner
	Commands command.Runner
	Packages packagers.Host
	// Act carries out an action on a service.
	Act func(ctx context.Context, m services.Manager, action services.Action, name string) error
	// RunsInService reports whether this process runs in the named service.
	// The rollback never stops or disables such a service.
	RunsInService func(name string) bool
	// DryRun only lists the actions.
	DryRun bool
}

// Result is what a rollback did.
type Result struct {
	report.Rollback
	// Actions lists, in order, what was done.
	Actions []string
	// Started is true if a service or a command was started, so that the host may need time to come up.
	Started bool
}

type rollback struct {
	Options
	history
	services []*service
	batch    *atomicfile.Batch
	result   Result
	// failed holds the subjects that have been reported as not restored.
	failed map[string]bool

	// left maps each path that won't be restored to the reason. notEmpty holds the directories that contain such a
	// path.
	left     map[journal.Path]error
	notEmpty map[string]bool
	// staying lists the directories that the run made, and that others have put files in.
	staying []string
	// visited holds the paths that have been looked at for content to keep.
	visited map[journal.Path]bool
	// keptOld holds the journal's names of the old files that were overwritten, and have been kept.
	keptOld map[string]bool
	// writtenTo holds the paths whose old file has been written to while it was out of its place.
	writtenTo map[journal.Path]bool
	// retired holds the services that retire has been called for. down holds those that failed to come back up.
	retired, down map[*service]bool
}

// Rollback returns the host to its state before the journal's run, and then verifies that state.
//
// Files and packages are restored in the reverse order of their changes, so that each undo command finds the host as
// its command left it. Services come last. Rollback continues past anything that it can't restore, and lists that in
// the result. If an earlier rollback was interrupted, it resumes from there.
func Rollback(ctx context.Context, o Options) Result {
	r := &rollback{
		Options: o, history: newHistory(o.Journal.All()), services: servicesToRestore(o.Journal.Records),
		batch: &atomicfile.Batch{Stage: o.State.Stage}, failed: map[string]bool{},
		left: map[journal.Path]error{}, notEmpty: map[string]bool{}, visited: map[journal.Path]bool{},
		keptOld: map[string]bool{}, writtenTo: map[journal.Path]bool{},
		retired: map[*service]bool{}, down: map[*service]bool{},
	}
	if r.endLeftovers() {
		r.restoreHost(ctx)
		r.restoreState()
		r.append(journal.Record{RolledBack: true})
	}
	r.conclude()
	return r.result
}

func (r *rollback) restoreHost(ctx context.Context) {
	r.findChanged()
	for i := range slices.Backward(r.Journal.Records) {
		if !r.isUndone(i) {
			r.undo(ctx, i)
		}
	}
	// A second try that has restored nothing more need not disturb the services again.
	r.restoreServices(ctx, HasWork(r.Journal) && (!r.rolledBack || len(r.result.Actions) > 0))
	if !r.rolledBack && !r.DryRun {
		r.verifyFiles()
	}
}

// undo undoes one record, and journals how much of it a later rollback can skip.
func (r *rollback) undo(ctx context.Context, index int) {
	var done bool
	var left []journal.Path
	switch record := r.Journal.Records[index]; {
	case record.Service != nil:
		if s := findService(r.services, record.Service.Name); s.firstRecord == index {
			r.retire(ctx, s)
		}
	case record.Command != nil && record.Command.Undo != nil:
		done = r.undoCommand(ctx, *record.Command)
	case record.Packages != nil:
		done = r.undoPackages(ctx, index)
	case record.Rename != nil:
		done = r.undoRename(index)
	case len(record.Files) > 0:
		done, left = true, r.undoFiles(ctx, index)
	}
	if done {
		r.append(journal.Record{Undone: &index, Left: left})
	}
}

// conclude fills in the outcome.
func (r *rollback) conclude() {
	r.result.Outcome = report.RolledBack
	if len(r.result.NotRestored) > 0 {
		r.result.Outcome = report.Incomplete
	}
	for _, s := range r.services {
		if r.down[s] && r.result.Health == "" {
			r.result.Health = report.Unhealthy
			r.result.HealthError = "service " + s.Name + " is down"
		}
	}
	for _, dir := range r.staying {
		r.result.Kept = append(r.result.Kept, dir+" stays, since it holds files that the run didn't write")
	}
	r.result.NotUndone = lastingChanges(r.Journal.All())
	for _, path := range slices.Sorted(maps.Keys(r.writtenTo)) {
		if r.writtenTo[path] && r.left[path] == nil {
			r.result.Kept = append(r.result.Kept, string(path)+" is back, with what others have written to it")
		}
	}
}

// restoreState restores the manifest.
// If everything was restored, it also clears the pending restarts that the run's file changes had caused.
func (r *rollback) restoreState() {
	for _, record := range r.Journal.Records {
		var err error
		switch {
		case r.DryRun:
		case record.Manifest != nil:
			err = r.State.SaveManifest(*record.Manifest)
		case record.Restart != nil && len(r.result.NotRestored) == 0:
			err = r.State.ClearRestart(state.Restart{Config: record.Restart.Config, Service: record.Restart.Service})
		}
		if err != nil {
			r.Runner.Log.Warnf("going on without saving state: %v", err)
		}
	}
}

// lastingChanges describes the commands and changes that have no undo.
func lastingChanges(records []journal.Record) []string {
	var lasting []string
	for i, r := range records {
		switch {
		case r.Command != nil && r.Command.Undo == nil:
			lasting = append(lasting, r.Command.Step.String())
		case r.Packages != nil:
			lasting = append(lasting, newPackages(records, i))
		default:
			lasting = append(lasting, r.Lasting)
		}
	}
	return slices.Compact(slices.DeleteFunc(lasting, func(name string) bool { return name == "" }))
}

// act calls do, unless this is a dry run. If do doesn't fail, act adds description to the result's Actions.
func (r *rollback) act(description string, do func() error) error {
	if !r.DryRun {
		if err := do(); err != nil {
			return err
		}
	}
	r.result.Actions = append(r.result.Actions, description)
	return nil
}

// fail lists subject as not restored, with err as the reason. It ignores a nil err.
// Only the first error for each subject is listed.
func (r *rollback) fail(subject string, err error) {
	if err == nil || r.failed[subject] {
		return
	}
	r.failed[subject] = true
	r.result.NotRestored = append(r.result.NotRestored, subject+": "+proc.Describe(err))
}

// append journals a record, and only logs a failure.
// A full disk is a likely reason for the rollback, and must not stop it.
func (r *rollback) append(record journal.Record) {
	if r.DryRun {
		return
	}
	if err := r.Journal.Append(record); err != nil {
		r.Runner.Log.Infof("The rollback continues, but cannot write to its journal: %v", err)
	}
}

func withLimit(ctx context.Context, limit time.Duration) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, limit, fmt.Errorf("it ran past the limit of %v", limit))
}
