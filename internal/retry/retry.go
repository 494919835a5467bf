// Package retry repeats an operation with jittered exponential back-off. The operation marks the errors that are worth
// another try with [Again], [Forever] or [AfterProgress].
package retry

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"
)

const longestWait = 20 * time.Second

// Policy sets how often [Policy.Do] tries, and how long it waits between tries.
type Policy struct {
	// Tries is the number of failures marked with [Again] after which Do gives up. If it is 1 or less, no error is
	// retried, however it is marked.
	Tries int
	// First is the upper bound of the first wait. The bound doubles after each try, up to Max. A zero Max means 20 s.
	First, Max time.Duration
	// Notify is called before each wait, unless it is nil. endless is true if the error was marked with [Forever].
	Notify func(err error, wait time.Duration, endless bool)
}

type retryable struct {
	error
	endless, anew bool
}

func (p retryable) Unwrap() error { return p.error }

// Again marks err as worth a limited number of tries.
func Again(err error) error { return retryable{error: unmarked(err)} }

// Forever marks err to be retried without limit. It does not count towards [Policy.Tries].
func Forever(err error) error { return retryable{error: unmarked(err), endless: true} }

// AfterProgress marks err as the failure of a try that made progress. It is retried, and resets the failure count
// and the wait.
func AfterProgress(err error) error { return retryable{error: unmarked(err), anew: true} }

// IsTemporary reports whether err is marked as worth another try.
func IsTemporary(err error) bool {
	_, marked := errors.AsType[retryable](err)
	return marked
}

func unmarked(err error) error {
	if mark, ok := errors.AsType[retryable](err); ok {
		return mark.error
	}
	return err
}

// Do calls op until it succeeds, fails with an unmarked error or runs out of tries, or until ctx ends. The error that
// Do returns is unmarked, so that an outer Do doesn't retry it again.
func (p Policy) Do(ctx context.Context, op func() error) error {
	if p.Max == 0 {
		p.Max = longestWait
	}
	var last error
	failures := 0
	for ceiling := p.First; ; ceiling = min(2*ceiling, p.Max) {
		err := op()
		if err != nil && ctx.Err() != nil {
			return stopped(ctx, last)
		}
		mark, ok := errors.AsType[retryable](err)
		if !ok {
			return err
		}
		last = mark.error
		if mark.anew {
			failures, ceiling = 0, p.First
		} else if !mark.endless {
			failures++
		}
		if p.Tries <= 1 {
			return last
		}
		if failures >= p.Tries {
			return fmt.Errorf("gave up after %d tries: %w", failures, last)
		}
		wait := ceiling/2 + rand.N(ceiling/2+1)
		if p.Notify != nil {
			p.Notify(last, wait.Round(time.Millisecond), mark.endless)
		}
		if err := Sleep(ctx, wait); err != nil {
			return stopped(ctx, last)
		}
	}
}

func stopped(ctx context.Context, last error) error {
	if last == nil {
		return context.Cause(ctx)
	}
	return fmt.Errorf("%w; the last error was: %w", context.Cause(ctx), last)
}

// Sleep waits for d. If ctx ends first, it returns the context's cause.
func Sleep(ctx context.Context, d time.Duration) error {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// Logger is the part of a log that [Log] needs.
type Logger interface {
	Infof(format string, args ...any)
	Warnf(format string, args ...any)
}

// Log returns a function for [Policy.Notify] that logs each wait. Errors marked with [Forever] are logged as warnings.
func Log(log Logger, what string) func(error, time.Duration, bool) {
	return func(err error, wait time.Duration, endless bool) {
		logf := log.Infof
		if endless {
			logf = log.Warnf
		}
		logf("%s: %v; retrying in %v", what, err, wait)
	}
}
