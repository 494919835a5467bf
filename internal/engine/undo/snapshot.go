package undo

import (
	"context"
	"slices"

	"example.com/cfn-bootstrap/initconfig"
	"example.com/cfn-bootstrap/internal/state/journal"
	"example.com/cfn-bootstrap/internal/sys/proc"
	"example.com/cfn-bootstrap/services"
)

// RecordServices journals the state of every service that the configs declare, and of the running units that would stop
// along with those. Call it before each change; it does nothing after the run's first.
func (r *Recorder) RecordServices(ctx context.Context, configs []*initconfig.Config, runner *proc.Runner) error {
	if r.hasServices {
		return nil
	}
	r.hasServices = true
	var queue, known []journal.ServiceState
	for _, c := range configs {
		for _, s := range c.Services {
			queue = append(queue, journal.ServiceState{Name: s.Name, Manager: s.Manager})
		}
	}
	managers := services.Managers{}
	defer managers.Close()
	for ; len(queue) > 0; queue = queue[1:] {
		s := queue[0]
		if slices.ContainsFunc(known, func(k journal.ServiceState) bool { return services.Same(k.Name, s.Name) }) {
			continue
		}
		manager, err := managers.Get(ctx, s.Manager, runner)
		if err == nil {
			s, err = stateOf(ctx, manager, s)
		}
		if err != nil { // a step may yet install its manager, and the step for the service has its own record
			runner.Log.Infof("A rollback will not know how service %s was before the run: %v", s.Name, err)
			continue
		}
		if s.Dependent && !s.Running {
			continue
		}
		known = append(known, s)
		for _, name := range manager.Dependents(ctx, s.Name) {
			queue = append(queue, journal.ServiceState{Name: name, Manager: s.Manager, Dependent: true})
		}
	}
	if ctx.Err() != nil || len(known) == 0 {
		return context.Cause(ctx)
	}
	return r.journal.Append(journal.Record{Services: known})
}

func stateOf(ctx context.Context, manager services.Manager, s journal.ServiceState) (journal.ServiceState, error) {
	status, err := manager.Status(ctx, s.Name)
	s.Running = status.Running
	s.Stopped = status.Stopped && !status.Changing
	s.Invocation = status.Invocation
	if !s.Dependent {
		s.Enabled = status.Enabled
		s.Disabled = status.Disabled
	}
	return s, err
}
