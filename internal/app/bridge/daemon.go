package bridge

import (
	"context"
	"errors"
	"os"
	"strconv"

	sddaemon "github.com/coreos/go-systemd/v22/daemon"

	"example.com/cfn-bootstrap/internal/app/bridge/custom"
	"example.com/cfn-bootstrap/internal/app/bridge/queue"
	"example.com/cfn-bootstrap/internal/logging"
	"example.com/cfn-bootstrap/internal/sys/daemon"
	"example.com/cfn-bootstrap/internal/sys/lock"
	"example.com/cfn-bootstrap/internal/sys/paths"
	"example.com/cfn-bootstrap/internal/sys/proc"
	"example.com/cfn-bootstrap/internal/transport"
)

// Daemon serves the SQS queues named by the configuration in Dir.
type Daemon struct {
	Dir                 string
	Threads             int
	Foreground, Verbose bool
}

// Run serves until ctx ends. If the daemon should run in the background, Run starts a detached process instead, and
// returns once that is ready.
func (d Daemon) Run(ctx context.Context) error {
	launch := daemon.Adopt()
	if !launch.Detached && d.shouldDetach(ctx) {
		return daemon.Start(Name, []string{
			"--config", d.Dir, "--threads", strconv.Itoa(d.Threads), "--verbose=" + strconv.FormatBool(d.Verbose),
		})
	}
	err := d.serve(ctx, launch)
	launch.Report(err)
	return err
}

func (d Daemon) shouldDetach(ctx context.Context) bool {
	runner := &proc.Runner{Log: logging.NewLogger(nil, os.Stderr, Name, d.Verbose)}
	return !d.Foreground && !daemon.Supervision(ctx, runner).StayInForeground
}

func (d Daemon) serve(ctx context.Context, launch daemon.Launch) error {
	vars := paths.FromEnvironment()
	vars.Prepare()
	logFile := &logging.File{Path: vars.Log(Name + ".log"), Fallback: os.Stderr}
	log := logging.NewLogger(logFile, os.Stderr, Name, d.Verbose)
	handlers, err := Load(d.Dir, log)
	if err != nil {
		return err
	}
	// Allow only one daemon, because two could work on the same resource at once.
	release, err := lock.AcquirePIDFile(vars.Run(Name + ".pid"))
	if _, held := errors.AsType[lock.HeldError](err); held {
		return err
	}
	if err != nil {
		log.Warnf("going on without a pid file: %v", err)
	} else {
		defer release()
	}
	rt := transport.FromEnvironment()
	responder := custom.NewResponder(log, rt, vars.Lib(Name))
	defer responder.Close()
	server, err := queue.New(ctx, log, rt, responder, handlers, d.Threads)
	if err != nil {
		return err
	}
	launch.Report(nil)
	_, _ = sddaemon.SdNotify(true, sddaemon.SdNotifyReady) // systemd may not be running
	server.Run(ctx)
	return nil
}
