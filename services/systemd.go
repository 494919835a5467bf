//go:build unix

package services

import (
	"cmp"
	"context"
	"encoding/hex"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/coreos/go-systemd/v22/dbus"

	"example.com/cfn-bootstrap/internal/retry"
	"example.com/cfn-bootstrap/internal/sys/proc"
	"example.com/cfn-bootstrap/internal/sys/systemd"
)

// systemdManager drives a running systemd, for native units and init scripts alike.
type systemdManager struct {
	runner  *proc.Runner
	scripts initScripts
	conn    *dbus.Conn
	// own returns the service that this process runs in, or "". The result is cached.
	own func() string
	// reloaded is true if systemd has reread its unit files since they last may have changed.
	reloaded bool
}

func connectSystemd(ctx context.Context, runner *proc.Runner) (*systemdManager, error) {
	s := &systemdManager{runner: runner, scripts: initScripts{runner: runner, etc: "/etc"}}
	s.own = sync.OnceValue(func() string { return systemd.ServiceOf(ctx, os.Getpid()) })
	return s, s.connect(ctx)
}

func (s *systemdManager) connect(ctx context.Context) error {
	err := retry.Policy{Tries: 6, First: 100 * time.Millisecond}.Do(ctx, func() error {
		conn, err := systemd.Connect(ctx)
		if err != nil {
			return retry.Again(err)
		}
		s.conn = conn
		return nil
	})
	if err != nil {
		return fmt.Errorf("cannot reach systemd: %w", err)
	}
	return nil
}

func (s *systemdManager) Close() {
	if s.conn != nil {
		s.conn.Close()
	}
}

// unit holds the properties of a systemd unit that this package uses.
type unit struct {
	id, active, sub, fileState string
	invocation                 string
	found, hasJob              bool
	// pulledIn is true if another unit starts this one.
	pulledIn bool
	// native is false for a unit that is generated from an init script, or not loaded at all.
	native bool
}

func (s *systemdManager) unit(ctx context.Context, name string) (unit, error) {
	properties, err := s.conn.GetUnitPropertiesContext(ctx, unitName(name))
	return parseUnit(properties), err
}

func parseUnit(p systemd.Properties) unit {
	text := func(name string) string { return systemd.Get[string](p, name) }
	job := systemd.Get[[]any](p, "Job") // its id and its path
	lists := func(name string) bool { return len(systemd.Get[[]string](p, name)) > 0 }
	return unit{
		id: text("Id"), active: text("ActiveState"), sub: text("SubState"), fileState: text("UnitFileState"),
		invocation: invocation(p),
		found:      text("LoadState") != "not-found",
		pulledIn:   slices.ContainsFunc([]string{"WantedBy", "RequiredBy", "BoundBy", "TriggeredBy"}, lists),
		hasJob:     len(job) > 0 && job[0] != uint32(0),
		native:     text("LoadState") != "not-found" && !strings.Contains(text("SourcePath"), "/init.d/"),
	}
}

func invocation(p systemd.Properties) string {
	if id := systemd.Get[[]byte](p, "InvocationID"); len(id) > 0 {
		return hex.EncodeToString(id)
	}
	// systemd before version 232 has no InvocationID, so use the start times.
	if since := systemd.Get[uint64](p, "ActiveEnterTimestampMonotonic"); since > 0 {
		return fmt.Sprint(systemd.Get[uint64](p, "InactiveExitTimestampMonotonic"), "-", since)
	}
	return ""
}

func (u unit) status() Status {
	status := Status{
		Running:    u.active == "active" || u.active == "reloading",
		Stopped:    u.active == "inactive" || u.active == "failed",
		Invocation: u.invocation,
	}
	status.Changing = u.hasJob || u.active != "active" && !status.Stopped
	return status
}

func (s *systemdManager) Status(ctx context.Context, name string) (Status, error) {
	if isTemplate(name) { // it has no state, but can be enabled
		return systemctl{runner: s.runner}.Status(ctx, name)
	}
	u, err := s.unit(ctx, name)
	if err != nil {
		return Status{}, err
	}
	status := u.status()
	status.Queued = u.hasJob && s.blocker(ctx, u.id) != ""
	status.NoDaemon = u.active == "inactive" && s.isOneshot(ctx, u)
	switch s.scriptDaemon(ctx, u) {
	case daemonOutside:
		status.Running, status.Stopped = true, false
	case daemonLost:
		status.Running = false
	case daemonAgrees:
	}
	status.Enabled, status.Disabled, err = s.bootStatus(ctx, u)
	return status, err
}

// isOneshot reports whether a unit is meant to end once it has done its work.
func (s *systemdManager) isOneshot(ctx context.Context, u unit) bool {
	if !u.native || !strings.HasSuffix(u.id, ".service") {
		return false
	}
	properties, _ := s.conn.GetUnitTypePropertiesContext(ctx, u.id, "Service") // without an answer, it is a daemon
	return systemd.Get[string](properties, "Type") == "oneshot" && !systemd.Get[bool](properties, "RemainAfterExit")
}

// bootStatus reports whether a unit starts at boot. It can't always trust UnitFileState: systemd 219 gives "bad" for an
// init script, and the template's state for an instance.
func (s *systemdManager) bootStatus(ctx context.Context, u unit) (enabled, disabled bool, err error) {
	switch {
	case s.isScript(u):
		enabled = s.scripts.enabled(scriptName(u.id))
		return enabled, !enabled, nil
	case u.fileState == "bad" || strings.Contains(u.id, "@"):
		status, err := systemctl{runner: s.runner}.Status(ctx, u.id)
		return status.Enabled, status.Disabled, err
	case s.isOrphanedStatic(ctx, u):
		return false, true, nil
	}
	enabled, disabled = bootStatus(u.fileState)
	return enabled, disabled, nil
}

func (s *systemdManager) Do(ctx context.Context, action Action, name string) error {
	do := s.setRunning
	if action == Enable || action == Disable {
		do = s.setEnabled
	}
	err := do(ctx, action, name)
	if err != nil || action == Stop || action == Disable {
		err = cmp.Or(err, s.withdrawUnit(ctx, scriptName(name)))
	}
	return err
}

func (s *systemdManager) reload(ctx context.Context) error {
	if err := s.conn.ReloadContext(ctx); err != nil {
		return fmt.Errorf("daemon-reload: %w", err)
	}
	s.reloaded = true
	return nil
}

// prepareStart makes systemd load any unit, drop-in or init script that an earlier step has written.
func (s *systemdManager) prepareStart(ctx context.Context, name string) error {
	if s.scripts.lacksUnit(scriptName(name)) {
		return s.supplyUnit(ctx, scriptName(name))
	}
	if s.reloaded {
		return nil
	}
	return s.reload(ctx)
}

func (s *systemdManager) setRunning(ctx context.Context, action Action, name string) error {
	if action != Stop {
		if err := s.prepareStart(ctx, name); err != nil {
			return err
		}
	}
	u, err := s.unit(ctx, name)
	if err != nil {
		return err
	}
	switch s.scriptDaemon(ctx, u) {
	case daemonOutside:
		if action == Start {
			return nil
		}
		s.runner.Log.Infof("Stopping %s through its init script, as it was started outside systemd", name)
		if err := s.runner.Run(ctx, s.scripts.direct(scriptName(u.id), "stop")); err != nil || action == Stop {
			return err
		}
	case daemonLost:
		if action != Stop {
			action = Restart // systemd thinks that the unit is active, and would ignore a start
		}
	case daemonAgrees:
	}
	return s.runJob(ctx, action, u.id)
}

func (s *systemdManager) setEnabled(ctx context.Context, action Action, name string) error {
	s.reloaded = false
	if script := scriptName(name); s.scripts.lacksUnit(script) {
		if err := s.scripts.register(ctx, action, script); err != nil || action == Disable {
			return err
		}
		return s.supplyUnit(ctx, script)
	}
	// Only systemctl knows how this distribution registers an init script.
	if s.scripts.exists(scriptName(name)) || isTemplate(name) {
		return systemctl{runner: s.runner}.Do(ctx, action, name)
	}
	u, err := s.unit(ctx, name) // an alias can't be enabled, but its unit can
	if err != nil {
		return err
	}
	switch {
	case action == Disable:
		_, err = s.conn.DisableUnitFilesContext(ctx, []string{u.id}, false)
	case s.isOrphanedStatic(ctx, u):
		err = s.runner.Run(ctx, proc.Tool("systemctl", "add-wants", "--", "multi-user.target", u.id))
	default:
		_, _, err = s.conn.EnableUnitFilesContext(ctx, []string{u.id}, false, false)
	}
	if err != nil {
		return err
	}
	return s.reload(ctx)
}
