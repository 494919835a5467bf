package hup

import (
	"context"
	"errors"
	"os"
	"slices"
	"time"

	"github.com/coreos/go-systemd/v22/daemon"

	"example.com/cfn-bootstrap/internal/sys/lock"
	"example.com/cfn-bootstrap/internal/sys/paths"
	"example.com/cfn-bootstrap/internal/sys/proc"
	"example.com/cfn-bootstrap/internal/sys/signals"
	"example.com/cfn-bootstrap/internal/sys/systemd"
)

func pidFile(vars paths.Var) string { return vars.Run("cfn-hup.pid") }

var errStopped = errors.New("stopped while standing by")

// claim locks the PID file, which makes this process the host's only daemon. If another daemon has the lock, a
// supervised daemon waits for it, and any other returns a [lock.HeldError].
func (d *Daemon) claim(ctx context.Context) (release func(), err error) {
	for rival := -1; ; {
		release, err := lock.AcquirePIDFile(pidFile(d.vars))
		holder, held := errors.AsType[lock.HeldError](err)
		if !held || d.Mode != Supervised {
			return release, err
		}
		if holder.PID != rival && holder.PID > 0 {
			rival = holder.PID
			d.queueBehind(rival)
		}
		select {
		case <-ctx.Done():
			return nil, errStopped
		case <-d.watchdog:
			d.notify(daemon.SdNotifyWatchdog)
		case <-time.After(200 * time.Millisecond):
		}
	}
}

// queueBehind lets the unit start although another daemon is running, as when a template both runs cfn-hup and starts
// its service. The supervised daemon should win, so it terminates a detached one.
func (d *Daemon) queueBehind(pid int) {
	d.notify(daemon.SdNotifyReady) // the other daemon's hook may be waiting for this unit to start
	if status, _ := readStatus(d.vars); status.Mode == Detached {
		d.log.Infof("Taking over from the detached cfn-hup (pid %d)", pid)
		_ = signals.Terminate(pid)
		return
	}
	d.log.Warnf("standing by, as another cfn-hup is running (pid %d)", pid)
}

// UnderHook reports whether a hook's action started this process.
func UnderHook(vars paths.Var) bool {
	pid, held := lock.Holder(pollLock(vars))
	return held && proc.DescendsFrom(pid)
}

// MayBeUnderHook is like [UnderHook], for callers that prefer a false positive. It is also true if any ancestor is
// named like cfn-hup. That covers AWS's cfn-hup, and an action whose user can't see our lock.
func MayBeUnderHook(vars paths.Var) bool {
	isHup := func(p proc.Info) bool { return p.Name == program || p.Name == ServiceProgram }
	return UnderHook(vars) || slices.ContainsFunc(proc.Lineage(), isHup)
}

// ReloadAfterHook is called before restarting cfn-hup, which would kill a caller that runs under a hook. Under a hook,
// it asks the daemon to reload after the action ends, and returns true to say that the restart must be skipped.
func ReloadAfterHook(ctx context.Context, vars paths.Var) bool {
	if !UnderHook(vars) {
		return false
	}
	if pid, running := lock.Holder(pidFile(vars)); running && pid > 0 {
		return signals.Reload(pid) == nil
	}
	// A loop of single polls reads its configuration each time anyway.
	return systemd.ServiceOf(ctx, os.Getpid()) == "cfn-hup.service"
}
