package hup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	sddaemon "github.com/coreos/go-systemd/v22/daemon"
	"github.com/sirupsen/logrus"

	"example.com/cfn-bootstrap/initconfig"
	"example.com/cfn-bootstrap/initconfig/document"
	"example.com/cfn-bootstrap/internal/app/session"
	"example.com/cfn-bootstrap/internal/format/hupconf"
	"example.com/cfn-bootstrap/internal/logging"
	"example.com/cfn-bootstrap/internal/sys/daemon"
	"example.com/cfn-bootstrap/internal/sys/lock"
	"example.com/cfn-bootstrap/internal/sys/signals"
)

const (
	program = "cfn-hup"
	// ServiceProgram is cfn-hup's program name when it runs as a Windows service.
	ServiceProgram = "winhup"
)

// Options describe one start of cfn-hup.
type Options struct {
	// Dir is the configuration's directory, as an absolute path.
	Dir                       string
	Once, Foreground, Verbose bool
}

type starter struct {
	*session.Session
	Options
	launch  daemon.Launch
	reloads <-chan os.Signal
}

// Start runs cfn-hup. Depending on o and on how the process was started, it polls once, runs as the daemon until ctx
// ends, or starts a detached daemon and returns. It returns a [lock.HeldError] if another daemon is already running,
// except under a supervisor, where it waits to take over.
func Start(ctx context.Context, s *session.Session, o Options) error {
	st := starter{Session: s, Options: o, launch: daemon.Adopt(), reloads: signals.Reloads()}
	s.Runner.Transcript = logging.NewPlainTranscript(s.LogFile)
	err := st.start(ctx)
	st.launch.Report(err)
	return err
}

func (s starter) start(ctx context.Context) error {
	mode := s.chooseMode(ctx)
	detaching := mode == Detached && !s.launch.Detached
	config, fatal := s.load(!s.launch.Detached)
	if len(fatal) > 0 {
		return s.refuse(fatal, mode, detaching)
	}
	if err := s.readTags(ctx, &config.API); err != nil {
		return err
	}
	poller := NewPoller(s.Paths, s.Runner)
	defer poller.Close()
	if err := poller.Configure(config); err != nil {
		return fmt.Errorf("%s: %w", filepath.Join(s.Dir, "cfn-hup.conf"), err)
	}
	switch {
	case mode == Once:
		poller.Poll(ctx)
		return context.Cause(ctx)
	case detaching:
		return s.detach()
	}
	if err := os.Chdir("/"); err != nil {
		return err
	}
	reload := func() (hupconf.Config, error) { return s.reload(ctx) }
	ready := func() { s.launch.Report(nil) }
	d := &Daemon{Poller: poller, Mode: mode, Reloads: s.reloads, Load: reload, Ready: ready}
	return d.Run(ctx)
}

func (s starter) chooseMode(ctx context.Context) Mode {
	if s.launch.Detached {
		return Detached
	}
	supervisor := daemon.Supervision(ctx, s.Runner)
	switch {
	case s.Once:
		if supervisor.Restarts {
			s.Log.Warnf("%s restarts cfn-hup --no-daemon each time that it exits, so it polls in a tight loop, "+
				"whatever the interval; drop --no-daemon from that unit", supervisor.Unit)
		}
		return Once
	case supervisor.StayInForeground:
		return Supervised
	case s.Foreground:
		return Foreground
	}
	return Detached
}

// refuse ends a start whose configuration is broken. AWS's cfn-hup finds a bad path or interval only after it has
// started, so those problems don't fail a boot. To match it, they fail neither the launching command nor the unit's
// start.
func (s starter) refuse(fatal []initconfig.Diagnostic, mode Mode, detaching bool) error {
	err := joinProblems(fatal)
	foundEarly := slices.ContainsFunc(fatal, func(d initconfig.Diagnostic) bool {
		return d.Code != hupconf.CodePath && d.Code != hupconf.CodeInterval
	})
	switch {
	case foundEarly:
	case detaching:
		s.LogError(err)
		return nil
	case mode == Supervised:
		_, _ = sddaemon.SdNotify(false, sddaemon.SdNotifyReady) // the unit may not be listening
	}
	return err
}

func (s starter) detach() error {
	args := []string{"--config", s.Dir}
	if s.Verbose {
		args = append(args, "--verbose")
	}
	err := daemon.Start(program, args)
	if status := ReadStatus(s.Paths); err != nil && status.Running {
		return lock.HeldError{PID: status.PID}
	}
	return err
}

func (s starter) reload(ctx context.Context) (hupconf.Config, error) {
	config, fatal := s.load(true)
	if len(fatal) > 0 {
		return config, joinProblems(fatal)
	}
	err := s.readTags(ctx, &config.API)
	return config, err
}

// readTags takes the stack, and by default the region, from the instance's tags if the configuration names no stack.
func (s starter) readTags(ctx context.Context, api *hupconf.API) error {
	if api.Stack != "" {
		return nil
	}
	stack, region, err := s.IMDS.Stack(ctx)
	if err != nil {
		return fmt.Errorf("from-tags: %w", err)
	}
	api.Stack = stack
	api.Region = cmp.Or(api.Region, region)
	return nil
}

// load returns the configuration and its fatal problems, and sets the log level. It logs the other problems if
// logProblems is true.
func (s starter) load(logProblems bool) (config hupconf.Config, fatal []initconfig.Diagnostic) {
	config, problems := ReadConfig(s.Dir)
	for _, d := range problems {
		irrelevant := s.Once && (d.Code == hupconf.CodeInterval || d.Code == hupconf.CodeUmask)
		isError := d.Severity == initconfig.Error && !irrelevant
		switch {
		case isError && d.Code != hupconf.CodeSkipped:
			fatal = append(fatal, d)
		case !logProblems:
		case isError:
			s.Log.Error(d.Text())
		default:
			s.Log.Warn(d.Text())
		}
	}
	if len(fatal) == 0 {
		s.Log.SetLevel(logrus.InfoLevel)
		if s.Verbose || config.Verbose {
			s.Log.SetLevel(logrus.DebugLevel)
		}
	}
	return config, fatal
}

func joinProblems(problems []initconfig.Diagnostic) (err error) {
	for _, d := range problems {
		err = errors.Join(err, errors.New(d.Text()))
	}
	return err
}

// Check returns the problems of the configuration in dir.
func Check(dir string) []initconfig.Diagnostic {
	config, problems := ReadConfig(dir)
	if initconfig.HasErrors(problems) {
		return problems
	}
	if _, err := session.New(session.Options{Program: program, AWS: awsOf(config)}).CloudFormation(); err != nil {
		problems = append(problems, initconfig.Diagnostic{
			Severity: initconfig.Error, Code: "bad-value", Message: err.Error(),
			Pos: document.Pos{File: filepath.Join(dir, "cfn-hup.conf")},
		})
	}
	return problems
}
