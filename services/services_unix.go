//go:build unix

package services

import (
	"context"
	"errors"
	"strings"

	"example.com/cfn-bootstrap/internal/sys/proc"
	"example.com/cfn-bootstrap/internal/sys/systemd"
)

// New returns the manager for a key under "services": "systemd" or "sysvinit".
// On a host that runs systemd, both keys get systemd. The caller must close the manager.
func New(ctx context.Context, key string, runner *proc.Runner) (Manager, error) {
	if systemd.Booted() {
		return connectSystemd(ctx, runner)
	}
	if key == "sysvinit" {
		return initScripts{runner: runner, etc: "/etc"}, nil
	}
	if _, ok := proc.FindTool("systemctl"); !ok {
		return nil, errors.New(`this host has no systemd; for an init script, use "sysvinit"`)
	}
	return systemctl{runner: runner}, nil
}

// Same reports whether two names mean one service.
func Same(a, b string) bool { return unitName(a) == unitName(b) }

func isTemplate(name string) bool { return strings.Contains(unitName(name), "@.") }

// bootStatus interprets a UnitFileState, as `systemctl is-enabled` prints it.
// See [Status] for when both results are equal.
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
