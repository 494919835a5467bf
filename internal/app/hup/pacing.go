package hup

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"os"
	"time"
)

// notBefore returns the time until which backoff or spread holds back an action that is due, if either does.
// Spread doesn't apply to a host that a failed action may have left half changed.
func (p *Poller) notBefore(ctx context.Context, c comparison) (_ time.Time, held bool) {
	switch failures := c.failures(); {
	case failures.Failures > 0 && p.backoffLimit(c) > 0 && !p.skipBackoff:
		return endOfWait(failures.Last, p.pauseAfter(c, failures))
	case !c.isHalfChanged() && c.hook.Spread > 0:
		wait := shareOf(c.hook.Spread, p.hostID(ctx))
		since, isNew := p.attempts.deferredSince(keyOf(c.hook), c.target())
		if isNew {
			p.log.Infof("Hook [%s] waits %v, this host's share of its spread", c.hook.Name, wait)
		}
		return endOfWait(since, wait)
	}
	return time.Time{}, false
}

// failures returns those of the change that is due. For a hook of --watch, runs by hand count too.
func (c comparison) failures() streak {
	var failures streak
	if c.repeats() {
		failures = c.unfinished.Streak
	}
	// A run for a rejected revision only tells the gate or the fleet so, which need not wait.
	if c.revisions != nil && (!c.revisions.owes || c.revisions.rejection() == nil) {
		recorded := c.revisions.failures()
		failures.Failures = max(failures.Failures, recorded.Failures)
		if recorded.Last.After(failures.Last) {
			failures.Last = recorded.Last
		}
	}
	return failures
}

// backoffLimit returns the longest pause after a failure, or zero if the action runs again at the next poll.
func (p *Poller) backoffLimit(c comparison) time.Duration {
	if c.hook.Backoff == 0 && c.revisions != nil {
		return max(defaultBackoff, p.config.Interval)
	}
	return cmp.Or(c.hook.Backoff, c.hook.Every)
}

func (p *Poller) pauseAfter(c comparison, failures streak) time.Duration {
	return backoffPause(p.config.Interval, p.backoffLimit(c), failures.Failures)
}

// endOfWait calls a wait over if it began far in the future, so that a clock that was set back can't stall a hook.
func endOfWait(since time.Time, wait time.Duration) (end time.Time, waiting bool) {
	return since.Add(wait), time.Since(since).Abs() < wait
}

// backoffPause is the interval after one failure, and doubles with each further one, up to the limit.
func backoffPause(interval, limit time.Duration, failures int) time.Duration {
	pause := min(max(interval, time.Second), limit)
	for range failures - 1 {
		pause += min(pause, limit-pause)
	}
	return pause
}

// shareOf returns a host's part of a spread. The same hosts go first for every hook and every update.
func shareOf(spread time.Duration, host string) time.Duration {
	sum := sha256.Sum256([]byte(host))
	fraction := float64(binary.BigEndian.Uint32(sum[:])) / (1 << 32)
	return time.Duration(fraction * float64(spread)).Round(time.Millisecond)
}

// hostID is the instance's id, or without one the host's name.
func (p *Poller) hostID(ctx context.Context) string {
	id, err := p.imds.ID(ctx)
	if err != nil {
		id, _ = os.Hostname() // Linux always has one
	}
	return id
}
