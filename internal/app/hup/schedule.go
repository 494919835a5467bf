package hup

import (
	"context"
	"time"

	"example.com/cfn-bootstrap/internal/format/hupconf"
)

// compareSchedule handles a run-every hook as if it watched the start time of the host's current period. The hook
// therefore runs once per period, makes up for a missed period, and is retried like any other hook.
func (p *Poller) compareSchedule(ctx context.Context, hook hupconf.Hook) comparison {
	start := periodStart(time.Now(), hook.Every, shareOf(hook.Every, p.hostID(ctx)))
	c := comparison{hook: hook, new: text(start.UTC().Format(time.RFC3339Nano)), nextPeriod: start.Add(hook.Every)}
	c.stored = p.settled.get(keyOf(hook))
	c.unfinished = p.attempts.get(keyOf(hook), c.stored)
	return c
}

// periodStart returns the start of the period that now is in. Each host's periods begin at its own offset.
func periodStart(now time.Time, period, offset time.Duration) time.Time {
	return now.Add(-offset).Truncate(period).Add(offset)
}
