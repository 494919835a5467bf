package run

import (
	"context"
	"errors"

	"example.com/cfn-bootstrap/internal/engine"
	"example.com/cfn-bootstrap/internal/sys/platform"
	"example.com/cfn-bootstrap/internal/sys/signals"
)

// ending classifies how a run's work ended. It decides what [Apply] does next.
type ending int

const (
	// refused means that the run could not start, for example without its turn or its journal. It changed nothing.
	refused ending = iota
	// held means that the rollout gave the host no turn. The run changed nothing, and the host is not at fault.
	held
	succeeded
	// failed means that the Metadata could not be read, a step failed, or the run reached its deadline.
	failed
	// unhealthy means that the steps succeeded, but a service or a health check then failed.
	unhealthy
	// stopped means that a signal such as SIGTERM ended the run while the host stays up.
	stopped
	// stuck means that a step kept running after it was cancelled. Neither the journal nor the host may be touched.
	stuck
	// awaitsReboot and shuttingDown mean that a resumable run continues after the next boot. With awaitsReboot a
	// command asked for the reboot. With shuttingDown a shutdown interrupted the run.
	awaitsReboot
	shuttingDown
)

// endingOf classifies err, the result of a run that has started. It returns fallback for an ordinary error.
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
