package services

import (
	"context"
	"errors"
	"time"

	"example.com/cfn-bootstrap/internal/retry"
	"example.com/cfn-bootstrap/internal/sys/proc"
)

const steadyPoll = 200 * time.Millisecond

// StaysUp watches a service that has been started, and returns an error as soon as it stops or is restarted. It returns
// nil once the service has run for the whole period, or at once if its status is NoDaemon or Queued. A service that is
// still starting first gets up to one extra period to come up. key selects the manager, as in [New].
func StaysUp(ctx context.Context, key, name string, period time.Duration, runner *proc.Runner) error {
	m, err := New(ctx, key, runner)
	if err != nil {
		return err
	}
	defer m.Close()
	var first Status
	err = watch(ctx, m, name, period, func(now Status) (done bool, _ error) {
		first = now
		return now.Running || now.Queued || !now.Changing, nil
	})
	if err != nil || first.NoDaemon || first.Queued {
		return err
	}
	return watch(ctx, m, name, period, func(now Status) (done bool, _ error) {
		switch {
		case now.NoDaemon:
			return true, nil
		case !now.Running:
			return true, withLastLines(ctx, m, name, errors.New("is not running"))
		case now.Invocation != first.Invocation:
			return true, withLastLines(ctx, m, name, errors.New("has stopped and been started again"))
		}
		return false, nil
	})
}

// watch polls a service's status and passes it to look, until look returns true or the period is over. look always sees
// a status from the end of the period, unless it stops earlier.
func watch(ctx context.Context, m Manager, name string, period time.Duration, look func(Status) (bool, error)) error {
	for end := time.Now().Add(period); ; {
		left := time.Until(end)
		now, err := m.Status(ctx, name)
		if err != nil {
			return err
		}
		if done, err := look(now); done || left <= 0 {
			return err
		}
		if err := retry.Sleep(ctx, min(steadyPoll, left)); err != nil {
			return err
		}
	}
}

// withLastLines returns an error that says what went wrong with a service, and carries the end of the service's log.
func withLastLines(ctx context.Context, m Manager, name string, what error) error {
	return &proc.Error{Name: "it", Status: 1, Err: what, Output: m.lastLines(ctx, name)}
}
