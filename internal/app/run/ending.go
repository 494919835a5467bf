package run

import (
	"context"
	"errors"

	"example.com/cfn-bootstrap/internal/engine"
	"example.com/cfn-bootstrap/internal/sys/platform"
	"example.com/cfn-bootstrap/internal/sys/signals"
)

// ending is how a run's work has ended. All that happens afterwards follows from it.
type ending int

const (
	// refused is a run that got no turn or no journal, and so has done nothing.
	refused ending = iota
	// held is a run that its rollout has kept back. It has done nothing either, and the host is not at fault.
	held
	succeeded
	// failed is a run whose Metadata could not be had, whose step failed, or that reached its deadline.
	failed
	// unhealthy is a run whose steps succeeded, but whose services or checks then failed.
	unhealthy
	// stopped is a run that a signal has ended, on a host that stays up.
	stopped
	// stuck is a run whose step did not stop when it was told to. Neither the journal nor the host may be touched.
	stuck
	// awaitsReboot and shuttingDown are resumable runs that go on after the next boot:
	// one because a command has asked for that, the other because the shutdown has cut it off.
	awaitsReboot
	shuttingDown
)

// endingOf returns the ending of a started run that has returned err. An error of no special kind gives fallback.
func (r *run) endingOf(ctx context.Context, err error, fallback ending) ending {
	_, signalled := errors.AsType[signals.ReceivedError](err)
	switch {
	case err == nil:
		return succeeded
	case r.Resumable && errors.Is(err, engine.ErrAwaitsReboot):
		return awaitsReboot
	case r.Resumable && (errors.Is(err, engine.ErrShuttingDown) || platform.ShuttingDown(ctx)):
		return shuttingDown
	case errors.Is(err, errStuck):
		return stuck
	case signalled:
		return stopped
	}
	return fallback
}
