package platform

import "time"

// startGracePeriod is how much longer than its wait hint a starting service may go without progress. Many services give
// no hint, and a new instance's disk is slow.
const startGracePeriod = 5 * time.Minute

// StartProgress tracks the progress of a Windows service that is starting. The zero value is ready to use.
type StartProgress struct {
	checkPoint uint32
	since      time.Time
}

// Hangs records the service's latest status, and reports whether its next checkpoint is long overdue.
func (p *StartProgress) Hangs(now time.Time, checkPoint uint32, waitHint time.Duration) bool {
	if p.since.IsZero() || checkPoint != p.checkPoint {
		*p = StartProgress{checkPoint, now}
	}
	return now.Sub(p.since) > waitHint+startGracePeriod
}
