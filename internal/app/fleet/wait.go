package fleet

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"example.com/cfn-bootstrap/internal/retry"
)

const (
	// Between reads of the rollout, a waiting host pauses for a tenth of the time that it has waited, within these
	// limits. A small fleet therefore moves quickly. In a large one each host reads seldom, but some host is always
	// about to.
	shortestPause = 500 * time.Millisecond
	longestPause  = 15 * time.Second
	// CloudFormation throttles at low rates, so a waiting host checks for a newer update at growing intervals, from
	// shortestAsk to longestAsk. askLimit is the timeout of one check.
	shortestAsk = 4 * time.Second
	longestAsk  = 2 * time.Minute
	askLimit    = 30 * time.Second
	// silenceGrace is how long a waiting host watches an expired lease before it halts the rollout. An S3 outage may
	// only just have ended.
	silenceGrace = 10 * time.Second
)

// ErrSuperseded means that the stack has a newer update than the rollout's.
var ErrSuperseded = errors.New("the stack has a newer update")

// HaltedError is the error of a host that gets no turn because the rollout is halted.
type HaltedError struct{ *Halt }

func (e HaltedError) Error() string { return "the rollout is halted, since " + e.String() }

// Request describes a host that wants a turn. None of its functions may be nil.
type Request struct {
	Host
	// Rollout is a [RolloutName].
	Rollout string
	// Patience is how long to wait while no other host succeeds. Zero means no limit.
	Patience time.Duration
	// CheckStack returns [ErrSuperseded] if the stack has a newer update, and another error if it can't find out.
	CheckStack func(context.Context) error
	// OnWait is called with the rollout's current state before each pause.
	OnWait func(Rollout)
	// CheckHost returns an error if the host must no longer start an update.
	CheckHost func(context.Context) error
}

// AwaitTurn waits until the host may update, and returns its turn, which the caller must end or suspend. After an error
// the host must not update. The error is [ErrSuperseded], a [HaltedError], or whatever else ended the wait.
func (f *Folder) AwaitTurn(ctx context.Context, request Request) (*Turn, error) {
	now := time.Now()
	w := waiter{Request: request, folder: f, began: now, askedStack: now, progressed: now}
	for {
		rollout, err := w.look(ctx)
		switch {
		case err != nil:
			return nil, err
		case rollout.Halt != nil && w.waited && errors.Is(w.askStack(ctx), ErrSuperseded):
			return nil, ErrSuperseded
		case rollout.Halt != nil:
			return nil, HaltedError{rollout.Halt}
		case rollout.hasTurn(w.Instance):
			return w.confirm(ctx, f.keepTurn(ctx, w.Rollout, w.Host, firstBeatOf(&rollout)))
		}
		if err := w.pause(ctx, rollout); err != nil {
			return nil, err
		}
	}
}

// waiter is one call of [Folder.AwaitTurn]. It uses the host's clock only to measure how long things take.
type waiter struct {
	Request
	folder *Folder

	waited                        bool
	began, askedStack, progressed time.Time
	succeeded                     int
	// suspect is a host whose lease has been expired at every read since the time in suspected. Empty means none.
	suspect   string
	suspected time.Time
}

// look takes a turn if one is free, and halts the rollout if a host has fallen silent.
func (w *waiter) look(ctx context.Context) (Rollout, error) {
	asked := false
	rollout, err := w.folder.change(ctx, w.Rollout, func(r *Rollout, now time.Time) bool {
		if r.admits(w.Instance, now) {
			asked = true
			w.renewLease(r, now)
			return true
		}
		silence := r.silence(now)
		return w.staysSilent(silence) && r.Halt == nil && r.halt(silence)
	})
	if err != nil && asked { // the write may have been made
		w.giveBack(ctx)
	}
	return rollout, err
}

// staysSilent reports whether the host that silence names has stayed silent for silenceGrace. It is false for nil.
func (w *waiter) staysSilent(silence *Halt) bool {
	if silence == nil {
		w.suspect = ""
		return false
	}
	if silence.Instance != w.suspect {
		w.suspect, w.suspected = silence.Instance, time.Now()
	}
	return time.Since(w.suspected) >= silenceGrace
}

// confirm returns turn if the stack still wants this update. After a wait it asks the stack, and releases the turn if
// the update has been superseded or the check fails.
func (w *waiter) confirm(ctx context.Context, turn *Turn) (*Turn, error) {
	if !w.waited {
		return turn, nil
	}
	if err := w.askStack(ctx); err != nil {
		turn.Suspend()
		w.giveBack(ctx)
		return nil, err
	}
	return turn, nil
}

// giveBack releases a turn in which the host has done nothing. If that fails, the lease expires and the rollout halts,
// which is safe.
func (w *waiter) giveBack(ctx context.Context) {
	release := func(r *Rollout, _ time.Time) bool { return r.release(w.Instance) }
	_, _ = w.folder.change(context.WithoutCancel(ctx), w.Rollout, release)
}

func (w *waiter) askStack(ctx context.Context) error {
	ctx, cancel := context.WithTimeoutCause(ctx, askLimit, fmt.Errorf("no answer in %v", askLimit))
	defer cancel()
	w.askedStack = time.Now()
	return w.CheckStack(ctx)
}

// pauseAfter returns the next pause of a host that has waited this long. It varies by up to 50% either way, so that
// hosts that began together don't read together.
func pauseAfter(waited time.Duration) time.Duration {
	pause := min(max(waited/10, shortestPause), longestPause)
	return pause/2 + rand.N(pause)
}

// pause sleeps until it is time to read the rollout again. It returns an error if the host should stop waiting.
func (w *waiter) pause(ctx context.Context, rollout Rollout) error {
	w.waited = true
	w.OnWait(rollout)
	if len(rollout.Succeeded) != w.succeeded {
		w.succeeded, w.progressed = len(rollout.Succeeded), time.Now()
	}
	if w.Patience > 0 && time.Since(w.progressed) > w.Patience && w.suspect == "" {
		return fmt.Errorf("no other host has finished in %v, which is all that --timeout allows", w.Patience)
	}
	waited := time.Since(w.began)
	if err := retry.Sleep(ctx, pauseAfter(waited)); err != nil {
		return err
	}
	// Ask the stack only if the rollout has stalled. While it moves, each host asks when it gets its turn.
	quiet := min(time.Since(w.askedStack), time.Since(w.progressed))
	if quiet > min(max(waited*2/3, shortestAsk), longestAsk) && errors.Is(w.askStack(ctx), ErrSuperseded) {
		return ErrSuperseded
	}
	return w.CheckHost(ctx)
}
