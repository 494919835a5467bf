package install

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/procfs"

	"example.com/cfn-bootstrap/internal/app/hup"
	"example.com/cfn-bootstrap/internal/retry"
	"example.com/cfn-bootstrap/internal/sys/daemon"
	"example.com/cfn-bootstrap/internal/sys/paths"
	"example.com/cfn-bootstrap/internal/sys/proc"
	"example.com/cfn-bootstrap/internal/sys/signals"
	"example.com/cfn-bootstrap/internal/sys/systemd"
	"example.com/cfn-bootstrap/services"
)

const stopWait = 5 * time.Minute

// systemctl runs systemctl if systemd is running. A failure is only a warning, because a problem with a service must
// not leave the installation half done.
func (in *Installer) systemctl(ctx context.Context, args ...string) {
	if !systemd.Booted() {
		return
	}
	const notLoaded = 5
	err := in.Runner.Run(ctx, proc.Tool(append([]string{"systemctl"}, args...)...))
	if err != nil && proc.Status(err) != notLoaded {
		in.Runner.Log.Warn(proc.Describe(err))
	}
}

// unitOf returns the unit that supervises the daemon, or cfn-hup.service if none does. Templates choose their own
// names.
func (in *Installer) unitOf(ctx context.Context, daemon hup.Status) string {
	unit := systemd.ServiceOf(ctx, daemon.PID)
	if unit != "" && (daemon.Mode == hup.Supervised || in.hasProperty(ctx, unit, "MainPID", daemon.PID)) {
		return unit
	}
	return "cfn-hup.service"
}

func (in *Installer) hasProperty(ctx context.Context, unit, name string, value any) bool {
	shown, _ := in.Runner.Query(ctx, "systemctl", "show", "--property="+name, "--", unit)
	return strings.TrimSpace(shown) == fmt.Sprintf("%s=%v", name, value)
}

// restartHup makes a running cfn-hup, ours or AWS's, run the file that has just been installed.
func (in *Installer) restartHup(ctx context.Context) error {
	vars := paths.FromEnvironment()
	before := hup.ReadStatus(vars)
	unit := in.unitOf(ctx, before)
	in.systemctl(ctx, "daemon-reload")
	if hup.UnderHook(vars) {
		// Don't block, because the restart waits for this hook. Any KillMode other than process would kill the hook
		// too.
		if before.Mode == hup.Supervised && in.hasProperty(ctx, unit, "KillMode", "process") {
			in.systemctl(ctx, "try-restart", "--no-block", unit)
		} else if before.Running {
			in.Runner.Log.Warn("one of cfn-hup's hooks started this, " +
				"so cfn-hup stays the old version until it is restarted")
		}
		return nil
	}
	in.systemctl(ctx, "try-restart", unit)
	if now := hup.ReadStatus(vars); !now.Running || now.PID != before.PID {
		return nil
	}
	if before.Mode != hup.Detached {
		in.Runner.Log.Warnf("cfn-hup (pid %d) stays the old version until it is restarted", before.PID)
		return nil
	}
	again := commandOf(before.PID, filepath.Join(in.Prefix, "bin", "cfn-hup"))
	if err := stopDaemon(ctx, vars); err != nil {
		return err
	}
	return in.Runner.Run(ctx, again)
}

// commandOf returns a command that runs program with the arguments and environment of the detached daemon pid. If that
// process has exited, the command uses the defaults.
func commandOf(pid int, program string) proc.Command {
	c := proc.Command{Name: "cfn-hup", Args: []string{program}}
	process, err := procfs.NewProc(pid)
	if err != nil {
		return c
	}
	if args, _ := process.CmdLine(); len(args) > 0 {
		c.Args = append(c.Args, args[1:]...)
	}
	env, _ := process.Environ()
	c.Env = slices.DeleteFunc(env, func(variable string) bool { return variable == daemon.Marker })
	return c
}

func (in *Installer) stopHup(ctx context.Context) {
	vars := paths.FromEnvironment()
	if hup.UnderHook(vars) {
		in.Runner.Log.Warn("one of cfn-hup's hooks started this, so cfn-hup is left running")
		return
	}
	in.systemctl(ctx, "stop", in.unitOf(ctx, hup.ReadStatus(vars)))
	if err := errors.Join(stopDaemon(ctx, vars), services.RemoveNeedrestartRule()); err != nil {
		in.Runner.Log.Warn(err)
	}
}

func stopDaemon(ctx context.Context, vars paths.Var) error {
	daemon := hup.ReadStatus(vars)
	if daemon.PID <= 0 {
		return nil
	}
	tooLong := fmt.Errorf("cfn-hup (pid %d) is still running an action after %v", daemon.PID, stopWait)
	ctx, cancel := context.WithTimeoutCause(ctx, stopWait, tooLong)
	defer cancel()
	err := signals.Terminate(daemon.PID)
	for err == nil && hup.ReadStatus(vars).PID == daemon.PID {
		err = retry.Sleep(ctx, 50*time.Millisecond)
	}
	return err
}
