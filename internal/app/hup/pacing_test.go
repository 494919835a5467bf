package hup

import (
	"fmt"
	"math"
	"slices"
	"testing"
	"time"
)

func TestPausesDoubleUpToTheLimit(t *testing.T) {
	for _, c := range []struct {
		interval, limit time.Duration
		want            string
	}{
		{15 * time.Minute, 100 * time.Minute, "[15m0s 30m0s 1h0m0s 1h40m0s 1h40m0s]"},
		{15 * time.Minute, time.Minute, "[1m0s 1m0s 1m0s 1m0s 1m0s]"},
		{0, time.Hour, "[1s 2s 4s 8s 16s]"}, // --no-daemon accepts a bad interval
	} {
		var pauses []time.Duration
		for failures := range 5 {
			pauses = append(pauses, backoffPause(c.interval, c.limit, failures+1))
		}
		if got := fmt.Sprint(pauses); got != c.want {
			t.Errorf("got %s, want %s", got, c.want)
		}
	}
	if got := backoffPause(time.Minute, math.MaxInt64, 1000); got != math.MaxInt64 {
		t.Errorf("the pause overflows to %v", got)
	}
}

func TestSharesAreEven(t *testing.T) {
	var byMinute [10]int
	for i := range 10_000 {
		byMinute[shareOf(10*time.Minute, fmt.Sprintf("i-%017x", i))/time.Minute]++
	}
	if slices.Min(byMinute[:]) < 900 || slices.Max(byMinute[:]) > 1100 {
		t.Errorf("hosts in each minute: %v", byMinute)
	}
}

func TestAClockThatWasSetBackStallsNothing(t *testing.T) {
	for began, want := range map[time.Duration]bool{
		-2 * time.Hour: false, -time.Minute: true, time.Minute: true, 24 * time.Hour: false,
	} {
		if _, waiting := endOfWait(time.Now().Add(began), time.Hour); waiting != want {
			t.Errorf("a wait that began in %v: %v", began, waiting)
		}
	}
}

func TestTheDaemonWakesForAHeldAction(t *testing.T) {
	now := time.Now()
	s := Status{LastPoll: now, Hooks: []HookStatus{
		{}, {NotBefore: now.Add(-time.Minute)}, {NotBefore: now.Add(time.Hour)}, {NotBefore: now.Add(time.Minute)},
	}}
	for regular, want := range map[time.Duration]time.Duration{time.Second: time.Second, 2 * time.Hour: time.Minute} {
		if got := s.nextPoll(now.Add(regular)).Sub(now); got != want {
			t.Errorf("with a poll in %v, it wakes in %v", regular, got)
		}
	}
}

func TestSchedulesAreSpreadOverThePeriod(t *testing.T) {
	now := time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)
	perMinute := map[int]int{}
	for i := range 600 {
		offset := shareOf(time.Hour, fmt.Sprint("i-", i))
		start := periodStart(now, time.Hour, offset)
		if age := now.Sub(start); age < 0 || age >= time.Hour {
			t.Fatalf("at %v, the period began at %v", now, start)
		}
		if next := start.Add(time.Hour); !periodStart(next, time.Hour, offset).Equal(next) {
			t.Fatalf("no period begins at %v", next)
		}
		if perMinute[start.Minute()]++; perMinute[start.Minute()] > 25 {
			t.Fatalf("over 25 of 600 hosts are due in minute %d", start.Minute())
		}
	}
}
