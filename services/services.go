// Package services enables, starts and stops services, under systemd, through init scripts, or on Windows.
// Start at [Manager] and [New].
package services

import (
	"context"
	"path"
	"slices"
	"strings"

	"example.com/cfn-bootstrap/internal/sys/proc"
)

// Action is something to do to a service. Its value is systemctl's word for it.
type Action string

// The actions. Reload and Restart start a service that isn't running.
const (
	Enable  Action = "enable"
	Disable Action = "disable"
	Start   Action = "start"
	Stop    Action = "stop"
	Reload  Action = "reload-or-restart"
	Restart Action = "restart"
)

// Status is a service's state. In each pair, both can be false or true: a unit that is starting is
// neither running nor stopped, and one that can't be enabled needs neither enabling nor disabling.
// A service that doesn't exist is stopped and disabled.
type Status struct {
	Running, Stopped  bool
	Enabled, Disabled bool
	// Invocation changes each time the service is started, but not on a reload. It is "" if unknown.
	Invocation string
	// Changing is true if the service has a systemd job, or is starting, reloading or stopping.
	Changing bool
	// Queued is true if the service's job is waiting for the job of the unit that this process runs in.
	Queued bool
	// NoDaemon is true if the service is not expected to keep running, or if there is no way to tell whether it runs.
	// That covers a oneshot unit that has finished, an init script without a status verb, and a unit on a host where
	// systemd isn't running.
	NoDaemon bool
}

// Manager is one service manager.
type Manager interface {
	// Status returns a service's state, and changes nothing. A service that doesn't exist is not an error.
	Status(ctx context.Context, name string) (Status, error)
	// Do carries out an action, and waits for it to finish.
	// If the action can't finish until this process has ended, Do logs that and returns nil.
	Do(ctx context.Context, action Action, name string) error
	// Dependents returns the services and sockets that stop along with the named one, as far as they are known.
	Dependents(ctx context.Context, name string) []string
	// ForgetFailures keeps a service's earlier crashes from counting against its next start.
	ForgetFailures(ctx context.Context, name string)
	Close()

	// lastLines returns the end of a service's log, if the manager keeps one.
	lastLines(ctx context.Context, name string) []string
}

// withoutSystemd gives the other managers empty versions of the methods that only matter under a running systemd.
// Windows, for example, refuses to stop a service that has running dependents, and starts a service however often it
// has failed.
type withoutSystemd struct{}

func (withoutSystemd) Dependents(context.Context, string) []string { return nil }
func (withoutSystemd) ForgetFailures(context.Context, string)      {}
func (withoutSystemd) lastLines(context.Context, string) []string  { return nil }

// Managers holds the managers in use, by their key under "services".
type Managers map[string]Manager

// Get returns the manager for a key, creating it with [New] on first use.
func (m Managers) Get(ctx context.Context, key string, runner *proc.Runner) (Manager, error) {
	if m[key] == nil {
		manager, err := New(ctx, key, runner)
		if err != nil {
			return nil, err
		}
		m[key] = manager
	}
	return m[key], nil
}

// Close closes every manager, and empties the map, which can then be used again.
func (m Managers) Close() {
	for _, manager := range m {
		manager.Close()
	}
	clear(m)
}

// unitName adds the suffix that systemctl would.
func unitName(name string) string {
	if slices.Contains([]string{
		".service", ".socket", ".timer", ".target", ".path", ".mount", ".automount", ".swap", ".slice", ".scope",
		".device",
	}, path.Ext(name)) {
		return name
	}
	return name + ".service"
}

// IsDefinition reports whether systemd may read file: a unit, a drop-in, a link to a unit, or an init script.
func IsDefinition(file string) bool {
	dir := path.Dir(file)
	return unitName(file) == file || strings.Contains(file, "/systemd/") || path.Base(dir) == "init.d"
}

// DefinedBy reports whether file is the service's unit file, its template's, a drop-in for either,
// or its init script.
func DefinedBy(name, file string) bool {
	unit := unitName(name)
	template := unit
	if prefix, _, ok := strings.Cut(unit, "@"); ok {
		template = prefix + "@" + path.Ext(unit)
	}
	dir, base := path.Base(path.Dir(file)), path.Base(file)
	isScript := dir == "init.d" && unitName(base) == unit
	return base == unit || base == template || dir == unit+".d" || dir == template+".d" || isScript
}
