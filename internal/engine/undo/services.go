package undo

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"example.com/cfn-bootstrap/services"
)

// retire stops a service that was stopped before the run, and disables one that was disabled.
// That needs the unit files that the run wrote, so call it before those are restored.
func (r *rollback) retire(ctx context.Context, s *service) {
	if r.retired[s] && r.DryRun || r.RunsInService(s.Name) {
		return
	}
	r.retired[s] = true
	r.withService(ctx, s, func(ctx context.Context, m services.Manager, now services.Status) error {
		var actions []services.Action
		if s.needsStopping(now) {
			actions = append(actions, services.Stop)
		}
		if s.needsDisabling(now) {
			actions = append(actions, services.Disable)
		}
		if err := r.do(ctx, m, s, actions...); err != nil || len(actions) == 0 || r.DryRun {
			return err
		}
		now, err := m.Status(ctx, s.Name)
		stillRuns := s.Stopped && now.Running && !now.NoDaemon && !now.Queued
		if err == nil && (stillRuns || now.Enabled && s.needsDisabling(now)) {
			err = errors.New("it is still running or enabled, and was not before the run")
		}
		return err
	})
}

// retireServicesDefinedBy retires the services that the file at path defines, in case a command started them. Call it
// before undoing the record at index, which changed that file. It skips a service that the run acted on before that
// record, since undoing the earlier action will retire it.
func (r *rollback) retireServicesDefinedBy(ctx context.Context, path string, index int) {
	for _, s := range r.services {
		if services.DefinedBy(s.Name, path) && (len(s.actions) == 0 || s.firstRecord > index) {
			r.retire(ctx, s)
		}
	}
}

func (r *rollback) rereadUnits(ctx context.Context) {
	if r.DryRun {
		return
	}
	ctx, cancel := withLimit(ctx, defaultLimit)
	defer cancel()
	r.fail("systemd's view of its unit files", services.Reread(ctx, r.Runner))
}

// restoreServices returns every service to its state before the run, and checks that the running ones stay up.
// If reload is false, a running service is assumed to have loaded the restored files already.
func (r *rollback) restoreServices(ctx context.Context, reload bool) {
	found := map[*service]services.Status{}
	for _, s := range slices.Backward(r.services) {
		r.retire(ctx, s)
	}
	for _, s := range r.services {
		r.withService(ctx, s, func(_ context.Context, _ services.Manager, now services.Status) error {
			found[s] = now
			return nil
		})
	}
	revived := map[*service]bool{}
	for _, s := range r.services {
		r.withService(ctx, s, func(ctx context.Context, m services.Manager, now services.Status) error {
			if s.needsEnabling(now) {
				if err := r.do(ctx, m, s, services.Enable); err != nil {
					return err
				}
			}
			action, due := s.revival(found[s], now, reload)
			if !due {
				return nil
			}
			revived[s] = true
			return r.revive(ctx, m, s, action)
		})
	}
	if !r.DryRun {
		r.verifyServices(ctx, revived)
	}
}

func (r *rollback) revive(ctx context.Context, m services.Manager, s *service, action services.Action) error {
	r.result.Started = true
	if !r.DryRun {
		m.ForgetFailures(ctx, s.Name)
	}
	err := r.do(ctx, m, s, action)
	if !s.Running { // it was crashing before the run too, so it need not come up
		return nil
	}
	r.down[s] = err != nil
	return err
}

// withService calls use with a service's manager and status, and reports an error as the service's.
func (r *rollback) withService(
	ctx context.Context, s *service, use func(context.Context, services.Manager, services.Status) error,
) {
	ctx, cancel := withLimit(ctx, defaultLimit)
	defer cancel()
	manager, err := services.New(ctx, s.Manager, r.Runner)
	if err == nil {
		defer manager.Close()
		var status services.Status
		if status, err = manager.Status(ctx, s.Name); err == nil {
			err = use(ctx, manager, status)
		}
	}
	r.fail("service "+s.Name, err)
}

func (r *rollback) do(ctx context.Context, m services.Manager, s *service, actions ...services.Action) error {
	for _, action := range actions {
		description := fmt.Sprintf("%s service %s", action, s.Name)
		if err := r.act(description, func() error { return r.Act(ctx, m, action, s.Name) }); err != nil {
			return fmt.Errorf("cannot %s it: %w", action, err)
		}
	}
	return nil
}
