package engine

import (
	"slices"

	"example.com/cfn-bootstrap/initconfig"
	"example.com/cfn-bootstrap/internal/state"
	"example.com/cfn-bootstrap/internal/state/journal"
	"example.com/cfn-bootstrap/services"
)

// restarts tracks which services have a restart pending.
// Each is written down before the change that causes it, so that no failure or kill can lose it.
type restarts struct {
	run *run
	// selected holds this run's configs, by name.
	selected map[string]*initconfig.Config
	pending  []pendingRestart

	config   *initconfig.Config
	watchers map[initconfig.Trigger][]string
	// redefined holds the services whose unit file this config has changed.
	redefined map[string]bool
}

type pendingRestart struct {
	state.Restart
	// inherited is true if an earlier run left the restart pending.
	inherited bool
}

func newRestarts(run *run, configs []*initconfig.Config) *restarts {
	r := &restarts{run: run, selected: map[string]*initconfig.Config{}}
	for _, c := range configs {
		r.selected[c.Name] = c
	}
	inherited, err := run.State.PendingRestarts()
	run.WarnState(err)
	for _, restart := range inherited {
		r.pending = append(r.pending, pendingRestart{restart, true})
	}
	return r
}

func (r *restarts) beginConfig(c *initconfig.Config) {
	r.config = c
	r.redefined = map[string]bool{}
	r.watchers = watchersOf(c)
}

// watchersOf returns the services that each trigger of a config restarts.
func watchersOf(c *initconfig.Config) map[initconfig.Trigger][]string {
	watchers := map[initconfig.Trigger][]string{}
	for _, s := range c.Services {
		for _, t := range s.Triggers {
			watchers[t.V] = append(watchers[t.V], s.Name)
		}
	}
	return watchers
}

// markChanged records a pending restart for each service that watches t. Call it before making the change.
func (r *restarts) markChanged(t initconfig.Trigger) {
	for _, service := range r.watchers[t] {
		r.add(service, t.Section == "packages" || r.redefined[service], t.Section)
	}
}

// noteFile is called for each file that is about to change.
// A changed unit file doesn't itself trigger a restart, but it turns any reload of its service into a full restart.
func (r *restarts) noteFile(path string) {
	for _, s := range r.config.Services {
		if !services.DefinedBy(s.Name, path) {
			continue
		}
		r.redefined[s.Name] = true
		if r.index(s.Name) >= 0 {
			r.add(s.Name, true, "files")
		}
	}
}

func (r *restarts) index(service string) int {
	return slices.IndexFunc(r.pending, func(p pendingRestart) bool {
		return p.Config == r.config.Name && p.Service == service
	})
}

// add records a pending restart, or upgrades one to a full restart. section is the config section that causes it.
func (r *restarts) add(service string, full bool, section string) {
	restart := state.Restart{Config: r.config.Name, Service: service, Full: full}
	switch i := r.index(service); {
	case i < 0:
		r.pending = append(r.pending, pendingRestart{Restart: restart})
		if r.run.undo != nil && (section == "files" || section == "sources") {
			r.run.Journal.Note(journal.Record{Restart: &journal.Restart{Config: restart.Config, Service: service}})
		}
	case full && !r.pending[i].Full:
		r.pending[i].Full = true
	default:
		return
	}
	if !r.run.DryRun {
		r.run.WarnState(r.run.State.AddRestart(restart))
	}
}

// due returns the pending restarts that the service's step in the current config must carry out. That is all of the
// service's restarts, except those of another config in this run that has its own entry for the service.
func (r *restarts) due(service string) []pendingRestart {
	same := func(s initconfig.Service) bool { return services.Same(s.Name, service) }
	return slices.DeleteFunc(slices.Clone(r.pending), func(p pendingRestart) bool {
		owner := r.selected[p.Config]
		elsewhere := owner != nil && owner != r.config && slices.ContainsFunc(owner.Services, same)
		return elsewhere || !services.Same(p.Service, service)
	})
}

func (r *restarts) clear(done []pendingRestart) {
	r.pending = slices.DeleteFunc(r.pending, func(p pendingRestart) bool { return slices.Contains(done, p) })
	if r.run.DryRun {
		return
	}
	for _, p := range done {
		r.run.WarnState(r.run.State.ClearRestart(p.Restart))
	}
}
