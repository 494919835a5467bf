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
	// A waiting host pauses for a tenth of the time that it has waited, within these limits. So a small fleet moves
	// quickly, and in a large one some host looks at any moment although each does so seldom.
	shortestPause = 500 * time.Millisecond
	longestPause  = 15 * time.Second
	// CloudFormation throttles early, so a waiting host asks it for a newer update ever less often, within these.
	shortestAsk = 4 * time.Second
	longestAsk  = 2 * time.Minute
	askLimit    = 30 * time.Second
	// silenceGrace is how long it gives a host whose lease has run out. An outage of S3 may only just have ended.
	silenceGrace = 10 * time.Second
)

// ErrSuperseded means that the stack has a newer update than the rollout's.
var ErrSuperseded = errors.New("the stack has a newer update")

// HaltedError is a rollout that admits no more hosts.
type HaltedError struct{ *Halt }

func (e HaltedError) Error() string { return "the rollout is halted, since " + e.String() }

// Request is a host's wish for a turn.
type Request struct {
	Host
	// Rollout is a [RolloutName].
	Rollout string
	// Patience, unless it is zero, limits a wait in which no other host succeeds.
	Patience time.Duration
	// CheckStack returns [ErrSuperseded] if there is a newer update, or the reason why it can't tell.
	CheckStack func(context.Context) error
	// OnWait hears of the rollout before each pause.
	OnWait func(Rollout)
	// CheckHost returns an error if the host must no longer start an update.
	CheckHost func(context.Context) error
}

// AwaitTurn returns once the host may update. Its error is [ErrSuperseded], a [HaltedError], or another reason
// to hold still.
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
	// suspect is a host whose lease has been seen to have run out, ever since suspected.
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
		return w.isSureOf(silence) && r.Halt == nil && r.halt(silence)
	})
	if err != nil && asked { // the write may have been made
		w.giveBack(ctx)
	}
	return rollout, err
}

// isSureOf reports whether a host, if there is one, has stayed silent for its grace period.
func (w *waiter) isSureOf(silence *Halt) bool {
	if silence == nil {
		w.suspect = ""
		return false
	}
	if silence.Instance != w.suspect {
		w.suspect, w.suspected = silence.Instance, time.Now()
	}
	return time.Since(w.suspected) >= silenceGrace
}

// confirm gives a turn back if the update that it is for has been overtaken during the wait.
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

// giveBack ends a turn in which the host has done nothing. If it can't, the rollout halts, which is safe.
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

// pauseAfter is random within half of its value, so that hosts which began together don't look together.
func pauseAfter(waited time.Duration) time.Duration {
	pause := min(max(waited/10, shortestPause), longestPause)
	return pause/2 + rand.N(pause)
}

// pause returns when it is time to look again, or with the reason to stop waiting.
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
	// While the rollout moves there is no need to ask, as each host does so when its turn comes.
	quiet := min(time.Since(w.askedStack), time.Since(w.progressed))
	if quiet > min(max(waited*2/3, shortestAsk), longestAsk) && errors.Is(w.askStack(ctx), ErrSuperseded) {
		return ErrSuperseded
	}
	return w.CheckHost(ctx)
}
