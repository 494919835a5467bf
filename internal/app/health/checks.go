// Package health implements --wait-for: it waits until a host's health checks pass, and keep passing.
package health

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/sirupsen/logrus"

	"example.com/cfn-bootstrap/internal/app/session"
	"example.com/cfn-bootstrap/internal/guard"
	"example.com/cfn-bootstrap/internal/retry"
)

// Step is the name of the wait in a run's record.
const Step = "waiting for the host to be healthy"

const (
	firstPause   = 100 * time.Millisecond
	longestPause = time.Second
	settlePause  = 250 * time.Millisecond
)

var errRestarted = errors.New("it restarted during --wait-settle")

// Checks are the health checks that a host must pass. An empty List always passes.
type Checks struct {
	// List has the values of --wait-for.
	List []string
	// Timeout is how long the checks have to start passing. Zero or less means no limit.
	Timeout time.Duration
	// Settle is how long they must then keep passing.
	Settle time.Duration
}

// Validate returns an error if a check is malformed.
func (c Checks) Validate() error {
	_, err := c.parse()
	return err
}

// Longest returns the longest time that the checks can take. The result is meaningful only if they have a timeout.
func (c Checks) Longest() time.Duration {
	if len(c.List) == 0 {
		return c.Settle // with --rollback, started services are watched for that long
	}
	return c.Timeout + c.Settle
}

// Units returns the services that the checks wait for.
func (c Checks) Units() []string {
	var units []string
	for _, text := range c.List {
		if parsed, err := parseCheck(text); err == nil && parsed.kind == "unit" {
			units = append(units, parsed.target)
		}
	}
	return units
}

func (c Checks) parse() ([]check, error) {
	var checks []check
	for _, text := range c.List {
		parsed, err := parseCheck(text)
		if err != nil {
			return nil, fmt.Errorf("--wait-for: %w", err)
		}
		checks = append(checks, parsed)
	}
	return checks, nil
}

// Wait returns nil once all the checks have kept passing for the settle period. If the timeout expires or ctx ends
// first, the error includes the last failure. A settle period that began before the timeout may run past it.
func (c Checks) Wait(ctx context.Context, s *session.Session) error {
	checks, err := c.parse()
	if err != nil || len(checks) == 0 {
		return err
	}
	runner := *s.Runner
	runner.Transcript = nil // a check that fails for minutes would flood the command log
	w := waiter{Checks: c, parsed: checks, log: s.Log, probe: prober{s.HTTP, &runner, c.Settle > 0}.probe}
	return guard.Call(func() error { return w.wait(ctx) })
}

type waiter struct {
	Checks
	parsed []check
	log    logrus.FieldLogger
	probe  func(context.Context, check) (invocation string, err error)

	last checkError
}

type checkError struct {
	check check
	err   error
}

func (e checkError) Error() string { return fmt.Sprintf("%s: %v", e.check, e.err) }
func (e checkError) Unwrap() error { return e.err }

func (w *waiter) wait(ctx context.Context) error {
	limited := ctx
	if w.Timeout > 0 {
		var cancel context.CancelFunc
		limited, cancel = context.WithTimeoutCause(ctx, w.Timeout, fmt.Errorf("not healthy after %v", w.Timeout))
		defer cancel()
	}
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		invocations := map[check]string{}
		// A settle period that began in time may finish.
		if w.round(limited, invocations) && w.settle(ctx, invocations) {
			return nil
		}
		if cause := retry.Sleep(limited, pause); cause != nil {
			return fmt.Errorf("%w: %w", cause, w.last)
		}
	}
}

// settle reports whether the checks keep passing for the settle period, including a last round at its end.
func (w *waiter) settle(ctx context.Context, invocations map[check]string) bool {
	for end := time.Now().Add(w.Settle); time.Now().Before(end); {
		_ = retry.Sleep(ctx, min(settlePause, time.Until(end))) // if ctx has ended, the round fails
		if !w.limitedRound(ctx, invocations) {
			return false
		}
	}
	return true
}

// limitedRound is round with a timeout, in case a command hangs. It has none if the checks have none.
func (w *waiter) limitedRound(ctx context.Context, invocations map[check]string) bool {
	if w.Timeout <= 0 {
		return w.round(ctx, invocations)
	}
	limit := max(w.Timeout, probeTimeout)
	ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("no answer in %v", limit))
	defer cancel()
	return w.round(ctx, invocations)
}

// round runs each check once, and reports whether all pass. A unit fails if it has restarted, that is, if its
// invocation differs from the one that an earlier round stored in invocations.
func (w *waiter) round(ctx context.Context, invocations map[check]string) bool {
	for _, c := range w.parsed {
		invocation, err := w.probe(ctx, c)
		if before, seen := invocations[c]; err == nil && seen && invocation != before {
			err = errRestarted
		}
		if err != nil {
			w.noteFailure(ctx, checkError{c, err})
			return false
		}
		invocations[c] = invocation
	}
	return true
}

func (w *waiter) noteFailure(ctx context.Context, failure checkError) {
	if ctx.Err() != nil && failure.check == w.last.check {
		return // keep the previous failure, which says more than a try that the deadline cut short
	}
	if failure.Error() != w.last.Error() {
		w.log.Infof("Waiting for %v", failure)
	}
	w.last = failure
}
