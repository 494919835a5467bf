package platform

import "time"

// quietStart is how long a service may take beyond what it has announced. Many announce nothing, and a new
// instance's disk is slow.
const quietStart = 5 * time.Minute

// StartProgress follows a Windows service that is starting. The zero value has seen nothing yet.
type StartProgress struct {
	checkPoint uint32
	since      time.Time
}

// Hangs takes the service's latest status, and reports whether its next checkpoint is long overdue.
func (p *StartProgress) Hangs(now time.Time, checkPoint uint32, waitHint time.Duration) bool {
	if p.since.IsZero() || checkPoint != p.checkPoint {
		*p = StartProgress{checkPoint, now}
	}
	return now.Sub(p.since) > waitHint+quietStart
}
