package engine

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"example.com/cfn-bootstrap/initconfig"
	"example.com/cfn-bootstrap/internal/engine/files"
	"example.com/cfn-bootstrap/internal/state/report"
)

// fileStep is the step for an entry under "files". It only stages the file.
// Staged files are committed together, which avoids a disk sync for each.
type fileStep struct {
	file       *initconfig.File
	download   *os.File
	difference *files.Plan
	// skipped is true if a refresh of secrets leaves the file alone.
	skipped bool
}

func (s *fileStep) entry() (string, initconfig.Entry) { return "files", s.file.Entry }

func (s *fileStep) plan(ctx context.Context, r *run) (p plan, err error) {
	if s.file.Source.Set {
		// Commit the earlier files before a retry, as one of them may be the CA certificate that the download needs.
		s.download, err = r.downloads.next(ctx, func() error { return r.commit(ctx) })
		if err != nil {
			return p, err
		}
	}
	s.difference, err = r.writer.Plan(ctx, *s.file, s.download)
	if err == nil && r.job.Refresh != nil {
		s.skipped, err = r.refreshSkipsFile(ctx, s)
	}
	if err != nil || s.skipped || s.difference.Empty() {
		return p, err
	}
	p.changes = []Change{s.describe(r)}
	if s.difference.Rewrite {
		r.restarts.noteFile(s.file.Name)
		p.triggers = []initconfig.Trigger{r.config.Target.Trigger("files", "", s.file.Name)}
	}
	return p, nil
}

func (s *fileStep) describe(r *run) Change {
	details := s.difference.Attributes
	switch {
	case s.difference.Rewrite && s.file.Link:
		details = []string{"link to " + s.file.Content.V}
	case s.difference.Rewrite && !s.difference.New:
		details = append([]string{"content"}, details...)
	}
	change := Change{
		Name: s.file.Name, Action: "change", Detail: strings.Join(details, ", "),
		Drift: r.DryRun && !writesFile(s.file.Name, r.later...),
	}
	if s.difference.New {
		change.Action = "create"
	}
	if r.Diff {
		change.Diff = s.difference.Diff()
	}
	return change
}

func (s *fileStep) apply(ctx context.Context, r *run) (report.Status, error) {
	if s.skipped {
		return report.Skipped, nil
	}
	r.noteSecretFile(s.file, s.difference)
	if err := r.noteFile(s.file.Name, s.difference); err != nil {
		return "", err
	}
	return report.Changed, r.writer.Apply(ctx, s.difference)
}

func (s *fileStep) release() {
	if s.download != nil {
		_ = s.download.Close()
	}
	s.difference = nil
}

// needsCommit reports whether the staged files must be committed before the next step is planned.
func (r *run) needsCommit(next step) bool {
	file, ok := next.(*fileStep)
	return !ok || r.writer.NeedsCommitBefore(*file.file)
}

// commitFiles calls [run.commit]. If any files are staged, it reports the commit as a step of its own.
func (r *run) commitFiles(ctx context.Context) error {
	if r.writer.Staged() == 0 {
		return r.commit(ctx)
	}
	id := report.StepID{Name: fmt.Sprintf("config %s, putting files in place", r.config.Name)}
	r.Report.Begin(id)
	r.Progress.Begin(id)
	if err := r.commit(ctx); err != nil {
		r.Report.End(report.Failed)
		return &stepError{id, r.config.Pos, err}
	}
	r.Report.End(report.Changed)
	return nil
}

func (r *run) commit(ctx context.Context) error {
	err := r.writer.Commit(ctx)
	if err == nil && len(r.uncommitted) > 0 {
		r.Log.Info("files:\n" + strings.Join(r.uncommitted, "\n"))
	}
	r.uncommitted = nil
	return err
}

// writesFile reports whether one of the configs has a file at path.
func writesFile(path string, configs ...*initconfig.Config) bool {
	byName := func(f initconfig.File, path string) int { return strings.Compare(f.Name, path) }
	return slices.ContainsFunc(configs, func(c *initconfig.Config) bool {
		_, found := slices.BinarySearchFunc(c.Files, path, byName)
		return found
	})
}
