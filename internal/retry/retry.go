// Package retry repeats an operation with jittered exponential back-off.
// The operation says which of its errors are worth another try.
package retry

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"
)

const longestWait = 20 * time.Second

// Policy is how patient [Policy.Do] is.
type Policy struct {
	// Tries limits the failures marked with [Again]. With 1, no error at all is retried.
	Tries int
	// First is the longest first wait; it doubles each time up to Max, or 20 s.
	First, Max time.Duration
	// Notify, if set, hears of each wait. endless tells that the error was marked with [Forever].
	Notify func(err error, wait time.Duration, endless bool)
}

type retryable struct {
	error
	endless, anew bool
}

func (p retryable) Unwrap() error { return p.error }

// Again marks err as worth a limited number of tries.
func Again(err error) error { return retryable{error: unmarked(err)} }

// Forever marks err as one to wait out, however long that takes.
func Forever(err error) error { return retryable{error: unmarked(err), endless: true} }

// Anew marks err as the end of a try that made progress. The count of failures and the waits start afresh.
func Anew(err error) error { return retryable{error: unmarked(err), anew: true} }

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

// Do calls op until it succeeds, fails with an unmarked error, or runs out of
// tries or time. The error that it returns is unmarked, so that retries don't multiply.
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

// Sleep waits for d, or returns the reason why ctx ended first.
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

// Log returns a Notify that logs each wait, and warns of those that have no end.
func Log(log Logger, what string) func(error, time.Duration, bool) {
	return func(err error, wait time.Duration, endless bool) {
		logf := log.Infof
		if endless {
			logf = log.Warnf
		}
		logf("%s: %v; retrying in %v", what, err, wait)
	}
}
