// Package health waits until a host is ready to be called a success.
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

// Step names the wait in a run's record.
const Step = "waiting for the host to be healthy"

const (
	firstPause   = 100 * time.Millisecond
	longestPause = time.Second
	settlePause  = 250 * time.Millisecond
)

var errRestarted = errors.New("it was started again while it should have been steady")

// Gate is the checks that a host must pass. One without any is always open.
type Gate struct {
	Checks []string `json:"checks,omitempty"`
	// Timeout, if positive, is how long they have to start passing.
	Timeout time.Duration `json:"timeout,omitempty"`
	// Settle is how long they must then keep passing.
	Settle time.Duration `json:"settle,omitempty"`
}

// Validate reports a check that can't be read.
func (g Gate) Validate() error {
	_, err := g.parse()
	return err
}

// Units returns the services that the checks wait for.
func (g Gate) Units() []string {
	var units []string
	for _, text := range g.Checks {
		if c, err := parseCheck(text); err == nil && c.kind == "unit" {
			units = append(units, c.target)
		}
	}
	return units
}

func (g Gate) parse() ([]check, error) {
	var checks []check
	for _, text := range g.Checks {
		c, err := parseCheck(text)
		if err != nil {
			return nil, fmt.Errorf("--wait-for: %w", err)
		}
		checks = append(checks, c)
	}
	return checks, nil
}

// Wait returns once all the checks have held for the settle period. When the time is up, it returns the last error.
func (g Gate) Wait(ctx context.Context, s *session.Session) error {
	checks, err := g.parse()
	if err != nil || len(checks) == 0 {
		return err
	}
	runner := *s.Runner
	runner.Transcript = nil // a check that fails for minutes would flood it
	w := waiter{Gate: g, checks: checks, log: s.Log, probe: prober{s.HTTP, &runner, g.Settle > 0}.probe}
	return guard.Call(func() error { return w.wait(ctx) })
}

type waiter struct {
	Gate
	checks []check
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

// settle reports whether the checks keep passing, up to a round that ends after the period does.
func (w *waiter) settle(ctx context.Context, invocations map[check]string) bool {
	for end := time.Now().Add(w.Settle); time.Now().Before(end); {
		_ = retry.Sleep(ctx, min(settlePause, time.Until(end))) // if ctx has ended, the round fails
		if !w.limitedRound(ctx, invocations) {
			return false
		}
	}
	return true
}

// limitedRound is a round that ends even if a command hangs.
func (w *waiter) limitedRound(ctx context.Context, invocations map[check]string) bool {
	if w.Timeout <= 0 {
		return w.round(ctx, invocations)
	}
	limit := max(w.Timeout, probeTimeout)
	ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("no answer in %v", limit))
	defer cancel()
	return w.round(ctx, invocations)
}

// round reports whether every check passes, and with the invocation that it had before, if any.
func (w *waiter) round(ctx context.Context, invocations map[check]string) bool {
	for _, c := range w.checks {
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
		return // a try that the deadline cut short says less than the one before it
	}
	if failure.Error() != w.last.Error() {
		w.log.Infof("Waiting for %v", failure)
	}
	w.last = failure
}
