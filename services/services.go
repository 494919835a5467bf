// Package services enables, starts and stops services, under systemd or through init scripts.
//
// It is wired with this module's internal types, and is not an API for other programs.
package services

import (
	"context"
	"errors"
	"os"
	"path"
	"slices"
	"strings"

	"example.com/cfn-bootstrap/internal/proc"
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
}

// Manager is one service manager.
type Manager interface {
	// Status changes nothing.
	Status(ctx context.Context, name string) (Status, error)
	// Do returns once the action has finished.
	Do(ctx context.Context, action Action, name string) error
	Close()
}

// New returns the manager for a key under "services". On a host that runs systemd, that is systemd for either key.
func New(ctx context.Context, key string, runner *proc.Runner) (Manager, error) {
	if _, err := os.Stat("/run/systemd/system"); err == nil {
		return connectSystemd(ctx, runner)
	}
	if key == "sysvinit" {
		return initScripts{runner, "/etc"}, nil
	}
	if _, ok := proc.FindTool("systemctl"); !ok {
		return nil, errors.New(`this host has no systemd; for an init script, use "sysvinit"`)
	}
	return systemctl{runner}, nil
}

// unitName adds the suffix that systemctl would.
func unitName(name string) string {
	if slices.Contains([]string{
		".service", ".socket", ".timer", ".target", ".path", ".mount", ".automount", ".swap", ".slice", ".scope", ".device",
	}, path.Ext(name)) {
		return name
	}
	return name + ".service"
}

// Same reports whether two names mean one service.
func Same(a, b string) bool { return unitName(a) == unitName(b) }

// DefinedBy reports whether file is the service's unit file, its template's, or a drop-in for either.
func DefinedBy(name, file string) bool {
	unit := unitName(name)
	template := unit
	if prefix, _, ok := strings.Cut(unit, "@"); ok {
		template = prefix + "@" + path.Ext(unit)
	}
	if dir, ok := strings.CutSuffix(path.Dir(file), ".d"); ok && (path.Base(dir) == unit || path.Base(dir) == template) {
		return true
	}
	return path.Base(file) == unit || path.Base(file) == template
}

// bootStatus reads a UnitFileState, as `systemctl is-enabled` prints it.
func bootStatus(state string) (enabled, disabled bool) {
	switch state {
	case "enabled", "alias":
		return true, false
	case "static", "generated", "transient":
		return true, true
	case "indirect", "linked":
		return false, false
	}
	return false, true
}
