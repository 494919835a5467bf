package fleet

import (
	"context"
	"sync"
	"time"

	"example.com/cfn-bootstrap/internal/retry"
)

const (
	// A host renews its lease every shortestBeat, or less often the more hosts are updating. All of them write to one
	// object, so together they keep to one write in beatShare.
	shortestBeat = 10 * time.Second
	beatShare    = 500 * time.Millisecond
	// missedBeats is how many beats a lease lasts for.
	missedBeats = 5
	// rebootLease is the least lease of a run that a reboot may interrupt without warning.
	rebootLease = 15 * time.Minute
	// endTries is how many outages the end of a turn waits out. By then the host counts as silent.
	endTries = 4
)

// Host is a host that takes part in a rollout.
type Host struct {
	Instance string
	// MayReboot tells that its run would go on after a reboot.
	MayReboot bool
	// Step returns what its run is doing.
	Step func() string
}

func beatOf(r *Rollout) time.Duration {
	return max(shortestBeat, time.Duration(len(r.Turns))*beatShare)
}

// firstBeatOf is short for a host that updates alone. That is the one which a bad update is likeliest to cut off,
// and the halt can name only a step that a beat has told of.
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

// Turn is a host's leave to update. Until it is ended or suspended, it shows the fleet that the host is alive.
type Turn struct {
	folder  *Folder
	rollout string
	host    Host

	stopBeating context.CancelFunc
	beating     sync.WaitGroup
}

// Rejoin returns the turn that an earlier process on this host has taken in a rollout.
func (f *Folder) Rejoin(ctx context.Context, rollout string, host Host) *Turn {
	return f.keepTurn(ctx, rollout, host, 0)
}

func (f *Folder) keepTurn(ctx context.Context, rollout string, host Host, firstBeat time.Duration) *Turn {
	// A run that is told to stop is still at work until it ends its turn.
	ctx, stop := context.WithCancel(context.WithoutCancel(ctx))
	t := &Turn{folder: f, rollout: rollout, host: host, stopBeating: stop}
	t.beating.Go(func() {
		for pause := firstBeat; retry.Sleep(ctx, pause) == nil; {
			pause = t.beat(ctx)
		}
	})
	return t
}

// beat renews the lease, and returns the pause until the next beat. A failure doesn't stop the run, as half an
// update is worse than a whole one, and no other host takes this one's place.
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

// Suspend leaves the turn to the run that goes on after a reboot.
func (t *Turn) Suspend() {
	t.stopBeating()
	t.beating.Wait()
}

// Succeed ends the turn of a host that has the revision, and is healthy.
func (t *Turn) Succeed(ctx context.Context) error {
	return t.end(ctx, func(r *Rollout, _ time.Time) bool { return r.succeed(t.host.Instance) })
}

// Fail ends the turn, and halts the rollout.
func (t *Turn) Fail(ctx context.Context, step string) error {
	return t.end(ctx, func(r *Rollout, now time.Time) bool {
		return r.halt(&Halt{Instance: t.host.Instance, Step: step, Time: now})
	})
}

// end goes on even if ctx has ended. Without it, the other hosts would take this one for silent.
func (t *Turn) end(ctx context.Context, edit func(*Rollout, time.Time) bool) (err error) {
	t.Suspend()
	for range endTries {
		if _, err = t.folder.change(context.WithoutCancel(ctx), t.rollout, edit); err == nil || IsLasting(err) {
			break
		}
	}
	return err
}
