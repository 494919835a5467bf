package run

import (
	"context"
	"time"

	"example.com/cfn-bootstrap/internal/app/metadata"
	"example.com/cfn-bootstrap/internal/app/session"
	"example.com/cfn-bootstrap/internal/engine"
	"example.com/cfn-bootstrap/internal/state"
)

// Preview returns the changes that a run would make, with diffs if diff is true. Secrets are masked in the changes and
// in the error. It writes no state and sends no signal.
func Preview(ctx context.Context, s *session.Session, o Options, diff bool) ([]engine.Change, error) {
	ctx, cancel := withTimeout(ctx, time.Now(), o.Timeout)
	defer cancel()
	s.RecallSecrets()
	h := newHost(s, state.OpenReadOnly(s.Paths))
	defer h.state.Close()
	selected, job, err := h.previewJob(ctx, o)
	if err != nil {
		return nil, err
	}
	e, err := h.newEngine(o, selected)
	if err != nil {
		return nil, err
	}
	e.DryRun = true
	e.Diff = diff
	stopWatching := s.Progress.Watch(s.Log)
	defer stopWatching()
	if err := s.Secrets.Load(ctx, e.References(selected.Configs)); err != nil {
		return nil, err
	}
	result, err := e.Run(ctx, job)
	for i, change := range result.Changes {
		result.Changes[i].Detail = s.Redactor.Message(change.Detail)
		result.Changes[i].Diff = s.Redactor.Output(change.Diff)
	}
	return result.Changes, s.Redactor.Error(err)
}

func (h *host) previewJob(ctx context.Context, o Options) (metadata.Selection, engine.Job, error) {
	if o.Refresh {
		return h.refreshJob(o)
	}
	m, err := metadata.Load(ctx, h.Session, o.Source)
	if err != nil {
		return metadata.Selection{}, engine.Job{}, err
	}
	selected, err := m.Select(h.Log, o.ConfigSets)
	if err != nil {
		return selected, engine.Job{}, err
	}
	job, err := h.newJob(o, selected)
	return selected, job, err
}
