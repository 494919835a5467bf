package fleet

import (
	"context"
	"sync"
	"time"

	"example.com/cfn-bootstrap/internal/retry"
)

const (
	// A beat is one renewal of a lease. A host beats every shortestBeat, or less often if many hosts are updating. They
	// all write to one object, so together they make at most one write per beatShare.
	shortestBeat = 10 * time.Second
	beatShare    = 500 * time.Millisecond
	// missedBeats is how many beats a lease lasts for.
	missedBeats = 5
	// rebootLease is the minimum lease of a resumable run, which a reboot may interrupt without warning.
	rebootLease = 15 * time.Minute
	// endTries is how many times to try to end a turn, each for up to outageLimit. By then the lease has expired.
	endTries = 4
)

// Host is a host that takes part in a rollout.
type Host struct {
	Instance string
	// MayReboot is true if the host's run is resumable, and so needs a lease that outlasts a reboot.
	MayReboot bool
	// Step returns the step that the run is at. It is called from another goroutine, and must not be nil.
	Step func() string
}

func beatOf(r *Rollout) time.Duration {
	return max(shortestBeat, time.Duration(len(r.Turns))*beatShare)
}

// firstBeatOf returns the delay before a turn's first beat. It is short for a host that updates alone. A bad update is
// most likely to cut off that host, and the halt can name only a step that a beat has reported.
func firstBeatOf(r *Rollout) time.Duration {
	if len(r.Turns) == 1 {
		return time.Second
	}
	return beatOf(r)
}

func (h Host) renewLease(r *Rollout, now time.Time) {
	lease := missedBeats * beatOf(r)
	if h.MayReboot {
		lease = max(lease, rebootLease)
	}
	r.renew(h.Instance, Lease{Until: now.Add(lease), Step: h.Step()})
}

// Turn is a host's permission to update. It renews its lease in the background until it is ended or suspended.
type Turn struct {
	folder  *Folder
	rollout string
	host    Host

	stopBeating context.CancelFunc
	beating     sync.WaitGroup
}

// Rejoin resumes the turn that an earlier process on this host took in a rollout, and starts renewing its lease.
func (f *Folder) Rejoin(ctx context.Context, rollout string, host Host) *Turn {
	return f.keepTurn(ctx, rollout, host, 0)
}

func (f *Folder) keepTurn(ctx context.Context, rollout string, host Host, firstBeat time.Duration) *Turn {
	// Keep beating after ctx is cancelled: the run is still working until it ends its turn.
	ctx, stop := context.WithCancel(context.WithoutCancel(ctx))
	t := &Turn{folder: f, rollout: rollout, host: host, stopBeating: stop}
	t.beating.Go(func() {
		for pause := firstBeat; retry.Sleep(ctx, pause) == nil; {
			pause = t.beat(ctx)
		}
	})
	return t
}

// beat renews the lease, and returns the pause until the next beat. A failure doesn't stop the run, because half an
// update is worse than a whole one, and no other host is given this host's turn.
func (t *Turn) beat(ctx context.Context) time.Duration {
	rollout, err := t.folder.change(ctx, t.rollout, func(r *Rollout, now time.Time) bool {
		t.host.renewLease(r, now)
		return true
	})
	if err != nil {
		return time.Second
	}
	return beatOf(&rollout)
}

// Suspend stops renewing the lease but leaves the turn open, so that the run can rejoin after a reboot.
func (t *Turn) Suspend() {
	t.stopBeating()
	t.beating.Wait()
}

// Succeed ends the turn, and counts the host as successfully updated. It ignores the cancellation of ctx.
func (t *Turn) Succeed(ctx context.Context) error {
	return t.end(ctx, func(r *Rollout, _ time.Time) bool { return r.succeed(t.host.Instance) })
}

// Fail ends the turn and halts the rollout, naming step as the failure. It ignores the cancellation of ctx.
func (t *Turn) Fail(ctx context.Context, step string) error {
	return t.end(ctx, func(r *Rollout, now time.Time) bool {
		return r.halt(&Halt{Instance: t.host.Instance, Step: step, Time: now})
	})
}

// end stops the beats and applies edit to the rollout. It ignores the cancellation of ctx, because the other hosts
// would count a turn that is left open as silence.
func (t *Turn) end(ctx context.Context, edit func(*Rollout, time.Time) bool) (err error) {
	t.Suspend()
	for range endTries {
		if _, err = t.folder.change(context.WithoutCancel(ctx), t.rollout, edit); err == nil || IsLasting(err) {
			break
		}
	}
	return err
}
