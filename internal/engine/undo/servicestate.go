package undo

import (
	"slices"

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
	// firstRecord is the index of the record of the first action. It is meaningful only if actions is not empty.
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

// needsStopping reports whether a service that was stopped before the run must be stopped again.
// A unit that is only changing state, as when a timer starts it, is left alone unless the run acted on it.
func (s *service) needsStopping(now services.Status) bool {
	return s.Stopped && !now.Stopped && (now.Running || s.wasActedOn())
}

// servicesToRestore returns the services that a rollback must restore, in the order in which they were declared.
func servicesToRestore(records []journal.Record) []*service {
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
	if !s.Enabled && !s.Disabled { // the first enable or disable implies the opposite state before the run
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

// revival returns the action that gets a service running on the restored files. due is false if none is needed. found
// is the service's status before the rollback started any service, and now is its current status.
func (s *service) revival(found, now services.Status, reload bool) (_ services.Action, due bool) {
	startedAgain := s.Invocation != "" && found.Invocation != s.Invocation && !s.Dependent
	switch {
	case s.Stopped:
		return "", false
	case !s.Running: // it was starting or crashing
		return services.Restart, s.wasActedOn() && reload
	case !now.Running && s.Dependent:
		return services.Start, true
	case !now.Running:
		return services.Restart, true
	case !reload, now.Invocation != found.Invocation: // it has just been restarted, along with one that it requires
		return "", false
	case startedAgain, s.got(services.Start, services.Stop, services.Restart), s.wasActedOn() && now.Changing:
		return services.Restart, true
	}
	return services.Reload, s.wasActedOn() // a reload was enough for the run too
}
