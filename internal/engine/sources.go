package engine

import (
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"example.com/cfn-bootstrap/initconfig"
	"example.com/cfn-bootstrap/internal/engine/archive"
	"example.com/cfn-bootstrap/internal/state"
	"example.com/cfn-bootstrap/internal/state/report"
	"example.com/cfn-bootstrap/internal/state/stored"
	"example.com/cfn-bootstrap/internal/text/weburl"
)

type sourceStep struct {
	source initconfig.Source
	staged *archive.Plan
	drift  bool
	// record has what the earlier versions of the archive have put on the host.
	record state.Unpacked
}

func (s *sourceStep) entry() (string, initconfig.Entry) { return "sources", s.source.Entry }

func (s *sourceStep) plan(ctx context.Context, r *run) (plan, error) {
	f, err := s.open(ctx, r)
	if err != nil {
		return plan{}, err
	}
	defer f.Close()

	location := s.source.Location.V
	if s.record, err = s.recordFile(r).LoadOrZero(); err != nil && !r.DryRun {
		r.WarnState(err)
	}
	options := archive.Options{
		Dir: s.source.Name, DropTop: archive.HasThrowawayTop(location), Accounts: r.accounts, Log: r.Log,
		Earlier:  s.earlierMembers(r),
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
	if len(s.staged.Displaced) > 0 {
		detail += "; moves aside " + strings.Join(s.staged.Displaced, ", ")
	}
	return plan{
		changes:  []Change{{Name: s.source.Name, Action: "unpack", Detail: detail, Drift: s.drift}},
		triggers: []initconfig.Trigger{r.config.Target.Trigger("sources", "", s.source.Name)},
	}, nil
}

func (s *sourceStep) recordFile(r *run) stored.File[state.Unpacked] {
	return r.State.Unpacked().At(r.job.Resource, absolute(s.source.Name))
}

// earlierMembers returns what earlier versions of this archive have unpacked into the directory. It leaves out the
// members of any other config that still has an archive for the directory, as the two archives may be meant to coexist.
// Every other recorded config is assumed to be this config under an earlier name.
func (s *sourceStep) earlierMembers(r *run) (earlier archive.Members) {
	isSameDir := func(other initconfig.Source) bool { return absolute(other.Name) == absolute(s.source.Name) }
	for name, members := range s.record.Members {
		isAnother := func(c *initconfig.Config) bool {
			return c.Name == name && slices.ContainsFunc(c.Sources, isSameDir)
		}
		if name == r.config.Name || !slices.ContainsFunc(r.job.Declared, isAnother) {
			earlier = earlier.With(members)
		}
	}
	return earlier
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
	// The record only grows, so it stays valid whether the commit succeeds, is interrupted or is rolled back.
	if members := s.staged.Members(); len(members) != len(s.record.Members[r.config.Name]) {
		record := state.Unpacked{Resource: r.job.Resource, Members: map[string][]uint64{}}
		maps.Copy(record.Members, s.record.Members)
		record.Members[r.config.Name] = members
		r.WarnState(s.recordFile(r).SaveUnsynced(record))
	}
	return report.Changed, s.staged.Commit(ctx)
}

func (s *sourceStep) release() {
	if s.staged != nil {
		s.staged.Discard()
	}
	s.staged = nil
}
