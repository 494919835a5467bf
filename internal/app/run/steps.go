package run

import (
	"cmp"
	"context"
	"strings"

	"example.com/cfn-bootstrap/internal/app/metadata"
	"example.com/cfn-bootstrap/internal/engine"
	"example.com/cfn-bootstrap/internal/state/journal"
	"example.com/cfn-bootstrap/internal/state/report"
)

// applyMetadata reads the Metadata and its secrets, and has the engine run the steps.
func (r *run) applyMetadata(ctx context.Context) (work, error) {
	var selected metadata.Selection
	var job engine.Job
	err := r.step(readingStep, func() (err error) {
		if r.Refresh {
			selected, job, err = r.refreshJob(r.Options)
			r.recorder.Update(func(record *report.Run) { record.Revision = selected.Revision.ID })
		} else {
			selected, job, err = r.load(ctx)
		}
		return err
	})
	if err != nil {
		return work{}, err
	}
	e, err := r.newEngine(r.Options, selected)
	if err != nil {
		return work{}, err
	}
	e.Owner, e.Report, e.Journal = r, r.recorder, r.journal
	if err := r.loadSecrets(ctx, e.References(job.Configs)); err != nil {
		return work{}, err
	}
	r.Log.Infof("Running configSets: %s", strings.Join(r.ConfigSets, ", "))
	result, err := e.Run(ctx, job)
	return work{result, job.Configs, selected.Text}, err
}

// load reads the Metadata, records the attempt to apply it, and returns the job for the engine.
func (r *run) load(ctx context.Context) (metadata.Selection, engine.Job, error) {
	m, err := r.loadMetadata(ctx)
	instance := r.instanceID(ctx)
	r.recorder.Update(func(record *report.Run) { record.Instance = cmp.Or(instance, record.Instance) })
	if err != nil {
		return metadata.Selection{}, engine.Job{}, err
	}
	r.WarnState(r.state.SaveMetadata(m.Root))
	gateErr := r.noteTarget(m)
	selected, err := m.Select(r.Log, r.ConfigSets)
	err = cmp.Or(err, gateErr)
	r.recorder.Update(func(record *report.Run) { record.Revision = selected.Revision.ID })
	if r.refusesRejected {
		if err := r.checkRejected(r.Options, m, selected.Revision.ID); err != nil {
			return selected, engine.Job{}, err
		}
	}
	onlyReports := r.onlyNeedsToReport()
	before := r.attempt.begin(r.Options, m, selected.Revision, err == nil)
	if before != nil && r.Rollback && r.journal.Revision() == nil {
		r.journal.Note(journal.Record{Revision: before})
	}
	if err != nil {
		return selected, engine.Job{}, err
	}
	job, err := r.newJob(r.Options, selected)
	if onlyReports {
		r.Log.Infof("The host is at revision %s already, so none of its configs is run", selected.Revision.ID)
		return metadata.Selection{}, engine.Job{Setup: job.Setup}, err
	}
	return selected, job, err
}

// instanceID returns the instance id for the report, or "". It contacts IMDS only if the run needed IMDS anyway.
func (r *run) instanceID(ctx context.Context) string {
	if r.Source.Path() == "" && r.AWS.Role != "" && r.AWS.CredentialFile == "" {
		id, _ := r.IMDS.ID(ctx) // the id is optional in the report
		return id
	}
	return r.IMDS.CachedIdentity().InstanceID
}
