package guest

import (
	"context"
	"errors"
	"io"
	"reflect"
	"slices"
	"time"

	"github.com/coreos/go-systemd/v22/daemon"
	"github.com/coreos/go-systemd/v22/dbus"

	"example.com/cfn-bootstrap/internal/app/hup"
	"example.com/cfn-bootstrap/internal/app/rehearse/event"
	"example.com/cfn-bootstrap/internal/fakeaws"
	"example.com/cfn-bootstrap/internal/retry"
	"example.com/cfn-bootstrap/internal/state"
	"example.com/cfn-bootstrap/internal/state/report"
	"example.com/cfn-bootstrap/internal/sys/paths"
	"example.com/cfn-bootstrap/internal/sys/signals"
	"example.com/cfn-bootstrap/internal/sys/systemd"
)

const (
	outputLog    = "/var/log/cloud-init-output.log"
	pollInterval = 100 * time.Millisecond
)

// agent is the guest's daemon. It serves the stand-in for AWS, makes sure that UserData starts, and reports what the
// host is doing.
type agent struct {
	plan    Plan
	standIn *fakeaws.Server
	output  *event.Tail
	vars    paths.Var
	state   *state.Dir
	runs    recordFollower
	// cloudInitDone is true once cloud-init's result has been reported, or if the host doesn't use cloud-init.
	cloudInitDone bool

	stage    int
	services []string
	// shown is when the stand-in began to serve the current stage.
	shown    time.Time
	lastBusy time.Time
	reported event.Activity
}

// runAgent runs the agent, and returns only with an error. It doesn't stop when the host begins to shut down, since the
// stand-in must outlast everything that a shutdown stops.
func runAgent(plan Plan) error {
	ctx := context.Background()
	standIn, err := startStandIn(plan)
	if err != nil {
		return err
	}
	log, err := openForAppend(outputLog)
	if err != nil {
		return err
	}
	if _, err := log.Seek(0, io.SeekEnd); err != nil {
		return err
	}
	a := &agent{plan: plan, standIn: standIn, output: event.NewTail(log), vars: paths.FromEnvironment()}
	a.state = state.OpenReadOnly(a.vars)
	defer a.state.Close()
	a.runs.seen, _ = a.state.LastRun() // there is one only after a reboot
	if err := errors.Join(a.followStage(), installHelpers(), watchLookups(plan)); err != nil {
		return err
	}
	emit(event.Event{Host: describeHost()})
	if _, err := daemon.SdNotify(false, daemon.SdNotifyReady); err != nil {
		return err
	}
	if !usesCloudInit() {
		a.cloudInitDone = true
		err = withSystemd(ctx, func(conn *dbus.Conn) error {
			_, err := conn.StartUnitContext(ctx, userDataService, "replace", nil)
			return err
		})
	}
	for err == nil {
		_ = a.followStage() // a shared folder may hide a file for a moment as it is replaced
		a.report(ctx)
		err = retry.Sleep(ctx, pollInterval)
	}
	return err
}

// withSystemd calls use with a new connection to systemd. Connections aren't reused, as an upgrade of systemd ends
// them.
func withSystemd(ctx context.Context, use func(*dbus.Conn) error) error {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	conn, err := systemd.Connect(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	return use(conn)
}

// followStage reads the stage file. If the stage is new, the stand-in serves it, and cfn-hup is made to poll.
func (a *agent) followStage() error {
	stage, err := read[Stage](StageFile)
	if err != nil || stage.Number == a.stage {
		return err
	}
	serveStage(a.standIn, stage)
	if stage.Rotated {
		a.refreshSecrets()
	}
	a.stage, a.services = stage.Number, stage.Services
	a.shown = time.Now()
	a.lastBusy = a.shown
	if status := hup.ReadStatus(a.vars); status.Running {
		_ = signals.Reload(status.PID) // if it has just ended, its status will say so
	}
	return nil
}

// report emits new steps and output, and the host's activity if that has changed.
func (a *agent) report(ctx context.Context) {
	status := hup.ReadStatus(a.vars)
	now := event.Activity{Stage: a.stage}
	now.WaitingFor, now.Lingering = a.survey(ctx, status)
	a.runs.followInstalled(a.state)
	a.forwardOutput()
	a.cloudInitDone = a.cloudInitDone || emitCloudInitResult(ctx)
	switch {
	case now.WaitingFor != "":
		a.lastBusy = time.Now()
	case time.Since(a.lastBusy) < a.plan.QuietPeriod:
		now.WaitingFor = "the host to stay quiet"
	default:
		now.Hup = status
		now.Service = failedService(ctx, a.services)
		ran := func(h hup.HookStatus) bool { return h.LastAction.After(a.shown) }
		now.HookRan = slices.ContainsFunc(status.Hooks, ran)
	}
	if reflect.DeepEqual(now, a.reported) {
		return
	}
	if now.WaitingFor == "" {
		a.inspect()
	}
	a.reported = now
	emit(event.Event{Activity: &now})
}

func (a *agent) forwardOutput() {
	for {
		line, ok := a.output.Next()
		if !ok {
			return
		}
		if !cloudInitChatter.MatchString(line) {
			emit(event.Event{Output: &line})
		}
	}
}

// inspect runs on a quiet host, and emits the events that nothing else would, such as the result of a run that could
// not report its own end.
func (a *agent) inspect() {
	if !a.cloudInitDone {
		emit(event.Event{Module: "own start"}) // not a real module, but it reads well as "cloud-init's own start"
	}
	if areHelpersReplaced() {
		emit(event.Event{OtherHelpers: true})
	}
	if a.plan.Offline && hasLackedRoute() {
		emit(event.Event{Unreached: "an address"})
	}
	record, err := a.state.LastRun()
	if err == nil && (record.Killed || record.Suspended || failedInEarlierBoot(record)) {
		if record.Status == report.Running {
			record.MarkKilled()
		}
		emit(event.Event{Run: runOf(record)})
	}
}

// failedInEarlierBoot reports whether a run failed before the last reboot. The shutdown may have killed it before it
// could emit its result.
func failedInEarlierBoot(record *report.Run) bool {
	return record.Status == report.Failed && !record.InThisBoot()
}
