package engine

import (
	"context"
	"errors"
	"maps"
	"slices"

	"example.com/cfn-bootstrap/initconfig"
	"example.com/cfn-bootstrap/internal/engine/files"
	"example.com/cfn-bootstrap/internal/state/report"
	"example.com/cfn-bootstrap/internal/sys/atomicfile"
	"example.com/cfn-bootstrap/services"
)

var errEdited = errors.New("it keeps its old secret, since a command or a person has edited it; " +
	"a whole run would replace it")

// Refresh marks a job that only brings secrets up to date. Its one config comes from [RefreshConfig].
type Refresh struct {
	// Altered is the [Result.Altered] of the run that applied the configs.
	Altered map[string]atomicfile.Fingerprint
}

// RefreshConfig returns the config that a refresh of secrets runs. It has each file whose last entry in configs
// contains a secret, and the services that any of the configs restarts when such a file changes.
func RefreshConfig(configs []*initconfig.Config) *initconfig.Config {
	refresh := &initconfig.Config{Entry: initconfig.Entry{Name: "--refresh-secrets"}}
	last := map[string]initconfig.File{}
	for _, c := range configs {
		refresh.Target = c.Target
		for _, f := range c.Files {
			last[c.Target.PathKey(f.Name)] = f
		}
	}
	maps.DeleteFunc(last, func(_ string, f initconfig.File) bool { return !f.HasSecrets })
	for _, key := range slices.Sorted(maps.Keys(last)) {
		refresh.Files = append(refresh.Files, last[key])
	}
	isUnrelated := func(t initconfig.Value[initconfig.Trigger]) bool {
		return t.V.Section != "files" || !last[t.V.Name].HasSecrets
	}
	for _, c := range configs {
		for _, s := range c.Services {
			s.Triggers = slices.DeleteFunc(slices.Clone(s.Triggers), isUnrelated)
			if len(s.Triggers) > 0 && !isStopped(configs, s.Name) {
				runs := mustRun(configs, s.Name)
				s.Enabled, s.EnsureRunning = initconfig.Value[bool]{}, initconfig.Value[bool]{V: runs, Set: runs}
				refresh.Services = withService(refresh.Services, s)
			}
		}
	}
	return refresh
}

// withService adds an entry, or its triggers to an earlier entry for the same service.
func withService(all []initconfig.Service, s initconfig.Service) []initconfig.Service {
	i := slices.IndexFunc(all, func(other initconfig.Service) bool { return services.Same(other.Name, s.Name) })
	if i < 0 {
		return append(all, s)
	}
	all[i].Triggers = append(all[i].Triggers, s.Triggers...)
	return all
}

// isIdleInRefresh reports whether this is a refresh that has no reason to touch the service.
// A restart left pending by a failed update doesn't count as a reason, since it would load that update's files.
func (r *run) isIdleInRefresh(s *serviceStep) bool {
	isOwn := func(p pendingRestart) bool { return p.Config == r.config.Name }
	return r.job.Refresh != nil && !slices.ContainsFunc(s.restarts, isOwn)
}

// noteSecretFile remembers the attributes that a file with a secret is given, for [run.findAltered].
func (r *run) noteSecretFile(f *initconfig.File, p *files.Plan) {
	delete(r.secretFiles, f.Name)
	if f.HasSecrets {
		r.secretFiles[f.Name] = p.Wanted()
	}
}

// findAltered notes the files with secrets that the run's commands have removed, or given another mode or owner.
// A refresh runs no command, so it must not undo their work.
func (r *run) findAltered() {
	r.result.Altered = map[string]atomicfile.Fingerprint{}
	for name, written := range r.secretFiles {
		left, err := atomicfile.Stat(name)
		if err == nil && (left.Kind == atomicfile.Absent || left.Attributes != written) {
			r.result.Altered[name] = left
		}
	}
}

// refreshSkipsFile reports whether a refresh must leave a file alone. A refresh rewrites a file only to give it a new
// secret value, and only if that overwrites nobody's edit. Edited files that lack the new value are added to r.stale.
func (r *run) refreshSkipsFile(ctx context.Context, s *fileStep) (bool, error) {
	left, altered := r.job.Refresh.Altered[s.file.Name]
	if altered && left.Kind == atomicfile.Absent { // it was meant to be there only during the run
		return true, nil
	}
	if altered {
		s.difference.KeepAttributes(left.Attributes)
	}
	freshness, err := r.writer.Freshness(ctx, s.difference)
	if freshness == files.Edited {
		r.stale = append(r.stale, s)
	}
	return freshness != files.Outdated, err
}

// failStale records a failed step for each file that only a whole run can bring up to date, and returns their errors.
func (r *run) failStale() error {
	var errs []error
	for _, s := range r.stale {
		id := r.idOf(s)
		r.Report.Begin(id)
		r.Report.End(report.Failed)
		errs = append(errs, &stepError{id, s.file.Pos, errEdited})
	}
	return errors.Join(errs...)
}
