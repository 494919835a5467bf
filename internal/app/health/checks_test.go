package health

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sirupsen/logrus/hooks/test"
)

func TestWait(t *testing.T) {
	const s = time.Second
	errDown := errors.New("down")
	upBetween := func(from, to time.Duration) func(time.Duration) (string, error) {
		return func(now time.Duration) (string, error) {
			if now < from || now >= to {
				return "", errDown
			}
			return "", nil
		}
	}
	for name, c := range map[string]struct {
		settle   time.Duration
		unit     func(now time.Duration) (invocation string, err error)
		want     error
		earliest time.Duration
	}{
		"steady":                       {3 * s, upBetween(0, time.Hour), nil, 3 * s},
		"dies while settling":          {3 * s, upBetween(0, s/2), errDown, 5 * s},
		"dies at the very end":         {3 * s, upBetween(0, 3*s), errDown, 5 * s},
		"no settle period":             {0, upBetween(0, s/2), nil, 0},
		"settles past the timeout":     {3 * s, upBetween(4*s, time.Hour), nil, 7 * s},
		"breaks past the timeout":      {3 * s, upBetween(4*s, 6*s), errDown, 6 * s},
		"up only after the timeout":    {3 * s, upBetween(6*s, time.Hour), errDown, 5 * s},
		"always up, but always anew":   {3 * s, newInvocationUntil(time.Hour), errRestarted, 5 * s},
		"starts again, and then holds": {3 * s, newInvocationUntil(2 * s), nil, 5 * s},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				log, _ := test.NewNullLogger()
				start := time.Now()
				w := waiter{
					Checks: Checks{Timeout: 5 * s, Settle: c.settle}, parsed: []check{{shown: "unit:app"}}, log: log,
					probe: func(context.Context, check) (string, error) { return c.unit(time.Since(start)) },
				}
				err := w.wait(t.Context())
				if took := time.Since(start); !errors.Is(err, c.want) || took < c.earliest || took > c.earliest+s {
					t.Errorf("%v after %v, want %v after %v", err, took, c.want, c.earliest)
				}
			})
		})
	}
}

func newInvocationUntil(end time.Duration) func(time.Duration) (string, error) {
	return func(now time.Duration) (string, error) { return fmt.Sprint(min(now, end) / time.Second), nil }
}

func TestValidate(t *testing.T) {
	for text, valid := range map[string]bool{
		"http://localhost/health": true, "tcp://[::1]:80": true, "unit:nginx": true, "cmd:true": true,
		"localhost:80": false, "tcp://host": false, "unit:": false, "http://": false,
	} {
		if err := (Checks{List: []string{text}}).Validate(); (err == nil) != valid {
			t.Errorf("%s: %v", text, err)
		}
	}
}
