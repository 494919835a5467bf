package hup

import (
	"context"
	"errors"
	"math/rand/v2"
	"os"
	"runtime/debug"
	"slices"
	"time"

	"github.com/coreos/go-systemd/v22/daemon"

	"example.com/cfn-bootstrap/internal/format/hupconf"
	"example.com/cfn-bootstrap/internal/state"
	"example.com/cfn-bootstrap/internal/sys/proc"
)

// Mode is how cfn-hup was started.
type Mode string

// The modes.
const (
	// Once is a single poll.
	Once Mode = "once"
	// Detached is a daemon that nothing supervises.
	Detached Mode = "detached"
	// Supervised is a daemon that a service manager has started and watches.
	Supervised Mode = "supervised"
	// Foreground is a daemon in someone's terminal, or under another supervisor.
	Foreground Mode = "foreground"
)

const (
	maxJitter = 30 * time.Second
	// A daemon gives up on a throttled resource after this long, to get on with the others.
	describeTimeout = 5 * time.Minute
)

var errReload = errors.New("reloading")

// Daemon polls until it is told to stop.
type Daemon struct {
	*Poller
	Mode Mode
	// Reloads receives a value for each SIGHUP. Load is then called to read the configuration again.
	Reloads <-chan os.Signal
	Load    func() (hupconf.Config, error)
	// Ready is called once this process has become the host's only daemon.
	Ready func()

	watchdog <-chan time.Time
}

// Run polls until ctx ends, and then lets a running action finish. If another daemon is running, it returns a
// lock.HeldError, except in Supervised mode, where it waits to take over.
func (d *Daemon) Run(ctx context.Context) error {
	if period, _ := daemon.SdWatchdogEnabled(false); period > 0 { // an invalid setting means no watchdog
		ticker := time.NewTicker(period / 3)
		defer ticker.Stop()
		d.watchdog = ticker.C
	}
	release, err := d.claim(ctx)
	if errors.Is(err, errStopped) {
		return nil
	}
	if err != nil {
		return err
	}
	defer release()
	d.describeTimeout = describeTimeout
	d.status.Mode = d.Mode
	d.status.NextPoll = time.Now()
	d.saveStatus()
	proc.SetUmask(d.config.Umask)
	d.notify(daemon.SdNotifyReady)
	d.Ready()
	d.logConfig("Started")

	for ctx.Err() == nil {
		began := time.Now()
		reload, actionFailed := d.poll(ctx)
		if reload {
			if !slices.ContainsFunc(d.status.Hooks, func(h HookStatus) bool { return h.LastAction.After(began) }) {
				d.allowRetryOfRejected() // no action ran in this poll, so none sent the signal
			}
			d.reload()
		}
		// Poll again at once after a reload, unless an action failed. An action that asks for a reload and then fails
		// would otherwise run in a tight loop.
		if ctx.Err() != nil || reload && !actionFailed {
			d.skipBackoff = true
			continue
		}
		if reload := d.sleep(ctx); reload {
			d.allowRetryOfRejected()
			d.reload()
			d.skipBackoff = true
		}
	}
	d.notify(daemon.SdNotifyStopping)
	d.log.Info("Shutting down cfn-hup")
	return nil
}

// allowRetryOfRejected makes the next poll retry rejected revisions. It does nothing while a cfn-init is running,
// because the signal may then come from that run and not from a person.
func (d *Daemon) allowRetryOfRejected() {
	if len(state.OpenReadOnly(d.vars).Queue().Runs()) == 0 {
		d.retryRejected = true
	}
}

func (d *Daemon) notify(state string) {
	if _, err := daemon.SdNotify(false, state); err != nil {
		d.log.Debugf("Cannot notify systemd: %v", err)
	}
}

// poll runs one poll, and keeps notifying systemd's watchdog however long the network or an action takes. reload is
// true if a SIGHUP arrived meanwhile.
func (d *Daemon) poll(ctx context.Context) (reload, actionFailed bool) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	done := make(chan bool)
	go func() { done <- d.Poll(ctx) }()
	for {
		select {
		case actionFailed = <-done:
			select { // the action may have asked for a reload just before it ended
			case <-d.Reloads:
				reload = true
			default:
			}
			return reload, actionFailed
		case <-d.Reloads:
			reload = true
			cancel(errReload)
		case <-d.watchdog:
			d.notify(daemon.SdNotifyWatchdog)
		}
	}
}

// sleep waits for the next poll, and reports whether a SIGHUP cut that short.
func (d *Daemon) sleep(ctx context.Context) (reload bool) {
	d.status.NextPoll = d.status.nextPoll(time.Now().Add(jittered(d.config.Interval)))
	d.saveStatus()
	debug.FreeOSMemory() // the next poll is minutes away
	timer := time.NewTimer(time.Until(d.status.NextPoll))
	defer timer.Stop()
	for {
		select {
		case <-d.Reloads:
			return true
		case <-d.watchdog:
			d.notify(daemon.SdNotifyWatchdog)
		case <-timer.C:
			return false
		case <-ctx.Done():
			return false
		}
	}
}

// jittered varies the interval at random, so that hosts that booted together don't poll together.
func jittered(interval time.Duration) time.Duration {
	jitter := min(maxJitter, interval/2)
	return interval - jitter + rand.N(2*jitter+1)
}

func (d *Daemon) reload() {
	d.notify(daemon.SdNotifyReloading)
	defer d.notify(daemon.SdNotifyReady)
	config, err := d.Load()
	if err == nil {
		err = d.Configure(config)
	}
	if err != nil {
		d.log.Errorf("keeping the old configuration: %v", err)
		d.status.ConfigError = err.Error()
		return
	}
	d.status.ConfigError = ""
	proc.SetUmask(config.Umask)
	d.logConfig("Reloaded")
}

func (d *Daemon) logConfig(event string) {
	d.log.Infof("%s: %d hooks on stack %s, every %v", event, len(d.config.Hooks), d.config.API.Stack, d.config.Interval)
}
