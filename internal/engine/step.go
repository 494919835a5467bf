package engine

import (
	"context"
	"errors"
	"fmt"

	"example.com/cfn-bootstrap/initconfig"
	"example.com/cfn-bootstrap/initconfig/document"
	"example.com/cfn-bootstrap/internal/state/journal"
	"example.com/cfn-bootstrap/internal/state/report"
)

// step applies one entry of a config. It keeps what plan has found out, for apply to use.
type step interface {
	// entry returns the step's section and entry. With the config's name, they identify the step across runs.
	entry() (section string, e initconfig.Entry)
	// plan compares the entry with the host. It may stage temporary files, but makes no visible change.
	plan(ctx context.Context, r *run) (plan, error)
	// apply carries out the plan, even an empty one.
	apply(ctx context.Context, r *run) (report.Status, error)
}

// releaser is a step whose plan holds resources, which must be released when the step ends.
type releaser interface{ release() }

// plan is what a step would do.
type plan struct {
	changes []Change
	// triggers name the entries whose change restarts services.
	triggers []initconfig.Trigger
	// undo holds the records to journal before apply.
	// Steps for files, commands and packages leave it empty, and write their records during apply.
	undo []journal.Record
}

// lasting returns the journal records for changes that can't be undone. A rollback only lists them.
func lasting(section string, changes []Change) []journal.Record {
	var records []journal.Record
	for _, c := range changes {
		records = append(records, journal.Record{Lasting: section + ": " + c.Summary()})
	}
	return records
}

// Change is one thing that a run would do.
type Change struct {
	Config  string `json:"config"`
	Section string `json:"section"`
	Name    string `json:"name"`
	Action  string `json:"action"`
	Detail  string `json:"detail,omitempty"`
	Diff    string `json:"diff,omitempty"`
	// Drift is true if the change means that the host differs from the Metadata.
	// It is false for what every run does, such as a command, and for a change that a later step would reverse.
	Drift bool `json:"drift"`
}

// Unknown is the Action of a step that can't be planned until earlier ones have been applied.
const Unknown = "unknown"

// Summary describes the change in a line: `install nginx (yum)`.
func (c Change) Summary() string {
	if c.Detail == "" {
		return c.Action + " " + c.Name
	}
	return fmt.Sprintf("%s %s (%s)", c.Action, c.Name, c.Detail)
}

func (r *run) idOf(s step) report.StepID {
	section, entry := s.entry()
	return report.StepID{Config: r.config.Name, Section: section, Name: entry.Name}
}

// runStep executes a step, and adds its outcome to the run's report.
func (r *run) runStep(ctx context.Context, s step) error {
	_, entry := s.entry()
	id := r.idOf(s)
	r.Report.Begin(id)
	r.Progress.Begin(id)
	outcome, err := r.executeStep(ctx, id, s)
	switch {
	case err == nil:
		r.Report.End(outcome)
	case errors.Is(err, ErrAwaitsReboot):
		r.Log.Infof("Command %s has run, and asks for a reboot", id.Name)
		r.Report.End(report.Changed)
		return &stepError{id, entry.Pos, err}
	case r.DryRun && len(r.result.Changes) > 0 && ctx.Err() == nil: // it may need an earlier step's change
		r.addChanges(id, Change{Name: entry.Name, Action: Unknown, Detail: err.Error()})
	default:
		r.Report.End(report.Failed)
		return &stepError{id, entry.Pos, err}
	}
	return nil
}

func (r *run) executeStep(ctx context.Context, id report.StepID, s step) (report.Status, error) {
	if ctx.Err() != nil {
		return "", context.Cause(ctx)
	}
	if held, ok := s.(releaser); ok {
		defer held.release()
	}
	p, err := s.plan(ctx, r)
	if err != nil {
		return "", err
	}
	for _, t := range p.triggers {
		r.restarts.markChanged(t)
	}
	if r.DryRun {
		r.addChanges(id, p.changes...)
		return report.Skipped, nil
	}
	if len(p.undo) > 0 {
		if err := r.prepareChange(ctx, p.undo...); err != nil {
			return "", err
		}
	}
	outcome, err := s.apply(ctx, r)
	if err != nil {
		return "", err
	}
	if len(p.changes) == 0 {
		r.Log.Debugf("%s: unchanged", id)
		return report.Unchanged, nil
	}
	if outcome == report.Changed {
		r.logChanges(id, p.changes)
	}
	return outcome, nil
}

func (r *run) addChanges(id report.StepID, changes ...Change) {
	for _, c := range changes {
		c.Config = id.Config
		c.Section = id.Section
		r.result.Changes = append(r.result.Changes, c)
	}
}

func (r *run) logChanges(id report.StepID, changes []Change) {
	for _, c := range changes {
		switch id.Section {
		case "files":
			r.uncommitted = append(r.uncommitted, c.Summary())
		case "commands":
			r.Log.Infof("Command %s succeeded", c.Name)
		default:
			r.Log.Infof("%s: %s", id.Section, c.Summary())
		}
	}
}

// stepError is a step's failure, with the step's position in the Metadata.
type stepError struct {
	id  report.StepID
	pos document.Pos
	err error
}

func (e *stepError) Unwrap() error { return e.err }

func (e *stepError) Error() string {
	if e.pos.File == "" {
		return fmt.Sprintf("%s: %v", e.id, e.err)
	}
	return fmt.Sprintf("%s: %s: %v", e.pos, e.id, e.err)
}
