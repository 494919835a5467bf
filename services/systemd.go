package services

import (
	"context"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/coreos/go-systemd/v22/dbus"

	"example.com/cfn-bootstrap/internal/proc"
	"example.com/cfn-bootstrap/internal/retry"
)

// systemd drives a running systemd, for native units and init scripts alike.
type systemd struct {
	runner  *proc.Runner
	scripts initScripts
	conn    *dbus.Conn
	// current tells that systemd has read its files since we last had reason to think them changed.
	current bool
}

func connectSystemd(ctx context.Context, runner *proc.Runner) (*systemd, error) {
	s := &systemd{runner: runner, scripts: initScripts{runner, "/etc"}}
	return s, s.connect(ctx)
}

// connect prefers root's private socket, which works before the bus is up and while it restarts.
func (s *systemd) connect(ctx context.Context) error {
	dial := dbus.NewSystemdConnectionContext
	if os.Geteuid() != 0 {
		dial = dbus.NewSystemConnectionContext
	}
	err := retry.Policy{Tries: 6, First: 100 * time.Millisecond}.Do(ctx, func() (err error) {
		if s.conn, err = dial(ctx); err != nil {
			return retry.Again(err)
		}
		return nil
	})
	if err != nil {
		return fmt.Errorf("cannot reach systemd: %w", err)
	}
	return nil
}

func (s *systemd) Close() {
	if s.conn != nil {
		s.conn.Close()
	}
}

// unit is the properties that we use.
type unit struct{ id, load, active, fileState string }

func (s *systemd) unit(ctx context.Context, name string) (unit, error) {
	properties, err := s.conn.GetUnitPropertiesContext(ctx, unitName(name))
	text := func(key string) string {
		value, _ := properties[key].(string)
		return value
	}
	return unit{text("Id"), text("LoadState"), text("ActiveState"), text("UnitFileState")}, err
}

func (s *systemd) Status(ctx context.Context, name string) (Status, error) {
	if strings.Contains(unitName(name), "@.") { // a template has no state, but can be enabled
		return systemctl{s.runner}.Status(ctx, name)
	}
	u, err := s.unit(ctx, name)
	if err != nil {
		return Status{}, err
	}
	status := Status{Running: u.active == "active" || u.active == "reloading", Stopped: u.active == "inactive" || u.active == "failed"}
	status.Enabled, status.Disabled = bootStatus(u.fileState)
	if script := scriptName(name); s.scripts.exists(script) && (u.fileState == "generated" || u.fileState == "") {
		status.Enabled = s.scripts.enabled(script)
		status.Disabled = !status.Enabled
	}
	return status, nil
}

func scriptName(name string) string { return strings.TrimSuffix(name, ".service") }

func (s *systemd) Do(ctx context.Context, action Action, name string) error {
	if action == Enable || action == Disable {
		return s.setEnabled(ctx, action, name)
	}
	// An earlier step may have written a unit, a drop-in or an init script.
	if !s.current && action != Stop {
		if err := s.conn.ReloadContext(ctx); err != nil {
			return fmt.Errorf("daemon-reload: %w", err)
		}
		s.current = true
	}
	result, err := s.runJob(ctx, action, unitName(name))
	if err != nil {
		return err
	}
	if result != "done" && result != "skipped" {
		return &proc.Error{Name: "systemd's job", Status: 1, Err: fmt.Errorf("ended with the result %q", result), Output: s.journal(ctx, name)}
	}
	// The job of a simple unit is done as soon as its process is forked.
	if u, err := s.unit(ctx, name); err == nil && u.active == "failed" && action != Stop {
		s.runner.Log.Warn(strings.Join(append([]string{name + " started, but failed at once"}, s.journal(ctx, name)...), "\n"))
	}
	return nil
}

func (s *systemd) setEnabled(ctx context.Context, action Action, name string) error {
	s.current = false
	// Only systemctl knows how this distribution registers an init script.
	if s.scripts.exists(scriptName(name)) || strings.Contains(unitName(name), "@.") {
		return systemctl{s.runner}.Do(ctx, action, name)
	}
	u, err := s.unit(ctx, name) // an alias can't be enabled, but its unit can
	if err != nil {
		return err
	}
	if action == Enable {
		_, _, err = s.conn.EnableUnitFilesContext(ctx, []string{u.id}, false, false)
	} else {
		_, err = s.conn.DisableUnitFilesContext(ctx, []string{u.id}, false)
	}
	if err == nil {
		err = s.conn.ReloadContext(ctx)
	}
	s.current = err == nil
	return err
}

// runJob returns the job's result.
func (s *systemd) runJob(ctx context.Context, action Action, unit string) (string, error) {
	enqueue := map[Action]func(context.Context, string, string, chan<- string) (int, error){
		Start: s.conn.StartUnitContext, Stop: s.conn.StopUnitContext,
		Reload: s.conn.ReloadOrRestartUnitContext, Restart: s.conn.RestartUnitContext,
	}[action]
	done := make(chan string, 1)
	if _, err := enqueue(ctx, unit, "replace", done); err != nil {
		return "", err
	}
	for s.conn.Connected() {
		select {
		case result := <-done:
			return result, nil
		case <-ctx.Done():
			return "", context.Cause(ctx)
		case <-time.After(time.Second):
		}
	}
	// systemd re-executed itself, as it does when it is upgraded. A second job merges with the first.
	s.conn.Close()
	if err := s.connect(ctx); err != nil {
		return "", err
	}
	if action != Stop {
		action = Start
	}
	return s.runJob(ctx, action, unit)
}

// journal returns the unit's last lines, if they can be had.
func (s *systemd) journal(ctx context.Context, name string) []string {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	_, _ = s.runner.Query(ctx, "journalctl", "--sync")
	output, _ := s.runner.Query(ctx, "journalctl", "--boot", "--quiet", "--no-pager", "--output=cat", "--lines=20", "--unit="+unitName(name))
	return strings.FieldsFunc(output, func(r rune) bool { return r == '\n' })
}
