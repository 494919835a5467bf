package engine

import (
	"context"
	"fmt"
	"os"
	"slices"

	"example.com/cfn-bootstrap/initconfig"
	"example.com/cfn-bootstrap/internal/engine/undo"
	"example.com/cfn-bootstrap/internal/state/journal"
	"example.com/cfn-bootstrap/internal/state/report"
	"example.com/cfn-bootstrap/internal/sys/systemd"
	"example.com/cfn-bootstrap/services"
)

type serviceStep struct {
	service  initconfig.Service
	manager  services.Manager
	status   services.Status
	restarts []pendingRestart
	actions  []services.Action
}

func (s *serviceStep) entry() (string, initconfig.Entry) { return "services", s.service.Entry }

func (s *serviceStep) plan(ctx context.Context, r *run) (p plan, err error) {
	s.restarts = r.restarts.due(s.service.Name)
	if r.isIdleInRefresh(s) {
		s.restarts, s.service.EnsureRunning = nil, initconfig.Value[bool]{}
	}
	if !s.service.Enabled.Set && !s.service.EnsureRunning.Set && len(s.restarts) == 0 {
		return p, nil
	}
	if s.manager, err = r.managers.Get(ctx, s.service.Manager, r.Runner); err != nil {
		return p, err
	}
	if s.status, err = s.manager.Status(ctx, s.service.Name); err != nil {
		return p, err
	}
	s.actions = slices.Concat(s.bootActions(), s.runActions())
	for _, action := range s.actions {
		change := Change{Name: s.service.Name, Action: string(action), Drift: s.isDrift(action, r.later)}
		p.changes = append(p.changes, change)
	}
	if len(s.actions) > 0 {
		p.undo = []journal.Record{undo.OfService(s.service, s.status, s.actions)}
	}
	if r.DryRun {
		r.restarts.clear(s.restarts)
	}
	return p, nil
}

func (s *serviceStep) bootActions() []services.Action {
	switch want := s.service.Enabled; {
	case want.V && !s.status.Enabled:
		return []services.Action{services.Enable}
	case want.Set && !want.V && !s.status.Disabled:
		return []services.Action{services.Disable}
	}
	return nil
}

func (s *serviceStep) runActions() []services.Action {
	full := s.service.Manager == "sysvinit" ||
		slices.ContainsFunc(s.restarts, func(p pendingRestart) bool { return p.Full })
	switch want := s.service.EnsureRunning; {
	case want.Set && !want.V && s.status.Stopped:
		return nil
	case want.Set && !want.V:
		return []services.Action{services.Stop}
	case len(s.restarts) > 0 && full:
		return []services.Action{services.Restart}
	case len(s.restarts) > 0:
		return []services.Action{services.Reload}
	case want.V && !s.status.Running:
		return []services.Action{services.Start}
	}
	return nil
}

// isDrift reports whether the need for an action means that the service differs from the Metadata.
// If a later config sets the same property of the service, that config decides.
func (s *serviceStep) isDrift(action services.Action, later []*initconfig.Config) bool {
	boot := action == services.Enable || action == services.Disable
	overruled := slices.ContainsFunc(later, func(c *initconfig.Config) bool {
		return slices.ContainsFunc(c.Services, func(other initconfig.Service) bool {
			decides := boot && other.Enabled.Set || !boot && other.EnsureRunning.Set
			return decides && services.Same(other.Name, s.service.Name)
		})
	})
	switch action {
	case services.Reload, services.Restart: // the change that triggers it is reported separately
		inherited := slices.ContainsFunc(s.restarts, func(p pendingRestart) bool { return p.inherited })
		return inherited || !overruled && s.service.EnsureRunning.V && !s.status.Running
	case services.Enable, services.Disable:
		return !overruled && s.status.Enabled != s.status.Disabled
	default:
		return !overruled
	}
}

func (s *serviceStep) apply(ctx context.Context, r *run) (report.Status, error) {
	for _, action := range s.actions {
		if err := r.actOnService(ctx, s.manager, action, s.service.Name); err != nil {
			return "", fmt.Errorf("cannot %s it: %w", action, err)
		}
	}
	r.restarts.clear(s.restarts)
	if len(s.runActions()) > 0 && !r.result.ReachedSetup && !runsIn(ctx, s.service.Name) {
		r.noteStarted(s)
	}
	return report.Changed, nil
}

// noteStarted updates [Result.Started].
// It looks at all the configs, since one may restart a service while another sets its ensureRunning.
func (r *run) noteStarted(s *serviceStep) {
	isSame := func(other initconfig.Service) bool { return services.Same(other.Name, s.service.Name) }
	r.result.Started = slices.DeleteFunc(r.result.Started, isSame)
	if mustRun(r.job.Configs, s.service.Name) {
		r.result.Started = append(r.result.Started, s.service)
	}
}

// mustRun reports whether the configs require the service to be running at the end of the run.
func mustRun(configs []*initconfig.Config, name string) bool {
	starts := func(entry initconfig.Service) bool { return entry.EnsureRunning.V }
	return slices.ContainsFunc(entriesFor(configs, name), starts) && !isStopped(configs, name)
}

func (e *Engine) actOnService(ctx context.Context, m services.Manager, action services.Action, name string) error {
	restart := action == services.Reload || action == services.Restart
	if restart && services.Same(name, "cfn-hup") && e.ReloadHup(ctx) {
		e.Log.Info("cfn-hup started this run, so it will reload afterwards instead of restarting now")
		return nil
	}
	if action == services.Start && services.Same(name, "cfn-hup") && runsIn(ctx, name) {
		e.Log.Info("cfn-hup is stopping, and waits for this run, so it is not started again")
		return nil
	}
	e.Owner.BeforeService(name)
	return m.Do(ctx, action, name)
}

// runsIn reports whether this process runs inside the named service.
func runsIn(ctx context.Context, name string) bool {
	own := systemd.ServiceOf(ctx, os.Getpid())
	return own != "" && services.Same(name, own)
}
