package bridge

import (
	"context"
	"errors"
	"fmt"

	"example.com/cfn-bootstrap/internal/app/bridge"
	"example.com/cfn-bootstrap/internal/format/options"
)

func daemonCommand() *command {
	c := newCommand(options.Program{
		Name:    name,
		Summary: "serve CloudFormation custom resources and registry types with scripts",
		Usage:   []string{"[options]", "COMMAND [options]"},
		Description: "Takes CloudFormation's requests from SQS, or as a Lambda runtime, runs a script for each, and\n" +
			"always answers. It reads cfn-resource-bridge.conf and bridge.d/*.conf, and logs to\n" +
			"/var/log/cfn-resource-bridge.log.\n\n" +
			"It detaches, unless its systemd unit or PID 1 expects it to stay. SIGTERM lets the running\n" +
			"scripts finish and answer.",
		Example: name + " test -c handler create.json update.json\nsystemctl enable --now " + name,
	}, "/etc/cfn")
	for _, sub := range subcommands() {
		c.Commands = append(c.Commands, options.Command{Name: sub.word(), Summary: sub.Summary})
	}
	foreground := c.Bool("no-daemon", false, "stay in the foreground")
	threads := c.IntP("threads", "t", 4, "run at most `N` scripts at once (default 4)")
	c.Freeze()
	c.run = func(ctx context.Context) error {
		if c.NArg() > 0 {
			return fmt.Errorf("there is no command %q; a command goes before the options", c.Arg(0))
		}
		if *threads < 1 {
			return errors.New("--threads must be 1 or more")
		}
		return bridge.Daemon{Dir: c.dir, Threads: *threads, Foreground: *foreground, Verbose: c.verbose}.Run(ctx)
	}
	return c
}
