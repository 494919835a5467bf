package engine

import (
	"context"
	"fmt"
	"os"
	"strings"

	"example.com/cfn-bootstrap/initconfig"
	"example.com/cfn-bootstrap/internal/engine/archive"
	"example.com/cfn-bootstrap/internal/format/weburl"
	"example.com/cfn-bootstrap/internal/state"
	"example.com/cfn-bootstrap/internal/state/report"
	"example.com/cfn-bootstrap/internal/state/stored"
)

type sourceStep struct {
	source initconfig.Source
	staged *archive.Plan
	drift  bool
	// record has what the earlier versions of the archive have put on the host, and known counts that.
	record stored.File[state.Unpacked]
	known  int
}

func (s *sourceStep) entry() (string, initconfig.Entry) { return "sources", s.source.Entry }

func (s *sourceStep) plan(ctx context.Context, r *run) (plan, error) {
	f, err := s.open(ctx, r)
	if err != nil {
		return plan{}, err
	}
	defer f.Close()

	location := s.source.Location.V
	s.record = r.State.Unpacked(r.job.Resource, r.config.Name, absolute(s.source.Name))
	earlier, err := s.record.LoadOrZero()
	if err != nil && !r.DryRun {
		r.WarnState(err)
	}
	s.known = len(earlier.Members)
	options := archive.Options{
		Dir: s.source.Name, DropTop: archive.HasThrowawayTop(location), Accounts: r.accounts, Log: r.Log,
		Earlier:  earlier.Members,
		OnMember: func(path string, differs bool) { s.noteMember(r, path, differs) },
	}
	if !r.DryRun {
		options.Batch = r.batch
	}
	if s.staged, err = archive.Prepare(ctx, f, options); err != nil {
		return plan{}, fmt.Errorf("cannot unpack %s: %w", weburl.Redact(location), err)
	}
	if s.staged.Changed == 0 {
		return plan{}, nil
	}
	detail := strings.Join(s.staged.Examples, ", ")
	if more := s.staged.Changed - len(s.staged.Examples); more > 0 {
		detail += fmt.Sprintf(" and %d more", more)
	}
	return plan{
		changes:  []Change{{Name: s.source.Name, Action: "unpack", Detail: detail, Drift: s.drift}},
		triggers: []initconfig.Trigger{r.config.Target.Trigger("sources", "", s.source.Name)},
	}, nil
}

func (s *sourceStep) open(ctx context.Context, r *run) (*os.File, error) {
	if weburl.Is(s.source.Location.V) {
		return r.downloads.next(ctx, nil)
	}
	return archive.Open(s.source.Location.V)
}

func (s *sourceStep) noteMember(r *run, path string, differs bool) {
	r.Progress.Alive()
	if !differs {
		return
	}
	r.restarts.noteFile(path)
	if r.DryRun && !writesFile(path, r.config) && !writesFile(path, r.later...) {
		s.drift = true
	}
}

func (s *sourceStep) apply(ctx context.Context, r *run) (report.Status, error) {
	// The record only grows, so it holds whether the commit is made, cut off or undone.
	if members := s.staged.Members(); len(members) != s.known {
		r.WarnState(s.record.SaveUnsynced(state.Unpacked{Members: members}))
	}
	return report.Changed, s.staged.Commit(ctx)
}

func (s *sourceStep) release() {
	if s.staged != nil {
		s.staged.Discard()
	}
	s.staged = nil
}
