package turn_test

import (
	"context"
	"errors"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sirupsen/logrus/hooks/test"

	"example.com/cfn-bootstrap/internal/state/turn"
)

// forEver is how long a test waits before it concludes that a wait is endless.
const forEver = 10 * time.Minute

// request returns the request of a run that is part of the service own. Empty means no service.
func request(alone bool, own string) turn.Request {
	log, _ := test.NewNullLogger()
	isGuestOf := func(other turn.Run) (bool, error) { return slices.Contains(other.Services, own), nil }
	return turn.Request{Alone: alone, IsGuestOf: isGuestOf, Log: log}
}

// take returns a turn, or nil if the wait is endless, and how long it waited.
func take(t *testing.T, q turn.Queue, r turn.Request) (*turn.Turn, time.Duration) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), forEver)
	defer cancel()
	began := time.Now()
	taken, err := q.Take(ctx, r)
	if err == nil {
		t.Cleanup(taken.Close)
	} else if !errors.Is(err, context.DeadlineExceeded) {
		t.Fatal(err)
	}
	return taken, time.Since(began)
}

func TestWhoWaitsForWhom(t *testing.T) {
	for name, c := range map[string]struct {
		firstAlone, yields, secondAlone bool
		secondRunsIn                    string
		wait                            time.Duration
	}{
		"for a run at work, a minute":        {wait: turn.Patience},
		"for one that has yielded, no time":  {yields: true},
		"for one that is alone, for ever":    {firstAlone: true, yields: true, wait: forEver},
		"one that is alone, for all":         {yields: true, secondAlone: true, wait: forEver},
		"a guest, for nobody":                {firstAlone: true, secondAlone: true, secondRunsIn: "my web"},
		"a run in another service, as usual": {firstAlone: true, secondRunsIn: "other", wait: forEver},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				q := turn.Queue(t.TempDir())
				first, _ := take(t, q, request(c.firstAlone, ""))
				first.NoteService("my web")
				if c.yields {
					first.Yield()
				}
				if _, waited := take(t, q, request(c.secondAlone, c.secondRunsIn)); waited != c.wait {
					t.Errorf("it waited for %v, want %v", waited, c.wait)
				}
			})
		})
	}
}

func TestPatienceIsForTheWholeRun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q := turn.Queue(t.TempDir())
		take(t, q, request(false, ""))
		began := time.Now()
		second, _ := take(t, q, request(false, ""))
		for range 5 {
			second.Yield()
			if err := second.Reclaim(t.Context()); err != nil {
				t.Fatal(err)
			}
		}
		if waited := time.Since(began); waited != turn.Patience {
			t.Errorf("six waits took %v in all", waited)
		}
	})
}

func TestATurnEndsWithItsRun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q := turn.Queue(t.TempDir())
		first, _ := take(t, q, request(true, ""))
		time.AfterFunc(5*time.Minute+time.Millisecond, first.Close)
		if second, waited := take(t, q, request(true, "")); second == nil || waited < 5*time.Minute {
			t.Errorf("after %v, the second run has the turn %v", waited, second)
		}
		if runs := q.Runs(); len(runs) != 1 {
			t.Errorf("the runs are %v", runs)
		}
	})
}
