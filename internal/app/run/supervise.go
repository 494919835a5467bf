package run

import (
	"context"
	"errors"
	"fmt"
	"time"

	"example.com/cfn-bootstrap/internal/engine"
	"example.com/cfn-bootstrap/internal/guard"
	"example.com/cfn-bootstrap/internal/state/report"
)

// stopGracePeriod is how long a cancelled step has to stop before the run gives it up as stuck.
const stopGracePeriod = 10 * time.Second

// errStuck means that a cancelled step is still running, so neither the journal nor the host may be touched.
var errStuck = errors.New("does not stop")

func withTimeout(ctx context.Context, started time.Time, timeout time.Duration) (context.Context, context.CancelFunc) {
	if timeout <= 0 {
		return context.WithCancel(ctx)
	}
	cause := fmt.Errorf("the run reached its --timeout of %v", timeout)
	return context.WithDeadlineCause(ctx, started.Add(timeout), cause)
}

// supervise calls do and returns its result, with a panic turned into an error. If do is still running stopGracePeriod
// after ctx ends, as when it is blocked in the kernel, supervise leaves it running and returns errStuck.
func supervise(ctx context.Context, recorder *report.Recorder, do func(context.Context) (work, error)) (work, error) {
	result := work{Result: engine.Result{Changed: true}} // after a panic, assume that the host has changed
	done := make(chan error, 1)
	go func() {
		done <- guard.Call(func() (err error) {
			result, err = do(ctx)
			return err
		})
	}()
	select {
	case err := <-done:
		return result, err
	case <-ctx.Done():
	}
	select {
	case err := <-done:
		return result, err
	case <-time.After(stopGracePeriod):
		step, _ := recorder.Snapshot().StoppedAt()
		return work{}, fmt.Errorf("%s %w: %w", step, errStuck, context.Cause(ctx))
	}
}
