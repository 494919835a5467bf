package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"example.com/cfn-bootstrap/internal/app/hup"
	"example.com/cfn-bootstrap/internal/app/session"
	"example.com/cfn-bootstrap/internal/format/options"
	"example.com/cfn-bootstrap/internal/sys/lock"
	"example.com/cfn-bootstrap/internal/sys/paths"
)

type hupCommand struct {
	*options.Program
	hup.Options
	status, check, json bool
}

// Hup returns cfn-hup.
func Hup() Command {
	c := &hupCommand{Program: (&options.Program{
		Name:    "cfn-hup",
		Summary: "run hooks when a CloudFormation stack is updated",
		Usage:   []string{"[options]"},
		Description: "Polls the resources that its hooks name, and runs the action of each that has seen a change.\n" +
			"It reads cfn-hup.conf, hooks.conf and hooks.d, and logs to /var/log/cfn-hup.log.\n\n" +
			"It detaches, unless its own systemd unit expects it to stay. SIGHUP rereads the configuration and\n" +
			"polls at once; SIGTERM lets a running action finish.",
		Example: "cfn-hup --check && systemctl enable --now cfn-hup\ncfn-hup --status",
	}).Init()}
	c.StringVarP(&c.Dir, "config", "c", paths.Config(), "the configuration `DIRECTORY` (default "+paths.Config()+")")
	c.BoolVar(&c.Once, "no-daemon", false, "poll once and exit")
	c.BoolVarP(&c.Verbose, "verbose", "v", false, "log in detail")
	c.Freeze()
	c.BoolVar(&c.Foreground, "foreground", false, "keep polling, without detaching")
	c.BoolVar(&c.check, "check", false, "validate the configuration and exit")
	c.BoolVar(&c.status, "status", false, "show how the daemon and its hooks are doing; exit 1 if one is failing")
	c.BoolVar(&c.json, "json", false, "print --status or --check as JSON")
	return Command{c.Program, c.run}
}

func (c *hupCommand) run(ctx context.Context) (err error) {
	if c.Dir, err = filepath.Abs(c.Dir); err != nil {
		return err
	}
	switch {
	case c.status:
		return c.showStatus()
	case c.check:
		return printFindings(hup.Check(c.Dir), c.json, false)
	case c.json:
		return errors.New("--json needs --status or --check")
	case c.Once && c.Foreground:
		return errors.New("--no-daemon polls once and --foreground keeps polling; choose one")
	}
	s := session.New(session.Options{Program: c.Name, LogName: session.HupLog, Verbose: c.Verbose})
	err = hup.Start(ctx, s, c.Options)
	if running, ok := errors.AsType[lock.HeldError](err); ok {
		s.Log.Info(running.Error())
		fmt.Fprintf(os.Stderr, "%s: %v\n", c.Name, running)
		return nil
	}
	return logged(s, err)
}

func (c *hupCommand) showStatus() error {
	status := hup.ReadStatus(paths.FromEnvironment())
	if c.json {
		return cmp.Or(printJSON(status), exitIf(!status.Healthy))
	}
	printHup(status)
	return exitIf(!status.Healthy)
}
