package hup

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"os"
	"time"
)

// notBefore reports whether backoff or spread delays an action that is due, and until when. Spread doesn't apply to a
// host that a failed action may have left half changed.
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

// failures returns the consecutive failures for the change that is due. For a --watch hook, manual runs count too.
func (c comparison) failures() streak {
	var failures streak
	if c.repeats() {
		failures = c.unfinished.Streak
	}
	// Ignore cfn-init's failures if the run will only report a rejection to the gate or the fleet. That needs no
	// backoff.
	if c.revisions != nil && (!c.revisions.mustReport || c.revisions.rejection() == nil) {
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

// endOfWait returns when a wait ends, and whether it is still going on. A wait that began far in the future counts as
// over, so that a clock that was set back can't stall a hook.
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

// shareOf returns how much of a spread a host waits. It depends only on the host's id, so the same hosts go first for
// every hook and every update.
func shareOf(spread time.Duration, host string) time.Duration {
	sum := sha256.Sum256([]byte(host))
	fraction := float64(binary.BigEndian.Uint32(sum[:])) / (1 << 32)
	return time.Duration(fraction * float64(spread)).Round(time.Millisecond)
}

// hostID returns the instance id, or the host name if IMDS gives no id.
func (p *Poller) hostID(ctx context.Context) string {
	id, err := p.imds.ID(ctx)
	if err != nil {
		id, _ = os.Hostname() // Linux always has one
	}
	return id
}
