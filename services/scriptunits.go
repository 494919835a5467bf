//go:build unix

package services

import (
	"context"
	"fmt"
	"os"
	"strings"
	"time"

	"example.com/cfn-bootstrap/internal/sys/proc"
)

const scriptStatusTimeout = 10 * time.Second

// daemonState is how an init script's daemon compares with what systemd believes of it. The two
// can differ because Red Hat's service(8) runs a script itself, and so may anyone.
type daemonState int

const (
	daemonAgrees  daemonState = iota
	daemonOutside             // it runs, and its unit is inactive
	daemonLost                // it has gone, and its unit is active
)

func scriptName(name string) string { return strings.TrimSuffix(name, ".service") }

func (s *systemdManager) isScript(u unit) bool {
	return !u.native && s.scripts.exists(scriptName(u.id))
}

// supplyUnit gives an init script a unit, on a host whose systemd doesn't generate one.
func (s *systemdManager) supplyUnit(ctx context.Context, name string) error {
	if err := s.scripts.writeGenerator(name); err != nil {
		return err
	}
	if err := s.reload(ctx); err != nil {
		return err
	}
	u, err := s.unit(ctx, name)
	if err == nil && !u.found {
		generator := s.scripts.generator(name)
		err = fmt.Errorf("this systemd doesn't run init scripts, and %s has not given it a unit", generator)
	}
	return err
}

// withdrawUnit removes the unit that supplyUnit gave a script, once it is neither running nor enabled, so that a
// rollback or a prune leaves nothing behind.
func (s *systemdManager) withdrawUnit(ctx context.Context, name string) error {
	if !exists(s.scripts.generator(name)) || exists(s.scripts.bootLink(name)) {
		return nil
	}
	u, err := s.unit(ctx, name)
	if err != nil || u.hasJob || !u.status().Stopped {
		return err
	}
	if err := os.Remove(s.scripts.generator(name)); err != nil {
		return err
	}
	s.ForgetFailures(ctx, name)
	return s.reload(ctx)
}

// scriptDaemon runs the status verb of a unit's init script, if it has one, and compares the answer with systemd's.
// Only a clear answer overrides systemd's: many scripts exit 0 for an unknown verb, or whatever the daemon's state.
func (s *systemdManager) scriptDaemon(ctx context.Context, u unit) daemonState {
	status := u.status()
	if !s.isScript(u) || status.Changing || status.Running && u.sub != "exited" {
		return daemonAgrees
	}
	name := scriptName(u.id)
	if !s.scripts.hasStatusVerb(name) {
		return daemonAgrees
	}
	ctx, cancel := context.WithTimeout(ctx, scriptStatusTimeout)
	defer cancel()
	said, err := s.runner.QueryCommand(ctx, s.scripts.direct(name, "status"))
	switch {
	case status.Stopped && err == nil && !saysStopped(said):
		return daemonOutside
	case status.Running && (proc.Status(err) == notRunning || proc.Status(err) > 0 && saysStopped(said)):
		return daemonLost
	}
	return daemonAgrees
}

// direct returns a command that runs the script in a clean environment, as service(8) does. The variables
// keep the shell libraries of Red Hat, Debian and SUSE from handing the verb to systemctl.
func (s initScripts) direct(name, verb string) proc.Command {
	return proc.Command{Name: s.script(name), Args: []string{s.script(name), verb}, Dir: "/", Env: []string{
		"PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin",
		"SYSTEMCTL_SKIP_REDIRECT=1", "_SYSTEMCTL_SKIP_REDIRECT=1", "SYSTEMD_NO_WRAP=1",
	}}
}
