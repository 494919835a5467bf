//go:build unix

package services

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"example.com/cfn-bootstrap/internal/proc"
)

// initScripts drives System V init scripts on a host without systemd.
type initScripts struct {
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
	startsIt := func(e os.DirEntry) bool { return len(e.Name()) > 3 && e.Name()[0] == 'S' && e.Name()[3:] == name }
	for _, level := range []string{"rc2.d", "rc3.d", "rc5.d", "rcS.d"} {
		entries, _ := os.ReadDir(filepath.Join(s.etc, level)) // no directory, no links
		if slices.ContainsFunc(entries, startsIt) {
			return true
		}
	}
	return false
}

// call returns the command line for one of a script's verbs. service gives the script a clean environment.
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
	_, err := s.runner.Query(ctx, s.call(name, "status")...)
	if proc.Status(err) < 0 {
		return Status{}, err
	}
	enabled := s.enabled(name)
	return Status{
		Running: err == nil, Stopped: err != nil, Enabled: enabled, Disabled: !enabled,
		NoDaemon: !s.hasStatusVerb(name),
	}, nil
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
	if _, ok := proc.FindTool("chkconfig"); ok {
		state := map[Action]string{Enable: "on", Disable: "off"}[action]
		return s.runner.Run(ctx, proc.Tool("chkconfig", name, state))
	}
	if _, ok := proc.FindTool("update-rc.d"); !ok {
		s.runner.Log.Warnf("cannot %s %s: this host has neither chkconfig nor update-rc.d", action, name)
		return nil
	}
	// A new script has no links yet for enable to turn on.
	if err := s.runner.Run(ctx, proc.Tool("update-rc.d", name, "defaults")); err != nil {
		return err
	}
	return s.runner.Run(ctx, proc.Tool("update-rc.d", name, string(action)))
}

func (initScripts) Close() {}
