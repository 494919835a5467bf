package platform

import (
	"testing"
	"time"
)

func TestAServiceHangsOnlyWithoutProgress(t *testing.T) {
	var p StartProgress
	start := time.Unix(1e9, 0)
	for _, step := range []struct {
		at, waitHint time.Duration
		checkPoint   uint32
		hangs        bool
	}{
		{at: 0},
		{at: startGracePeriod},
		{at: time.Hour, checkPoint: 1},
		{at: 2 * time.Hour, checkPoint: 1, waitHint: time.Hour},
		{at: 2*time.Hour + startGracePeriod + time.Second, checkPoint: 1, waitHint: time.Hour, hangs: true},
	} {
		if got := p.Hangs(start.Add(step.at), step.checkPoint, step.waitHint); got != step.hangs {
			t.Errorf("%+v: got %v", step, got)
		}
	}
}
