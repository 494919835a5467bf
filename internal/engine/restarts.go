package engine

import (
	"slices"

	"example.com/cfn-bootstrap/initconfig"
	"example.com/cfn-bootstrap/internal/state"
	"example.com/cfn-bootstrap/services"
)

// restarts tracks which services are owed a restart. A debt is written down
// before the change that causes it, so that no failure or kill can lose it.
type restarts struct {
	state *state.Dir
	// selected names the configs of this run.
	selected map[string]*initconfig.Config
	owed     []debt
	loaded   bool

	config   *initconfig.Config
	watchers map[initconfig.Trigger][]string
	// redefined holds the services whose unit file this config has changed.
	redefined map[string]bool
}

type debt struct {
	state.Restart
	// inherited tells that an earlier run left it.
	inherited bool
}

func newRestarts(dir *state.Dir, configs []*initconfig.Config) *restarts {
	r := &restarts{state: dir, selected: map[string]*initconfig.Config{}}
	for _, c := range configs {
		r.selected[c.Name] = c
	}
	return r
}

func (r *restarts) begin(c *initconfig.Config) {
	if !r.loaded {
		for _, restart := range r.state.Owed() {
			r.owed = append(r.owed, debt{restart, true})
		}
		r.loaded = true
	}
	r.config, r.watchers, r.redefined = c, map[initconfig.Trigger][]string{}, map[string]bool{}
	for _, s := range c.Services {
		for _, t := range s.Triggers {
			r.watchers[t.V] = append(r.watchers[t.V], s.Name)
		}
	}
}

// setOff records the restarts that a change is about to make due.
func (r *restarts) setOff(t initconfig.Trigger) {
	for _, service := range r.watchers[t] {
		r.owe(service, t.Section == "packages" || r.redefined[service])
	}
}

// noteFile hears of each file that is about to change. A new unit file doesn't call for a restart, but makes one a full one.
func (r *restarts) noteFile(path string) {
	for _, s := range r.config.Services {
		if services.DefinedBy(s.Name, path) {
			if r.redefined[s.Name] = true; r.index(s.Name) >= 0 {
				r.owe(s.Name, true)
			}
		}
	}
}

func (r *restarts) index(service string) int {
	return slices.IndexFunc(r.owed, func(d debt) bool { return d.Config == r.config.Name && d.Service == service })
}

func (r *restarts) owe(service string, full bool) {
	i := r.index(service)
	if i < 0 {
		i, r.owed = len(r.owed), append(r.owed, debt{Restart: state.Restart{Config: r.config.Name, Service: service}})
	} else if r.owed[i].Full || !full {
		return
	}
	r.owed[i].Full = full
	r.state.Owe(r.owed[i].Restart)
}

// due returns the debts that fall to a service's entry in this config: its
// own, and those of configs that this run will not come to.
func (r *restarts) due(service string) []debt {
	return slices.DeleteFunc(slices.Clone(r.owed), func(d debt) bool {
		same := func(s initconfig.Service) bool { return services.Same(s.Name, service) }
		debtor := r.selected[d.Config]
		return !services.Same(d.Service, service) || debtor != nil && debtor != r.config && slices.ContainsFunc(debtor.Services, same)
	})
}

func (r *restarts) settle(debts []debt) {
	for _, d := range debts {
		r.state.Settle(d.Restart)
	}
	r.owed = slices.DeleteFunc(r.owed, func(d debt) bool { return slices.Contains(debts, d) })
}
