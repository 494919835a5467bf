package retry

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"
)

func TestDo(t *testing.T) {
	boom := errors.New("boom")
	for name, c := range map[string]struct {
		failure error
		calls   int
		want    error
	}{
		"final":   {boom, 1, boom},
		"limited": {Again(boom), 5, boom},
		"endless": {Forever(boom), 101, nil},
	} {
		synctest.Test(t, func(t *testing.T) {
			calls := 0
			ceiling := time.Second
			policy := Policy{Tries: 5, First: time.Second, Notify: func(_ error, wait time.Duration, _ bool) {
				if wait < ceiling/2 || wait > ceiling {
					t.Errorf("%s: a wait of %v, with a ceiling of %v", name, wait, ceiling)
				}
				ceiling = min(2*ceiling, 20*time.Second)
			}}
			err := policy.Do(t.Context(), func() error {
				calls++
				if calls > 100 {
					return nil
				}
				return c.failure
			})
			_, marked := errors.AsType[retryable](err)
			if calls != c.calls || !errors.Is(err, c.want) || marked {
				t.Errorf("%s: %d calls, and %#v", name, calls, err)
			}
		})
	}
}

func TestADeadlineKeepsTheLastError(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeoutCause(t.Context(), time.Hour, errors.New("too late"))
		defer cancel()
		err := Policy{Tries: 2, First: time.Second}.Do(ctx, func() error { return Forever(errors.New("busy")) })
		if want := "too late; the last error was: busy"; err.Error() != want {
			t.Errorf("got %v, want %s", err, want)
		}
	})
}

func TestProgressStartsTheCountAndTheWaitsAfresh(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		boom := errors.New("boom")
		calls := 0
		policy := Policy{Tries: 3, First: time.Second, Notify: func(err error, wait time.Duration, _ bool) {
			if wait > 4*time.Second || IsTemporary(err) {
				t.Errorf("a wait of %v for %#v", wait, err)
			}
		}}
		err := policy.Do(t.Context(), func() error {
			if calls++; calls%3 == 0 && calls <= 30 {
				return AfterProgress(Forever(boom))
			}
			return Again(boom)
		})
		if want := "gave up after 3 tries: boom"; calls != 33 || err.Error() != want {
			t.Errorf("%d calls, and %v", calls, err)
		}
	})
}
