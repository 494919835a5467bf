package undo

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"example.com/cfn-bootstrap/initconfig"
	"example.com/cfn-bootstrap/internal/state/journal"
	"example.com/cfn-bootstrap/services"
)

// OfService returns the record of actions that are about to be done to a service.
func OfService(s initconfig.Service, before services.Status, actions []services.Action) journal.Record {
	record := journal.Service{Name: s.Name, Manager: s.Manager, WasRunning: !before.Stopped}
	for _, action := range actions {
		record.Actions = append(record.Actions, string(action))
	}
	return journal.Record{Service: &record}
}

// service is a service's state before the run, and what the run then did to it.
type service struct {
	journal.ServiceState
	actions []services.Action
	// firstRecord is the index of the first record of an action, if there are any.
	firstRecord int
}

func (s *service) got(actions ...services.Action) bool {
	return slices.ContainsFunc(s.actions, func(a services.Action) bool { return slices.Contains(actions, a) })
}

// wasActedOn reports whether the run started, stopped or reloaded the service.
func (s *service) wasActedOn() bool {
	return s.got(services.Start, services.Stop, services.Reload, services.Restart)
}

func (s *service) needsEnabling(now services.Status) bool {
	return s.Enabled && !s.Disabled && !now.Enabled
}

func (s *service) needsDisabling(now services.Status) bool {
	return s.Disabled && !s.Enabled && !now.Disabled && (now.Enabled || s.got(services.Enable))
}

// needsStopping leaves alone a unit that is only passing through a job, as one that a timer starts does.
func (s *service) needsStopping(now services.Status) bool {
	return s.Stopped && !now.Stopped && (now.Running || s.wasActedOn())
}

// earlierServices returns the services that a rollback answers for, in the order in which they were declared.
func earlierServices(records []journal.Record) []*service {
	var all []*service
	for i, record := range records {
		for _, state := range record.Services {
			if findService(all, state.Name) == nil {
				all = append(all, &service{ServiceState: state})
			}
		}
		acted := record.Service
		if acted == nil {
			continue
		}
		s := findService(all, acted.Name)
		if s == nil { // no config declares it, or its state could not be had before the run
			s = &service{ServiceState: journal.ServiceState{
				Name: acted.Name, Manager: acted.Manager, Running: acted.WasRunning, Stopped: !acted.WasRunning,
			}}
			all = append(all, s)
		}
		if len(s.actions) == 0 {
			s.firstRecord = i
		}
		for _, action := range acted.Actions {
			s.note(services.Action(action))
		}
	}
	return all
}

func (s *service) note(action services.Action) {
	s.actions = append(s.actions, action)
	s.Dependent = false
	if !s.Enabled && !s.Disabled { // the first such action tells how it was
		s.Enabled = action == services.Disable
		s.Disabled = action == services.Enable
	}
}

func findService(all []*service, name string) *service {
	if i := slices.IndexFunc(all, func(s *service) bool { return services.Same(s.Name, name) }); i >= 0 {
		return all[i]
	}
	return nil
}

// retire stops and disables a service if it was so before the run. That takes the run's own unit files.
func (r *rollback) retire(ctx context.Context, s *service) {
	if r.retired[s] && r.DryRun || r.MustSpare(s.Name) {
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
		if err == nil && (s.Stopped && now.Running && !now.NoDaemon && !now.Queued || s.needsDisabling(now) && now.Enabled) {
			err = errors.New("it is still running or enabled, and was not before the run")
		}
		return err
	})
}

// retireServicesDefinedBy comes before a record's change to a unit's file is undone, in case it was a command that
// started the unit. One that the run had acted on before that record has a turn of its own still to come.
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

// restoreServices takes every service to its earlier state, on the earlier files, and checks that it stays there.
// Without reload, a service that runs is taken to have those files loaded already.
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
		r.compareServices(ctx, revived)
	}
}

// revival returns the action, if any is due, that has a service running on the earlier files.
// found is its status before the rollback started any service, and now its status at its own turn.
func (s *service) revival(found, now services.Status, reload bool) (_ services.Action, due bool) {
	startedAgain := s.Invocation != "" && found.Invocation != s.Invocation && !s.Dependent
	switch {
	case s.Stopped, !s.Running && !(s.wasActedOn() && reload):
		return "", false
	case !now.Running && s.Dependent:
		return services.Start, true
	case !now.Running:
		return services.Restart, true
	case !reload, now.Invocation != found.Invocation: // it has just been restarted, along with one that it requires
		return "", false
	case startedAgain, s.got(services.Start, services.Stop, services.Restart), s.wasActedOn() && now.Changing:
		return services.Restart, true
	}
	return services.Reload, s.wasActedOn() // the gentler way was enough for the run too
}

func (r *rollback) revive(ctx context.Context, m services.Manager, s *service, action services.Action) error {
	r.result.Started = true
	if !r.DryRun {
		services.ForgetFailures(ctx, m, s.Name)
	}
	err := r.do(ctx, m, s, action)
	if !s.Running { // it was crashing before the run too, so it need not come up
		return nil
	}
	r.down[s] = err != nil
	return err
}

// compareServices watches the services that were running before the run, for the run's settle period.
// One that the run's files bring down only now gets a restart of its own.
func (r *rollback) compareServices(ctx context.Context, revived map[*service]bool) {
	watched := slices.DeleteFunc(slices.Clone(r.services), func(s *service) bool { return !s.Running || r.down[s] })
	for len(watched) > 0 {
		var again []*service
		for i, err := range r.watchAll(ctx, watched) {
			s := watched[i]
			switch {
			case err != nil && revived[s]:
				r.down[s] = true
				r.fail("service "+s.Name, fmt.Errorf("it was running before the run, but %w", err))
			case err != nil:
				revived[s] = true
				again = append(again, s)
				r.withService(ctx, s, func(ctx context.Context, m services.Manager, _ services.Status) error {
					return r.revive(ctx, m, s, services.Restart)
				})
			}
		}
		watched = again
	}
}

func (r *rollback) watchAll(ctx context.Context, watched []*service) []error {
	settle := r.Journal.Header.CheckSettle
	ctx, cancel := withLimit(ctx, defaultLimit+2*settle)
	defer cancel()
	errs := make([]error, len(watched))
	var group sync.WaitGroup
	for i, s := range watched {
		group.Go(func() { errs[i] = services.StaysUp(ctx, s.Manager, s.Name, settle, r.Runner) })
	}
	group.Wait()
	return errs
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
		err := r.act(fmt.Sprintf("%s service %s", action, s.Name), func() error { return r.Act(ctx, m, action, s.Name) })
		if err != nil {
			return fmt.Errorf("cannot %s it: %w", action, err)
		}
	}
	return nil
}
