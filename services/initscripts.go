//go:build unix

package services

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"example.com/cfn-bootstrap/internal/sys/proc"
)

// initScripts drives System V init scripts on a host where systemd isn't running.
type initScripts struct {
	withoutSystemd
	runner *proc.Runner
	etc    string
}

func (s initScripts) script(name string) string { return filepath.Join(s.etc, "init.d", name) }

func (s initScripts) exists(name string) bool {
	_, err := os.Stat(s.script(name))
	return err == nil
}

// enabled reports whether the script starts in a multi-user run level.
func (s initScripts) enabled(name string) bool {
	if s.lacksUnit(name) { // this systemd ignores run levels
		return exists(s.generator(name)) && exists(s.bootLink(name))
	}
	startsIt := func(e os.DirEntry) bool { return len(e.Name()) > 3 && e.Name()[0] == 'S' && e.Name()[3:] == name }
	for _, level := range []string{"rc2.d", "rc3.d", "rc5.d", "rcS.d"} {
		entries, _ := os.ReadDir(filepath.Join(s.etc, level)) // no directory, no links
		if slices.ContainsFunc(entries, startsIt) {
			return true
		}
	}
	return false
}

// call returns the command line for one of a script's verbs.
// It prefers service(8), which gives the script a clean environment.
func (s initScripts) call(name, verb string) []string {
	if _, ok := proc.FindTool("service"); ok {
		return []string{"service", name, verb}
	}
	return []string{s.script(name), verb}
}

func (s initScripts) Status(ctx context.Context, name string) (Status, error) {
	if !s.exists(name) {
		return Status{Stopped: true, Disabled: true}, nil
	}
	said, err := s.runner.Query(ctx, s.call(name, "status")...)
	if proc.Status(err) < 0 {
		return Status{}, err
	}
	enabled := s.enabled(name)
	status := Status{Enabled: enabled, Disabled: !enabled, NoDaemon: !s.hasStatusVerb(name)}
	// Many scripts exit 0 or 1 for a verb that they don't know, and some exit 0 whatever they have found.
	// Without a clear answer, report neither running nor stopped, so that a start or a stop is never skipped.
	unknownVerb := status.NoDaemon && proc.Status(err) != notRunning &&
		(strings.TrimSpace(said) == "" || strings.Contains(strings.ToLower(said), "usage"))
	if unknownVerb || err == nil && saysStopped(said) {
		status.NoDaemon = true
	} else {
		status.Running, status.Stopped = err == nil, err != nil
	}
	return status, nil
}

// notRunning is the LSB exit status of the status verb for a service that is not running.
const notRunning = 3

func saysStopped(status string) bool {
	return regexp.MustCompile(`(?i)\b(not running|not started|stopped|dead)\b`).MatchString(status)
}

func (s initScripts) hasStatusVerb(name string) bool {
	text, _ := os.ReadFile(s.script(name)) // what can't be read has no verbs
	return regexp.MustCompile(`(?m)^[^#\n]*\bstatus\b`).Match(text)
}

func (s initScripts) Do(ctx context.Context, action Action, name string) error {
	if !s.exists(name) {
		return fmt.Errorf("there is no init script %s", s.script(name))
	}
	switch action {
	case Enable, Disable:
		return s.register(ctx, action, name)
	case Reload:
		action = Restart
	default:
	}
	return s.runner.Run(ctx, proc.Tool(s.call(name, string(action))...))
}

func (s initScripts) register(ctx context.Context, action Action, name string) error {
	if !s.lacksUnit(name) {
		return s.setRunLevels(ctx, action, name)
	}
	// This systemd ignores run levels, but set them anyway, since the host's own tools still show them.
	if err := s.setRunLevels(ctx, action, name); err != nil && !errors.Is(err, errNoRunLevels) {
		return err
	}
	if action == Enable {
		if err := s.writeGenerator(name); err != nil {
			return err
		}
	}
	return s.setBootLink(action, name)
}

var errNoRunLevels = errors.New("this host has neither chkconfig nor update-rc.d")

func (s initScripts) setRunLevels(ctx context.Context, action Action, name string) error {
	if _, ok := proc.FindTool("chkconfig"); ok {
		state := map[Action]string{Enable: "on", Disable: "off"}[action]
		return s.runner.Run(ctx, proc.Tool("chkconfig", name, state))
	}
	if _, ok := proc.FindTool("update-rc.d"); !ok {
		return errNoRunLevels
	}
	// A new script has no links yet for enable to turn on.
	if err := s.runner.Run(ctx, proc.Tool("update-rc.d", name, "defaults")); err != nil {
		return err
	}
	return s.runner.Run(ctx, proc.Tool("update-rc.d", name, string(action)))
}

func (initScripts) Close() {}
