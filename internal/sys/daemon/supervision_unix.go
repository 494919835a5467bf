//go:build unix

package daemon

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"time"

	"example.com/cfn-bootstrap/internal/sys/proc"
	"example.com/cfn-bootstrap/internal/sys/systemd"
)

const (
	askTimeout = 10 * time.Second
	// tightRestart is the RestartSec below which a unit's restarts count as a loop, not as a schedule.
	tightRestart = time.Minute
)

// Supervision asks systemd what it expects of this process. If systemd can't be asked, a child of PID 1 stays in the
// foreground, and any other process may detach.
func Supervision(ctx context.Context, runner *proc.Runner) Supervisor {
	byParent := Supervisor{StayInForeground: os.Getppid() == 1}
	if !systemd.Booted() {
		return byParent
	}
	unit := systemd.ServiceOf(ctx, os.Getpid())
	if unit == "" {
		return Supervisor{}
	}
	service, err := describe(ctx, unit)
	if err != nil {
		runner.Log.Debugf("Cannot ask systemd about %s: %v", unit, err)
		return byParent
	}
	return service.supervisor(filepath.Base(os.Args[0]), callers())
}

// service is what we need to know of a systemd service.
type service struct {
	name, kind string
	// pid is the process that ExecStart started.
	pid          int
	restart      string
	restartDelay time.Duration
}

func describe(ctx context.Context, unit string) (service, error) {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	conn, err := systemd.Connect(ctx)
	if err != nil {
		return service{}, err
	}
	defer conn.Close()
	properties, err := conn.GetUnitTypePropertiesContext(ctx, unit, "Service")
	if err != nil {
		return service{}, err
	}
	s := service{
		name:         unit,
		kind:         systemd.Get[string](properties, "Type"),
		pid:          int(systemd.Get[uint32](properties, "MainPID")),
		restart:      systemd.Get[string](properties, "Restart"),
		restartDelay: time.Duration(systemd.Get[uint64](properties, "RestartUSec")) * time.Microsecond,
	}
	if s.kind == "forking" {
		s.pid = int(systemd.Get[uint32](properties, "ControlPID"))
	}
	return s, nil
}

// supervisor decides whether the service exists to run program, and if so returns what the service expects. lineage is
// this process followed by its ancestors.
//
// Staying in the foreground under a script that has more to do would hang a boot, which is worse than losing the
// daemon. So the service counts as ours only if it ends when we do, or if it is named after the program.
func (s service) supervisor(program string, lineage []caller) Supervisor {
	top := slices.IndexFunc(lineage, func(c caller) bool { return c.pid == s.pid })
	if top < 0 {
		return Supervisor{}
	}
	between := lineage[1 : top+1]
	endsWithUs := areWrappers(program, between)
	namedForUs := s.name == program+".service" && !slices.ContainsFunc(between, caller.isHelper)
	if !endsWithUs && !namedForUs {
		return Supervisor{}
	}
	restartsOnSuccess := s.restart == "always" || s.restart == "on-success"
	return Supervisor{
		Unit:             s.name,
		StayInForeground: s.kind != "forking" && s.kind != "oneshot",
		Restarts:         endsWithUs && restartsOnSuccess && s.restartDelay < tightRestart,
	}
}
