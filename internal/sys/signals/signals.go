// Package signals cancels contexts when signals arrive, and sends signals to daemons.
package signals

import (
	"context"
	"os"
	"os/signal"
	"syscall"
)

// ReceivedError is the cause of a context that a signal ended.
type ReceivedError struct{ Name string }

func (e ReceivedError) Error() string { return "received " + e.Name }

// CancelOnTermination returns a context that SIGTERM or SIGINT ends.
func CancelOnTermination(ctx context.Context) (context.Context, context.CancelFunc) {
	return cancelOn(ctx, syscall.SIGTERM, syscall.SIGINT)
}

// cancelOn returns a context that any of the signals ends, except those that this process was started ignoring.
func cancelOn(ctx context.Context, signals ...syscall.Signal) (context.Context, context.CancelFunc) {
	arrived := make(chan os.Signal, 1)
	for _, s := range signals {
		if !signal.Ignored(s) {
			signal.Notify(arrived, s)
		}
	}
	ctx, cancel := context.WithCancelCause(ctx)
	go func() {
		select {
		case s := <-arrived:
			cancel(ReceivedError{nameOf(s)})
		case <-ctx.Done():
		}
	}()
	return ctx, func() { cancel(nil) }
}
