package fleet

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func requestOf(instance string) Request {
	fine := func(context.Context) error { return nil }
	return Request{
		Host:    Host{Instance: instance, Step: func() string { return "command migrate" }},
		Rollout: "update", CheckStack: fine, CheckHost: fine, OnWait: func(Rollout) {},
	}
}

// withFirstTurn runs a test in simulated time, in which i-1 has the only turn.
func withFirstTurn(t *testing.T, mayReboot bool, test func(t *testing.T, b *bucket, first *Turn)) {
	synctest.Test(t, func(t *testing.T) {
		b := newBucket()
		request := requestOf("i-1")
		request.MayReboot = mayReboot
		first, err := b.folder().AwaitTurn(t.Context(), request)
		if err != nil {
			t.Fatal(err)
		}
		defer first.Suspend()
		test(t, b, first)
	})
}

// await returns the result of a wait, and how long that took.
func await(t *testing.T, b *bucket, request Request) (time.Duration, error) {
	began := time.Now()
	turn, err := b.folder().AwaitTurn(t.Context(), request)
	if err == nil {
		turn.Suspend()
	}
	return time.Since(began), err
}

func TestSilenceHalts(t *testing.T) {
	for name, c := range map[string]struct {
		mayReboot        bool
		earliest, latest time.Duration
	}{
		"killed":               {false, 50 * time.Second, 90 * time.Second},
		"never back from boot": {true, 15 * time.Minute, 16 * time.Minute},
	} {
		t.Run(name, func(t *testing.T) {
			withFirstTurn(t, c.mayReboot, func(t *testing.T, b *bucket, first *Turn) {
				first.Suspend()
				took, err := await(t, b, requestOf("i-2"))
				const want = "the rollout is halted, since i-1 fell silent in its turn, " +
					"after it had reached: command migrate"
				if err == nil || err.Error() != want || took < c.earliest || took > c.latest {
					t.Errorf("after %v: %v", took, err)
				}
			})
		})
	}
}

func TestSlowHostIsNotSilent(t *testing.T) {
	for name, meanwhile := range map[string]func(context.Context, *bucket, *Turn) *Turn{
		"a long update": func(_ context.Context, _ *bucket, first *Turn) *Turn {
			time.Sleep(10 * time.Minute)
			return first
		},
		"a reboot": func(ctx context.Context, b *bucket, first *Turn) *Turn {
			first.Suspend()
			time.Sleep(10 * time.Minute)
			return b.folder().Rejoin(ctx, "update", first.host)
		},
	} {
		t.Run(name, func(t *testing.T) {
			withFirstTurn(t, name == "a reboot", func(t *testing.T, b *bucket, first *Turn) {
				go func() { _ = meanwhile(t.Context(), b, first).Succeed(t.Context()) }()
				if took, err := await(t, b, requestOf("i-2")); err != nil || took < 10*time.Minute {
					t.Errorf("after %v: %v", took, err)
				}
				time.Sleep(time.Minute)
			})
		})
	}
}

func TestOutageHoldsAndHaltsNothing(t *testing.T) {
	withFirstTurn(t, false, func(t *testing.T, b *bucket, first *Turn) {
		b.setDown(true)
		took, err := await(t, b, requestOf("i-2"))
		if !errors.Is(err, ErrUnusable) || IsLasting(err) || took > outageLimit {
			t.Errorf("after %v: %v", took, err)
		}
		time.Sleep(5 * time.Minute)
		b.setDown(false)
		time.AfterFunc(time.Minute, func() { _ = first.Succeed(t.Context()) })
		if _, err := await(t, b, requestOf("i-2")); err != nil {
			t.Error(err)
		}
		time.Sleep(time.Minute)
	})
}

func TestPatience(t *testing.T) {
	withFirstTurn(t, false, func(t *testing.T, b *bucket, _ *Turn) {
		request := requestOf("i-2")
		request.Patience = 5 * time.Minute
		if took, err := await(t, b, request); err == nil || took < request.Patience || took > 6*time.Minute {
			t.Errorf("after %v: %v", took, err)
		}
	})
}

func TestSupersededTurnIsGivenBack(t *testing.T) {
	withFirstTurn(t, false, func(t *testing.T, b *bucket, first *Turn) {
		time.AfterFunc(100*time.Millisecond, func() { _ = first.Succeed(t.Context()) })
		request := requestOf("i-2")
		request.CheckStack = func(context.Context) error { return ErrSuperseded }
		if _, err := await(t, b, request); !errors.Is(err, ErrSuperseded) {
			t.Error(err)
		}
		if took, err := await(t, b, requestOf("i-3")); err != nil || took > time.Second {
			t.Errorf("after %v: %v", took, err)
		}
	})
}

type writeOnly struct{ *bucket }

func (w writeOnly) RoundTrip(req *http.Request) (*http.Response, error) {
	if req.Method == http.MethodGet {
		return reply(http.StatusForbidden, nil), nil
	}
	return w.bucket.RoundTrip(req)
}

func TestRoleThatCannotReadGetsNoTurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newBucket()
		if _, err := folderOver(writeOnly{b}).AwaitTurn(t.Context(), requestOf("i-1")); !IsLasting(err) {
			t.Error(err)
		}
		if took, err := await(t, b, requestOf("i-2")); err != nil || took > time.Second {
			t.Errorf("after %v: %v", took, err)
		}
	})
}

func TestUnreadableRolloutIsLeftAlone(t *testing.T) {
	for text, want := range map[string]string{`{"version":2}`: "from a newer cfn-bootstrap", `{"turns"`: "is damaged"} {
		synctest.Test(t, func(t *testing.T) {
			const path = "/fleet/demo/Web/default/rollouts/update.json"
			b := newBucket()
			b.objects[path] = []byte(text)
			_, err := await(t, b, requestOf("i-1"))
			if !IsLasting(err) || !strings.Contains(err.Error(), want) || string(b.objects[path]) != text {
				t.Errorf("%s gave %v, and is now %s", text, err, b.objects[path])
			}
		})
	}
}

func TestHaltNamesTheStepOfAHostThatWasCutOffEarly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, began := newBucket(), time.Now()
		request := requestOf("i-1")
		request.Step = func() string { return fmt.Sprint("second ", int(time.Since(began).Seconds())) }
		first, err := b.folder().AwaitTurn(t.Context(), request)
		if err != nil {
			t.Fatal(err)
		}
		time.Sleep(3 * time.Second)
		first.Suspend()
		if _, err := await(t, b, requestOf("i-2")); err == nil || !strings.HasSuffix(err.Error(), "second 1") {
			t.Error(err)
		}
	})
}
