package run

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"example.com/cfn-bootstrap/initconfig"
	"example.com/cfn-bootstrap/initconfig/pyvalue"
	"example.com/cfn-bootstrap/internal/app/metadata"
	"example.com/cfn-bootstrap/internal/engine"
	"example.com/cfn-bootstrap/internal/engine/undo"
	"example.com/cfn-bootstrap/internal/state"
	"example.com/cfn-bootstrap/internal/state/journal"
	"example.com/cfn-bootstrap/internal/state/revision"
	"example.com/cfn-bootstrap/internal/sys/paths"
)

// This file implements --refresh-secrets, which rewrites only the files that hold secrets. It works from the Metadata
// that the host last applied.

// OnlyApplied returns the stack, resource and configSets that the host has applied. It returns an error unless there is
// exactly one such combination.
func OnlyApplied(vars paths.Var) (revision.Key, error) {
	records, err := appliedRecords(state.OpenReadOnly(vars))
	switch {
	case err != nil:
		return revision.Key{}, err
	case len(records) != 1:
		return revision.Key{}, fmt.Errorf("give --stack and --resource, as %s", describeApplied(records))
	}
	return records[0].Key, nil
}

func appliedRecords(dir *state.Dir) ([]revision.Record, error) {
	records, err := dir.Revisions()
	return slices.DeleteFunc(records, func(r revision.Record) bool { return r.Applied == "" || r.IsOvertaken() }), err
}

func describeApplied(records []revision.Record) string {
	if len(records) == 0 {
		return "this host has applied no stack's Metadata"
	}
	var all []string
	for _, r := range records {
		all = append(all, fmt.Sprintf("--stack %s --resource %s --configsets %s",
			r.Stack, r.Resource, strings.Join(r.ConfigSets, ",")))
	}
	return "this host has applied: " + strings.Join(all, "; ")
}

// refreshJob returns the applied revision, and the job that refreshes its secrets. It doesn't ask the stack.
func (h *host) refreshJob(o Options) (metadata.Selection, engine.Job, error) {
	id, source, err := h.appliedSource(o)
	if err != nil {
		return metadata.Selection{}, engine.Job{}, err
	}
	selected := metadata.Selection{Revision: revision.Revision{ID: id}}
	if source.Metadata != nil {
		m, err := metadata.Reload(h.Session, o.Source, journal.Metadata{Data: source.Metadata})
		if err == nil {
			selected, err = m.Select(h.Log, o.ConfigSets)
		}
		if err != nil {
			return selected, engine.Job{}, err
		}
	}
	selected.Configs = []*initconfig.Config{engine.RefreshConfig(selected.Configs)}
	job, err := h.newJob(o, selected)
	job.Refresh, job.Prune = &engine.Refresh{Altered: source.Altered}, false
	return selected, job, err
}

// appliedSource returns the id of the host's applied revision, and the stored Metadata of that revision.
func (h *host) appliedSource(o Options) (id string, _ state.Source, _ error) {
	key := h.key(o)
	record, err := h.state.Revision(key, "")
	if err != nil {
		return "", state.Source{}, err
	}
	if record.Applied == "" || record.IsOvertaken() {
		records, _ := appliedRecords(h.state) // the records only add a hint to the error
		return "", state.Source{}, fmt.Errorf("there is nothing to refresh, as no such run has succeeded here "+
			"or other configSets have replaced its work; %s", describeApplied(records))
	}
	sources, err := h.state.Sources(key).LoadOrZero()
	if source, kept := sources.ByRevision[record.Applied]; kept {
		return record.Applied, source, nil
	}
	// keepSource doesn't sync its copy, so a power cut can lose it. The copy kept for cfn-hup often has the same
	// revision.
	history, historyErr := h.state.History(state.Origin{Stack: key.Stack, Resource: key.Resource})
	if history.Applied != nil && metadata.RevisionOf(history.Applied, key.ConfigSets).ID == record.Applied {
		return record.Applied, state.Source{Metadata: []byte(pyvalue.JSON(history.Applied))}, nil
	}
	lost := fmt.Errorf("the Metadata of the applied revision %s is not on record; run cfn-init once", record.Applied)
	return "", state.Source{}, errors.Join(lost, err, historyErr)
}

// keepSource stores the Metadata that a successful run applied, for later refreshes. It also keeps the previous
// revision's Metadata, which a manual rollback would return to.
func (r *run) keepSource() {
	id, before := r.attempt.revision.ID, r.attempt.before.Applied
	file := r.state.Sources(r.key(r.Options))
	old, _ := file.LoadOrZero() // a damaged file is replaced; saving refuses to overwrite a newer release's
	var source state.Source
	if slices.ContainsFunc(r.work.configs, hasSecretFile) {
		source = state.Source{Metadata: r.work.source, Altered: r.work.Altered}
	}
	sources := state.Sources{ByRevision: map[string]state.Source{}}
	for earlier, kept := range old.ByRevision {
		if earlier == before || before == id {
			sources.ByRevision[earlier] = kept
		}
	}
	sources.ByRevision[id] = source
	r.WarnState(file.SaveUnsynced(sources))
}

func hasSecretFile(c *initconfig.Config) bool {
	return slices.ContainsFunc(c.Files, func(f initconfig.File) bool { return f.HasSecrets })
}

// forgetRefresh deletes the report of the last refresh, if this successful run has rewritten the same files.
func (r *run) forgetRefresh() {
	last, err := r.state.LastRefresh()
	if err != nil {
		return
	}
	key := revision.Key{Stack: last.Stack, Resource: last.Resource, ConfigSets: last.ConfigSets}
	if last.Revision == "" || slices.Equal(key.Parts(), r.key(r.Options).Parts()) {
		r.WarnState(r.state.ForgetRefresh())
	}
}

// checkRefreshable returns an error if this run is a refresh and an interrupted run is waiting to be resumed. Like any
// new run, the refresh would otherwise replace the interrupted run.
func (r *run) checkRefreshable() error {
	if r.Refresh && r.state.Journals().AwaitsResume() {
		return errors.New("secrets are not refreshed while a resumable run has yet to end")
	}
	return nil
}

// forgetOldSecrets deletes the journals whose rollback would restore an old value of a refreshed secret. Such a journal
// remains if an update wrote the new value first, so that the refresh had nothing to change.
func (r *run) forgetOldSecrets(ctx context.Context) error {
	files, _ := r.state.SecretFiles() // the engine has reported the records that can't be read
	restoresOld := func(j *journal.Journal) bool {
		return slices.ContainsFunc(r.work.configs[0].Files, func(f initconfig.File) bool {
			old, replaced := undo.OldContent(j, f.Name)
			current, _ := r.Secrets.Values(ctx, f.Secrets()) // the run has already read these secrets
			return replaced && files.HasOtherValue(f.Name, old, current)
		})
	}
	const reason = "that would bring back a secret which has been refreshed"
	for _, entry := range r.endedJournals(r.journal) {
		if err := r.discardIf(entry, restoresOld, reason); err != nil {
			return err
		}
	}
	return nil
}
