//go:build unix

package rehearse

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"example.com/cfn-bootstrap/internal/app/rehearse/event"
	"example.com/cfn-bootstrap/internal/app/rehearse/guest"
	"example.com/cfn-bootstrap/internal/app/rehearse/stack"
	"example.com/cfn-bootstrap/internal/sys/container"
)

const (
	readInterval = 25 * time.Millisecond
	// graceAfterSignals is how long a host has to finish, once the signals have decided the stack's result.
	graceAfterSignals = time.Minute
	// graceAfterLack is how long a host has to reveal more lacks, once one lack has made the verdict UNKNOWN.
	graceAfterLack = 5 * time.Second
	// waitNoticeDelay is how long the rehearsal stays silent before it prints what it is waiting for.
	waitNoticeDelay = 5 * time.Second
)

// observe publishes a new stage to the host, and follows what the host does.
func (r *Rehearsal) observe(ctx context.Context, stage guest.Stage, waits []stack.Wait) (*observation, error) {
	if err := r.publishStage(stage); err != nil {
		return nil, err
	}
	seen := newObservation(r.stage.Number, waits)
	return seen, r.follow(ctx, seen)
}

// follow watches the host until nothing more can change the verdict on the current stage.
func (r *Rehearsal) follow(ctx context.Context, seen *observation) error {
	deadline := seen.began.Add(r.Timeout)
	lastShown := time.Now()
	var waitingFor string
	for {
		shown, err := r.readEvents(seen)
		if err != nil {
			return err
		}
		if shown {
			lastShown = time.Now()
		}
		if seen.decided() && time.Until(deadline) > graceAfterSignals {
			deadline = time.Now().Add(graceAfterSignals)
		}
		if seen.hasSkippedWork() && time.Until(deadline) > graceAfterLack {
			deadline = time.Now().Add(graceAfterLack)
		}
		seen.expire(time.Since(seen.began))
		switch {
		case seen.settled(), seen.expired != nil, r.down == nil:
			return nil
		case time.Now().After(deadline):
			seen.gaveUp = true
			return nil
		case time.Since(lastShown) > waitNoticeDelay && seen.waitingFor() != waitingFor:
			waitingFor = seen.waitingFor()
			r.Show("waiting for " + waitingFor)
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case err := <-r.down:
			if err := r.hostWentDown(seen, err); err != nil {
				return err
			}
		case <-time.After(readInterval):
		}
	}
}

func (r *Rehearsal) hostWentDown(seen *observation, cause error) error {
	r.down = nil
	_, fault := r.readEvents(seen)
	switch {
	case fault != nil:
		return fault
	case errors.Is(cause, container.ErrReboot):
		r.Show("the host reboots")
		seen.activity, seen.rebooted = booting(), true
		r.boot()
		return nil
	case cause == nil:
		r.Show("the host has shut down")
		seen.halted = true
	}
	return cause
}

// readEvents adds the guest's new events to seen, and reports whether it showed any of them as progress.
func (r *Rehearsal) readEvents(seen *observation) (shown bool, err error) {
	for {
		line, ok := r.work.events.Next()
		if !ok {
			return shown, nil
		}
		var e event.Event
		if err := json.Unmarshal([]byte(line), &e); err != nil {
			return shown, fmt.Errorf("cannot parse an event from the rehearsal's host: %w", err)
		}
		if e.Fault != "" {
			return shown, errors.New(e.Fault)
		}
		if e.RoleCall != nil && !slices.Contains(r.roleCalls, *e.RoleCall) {
			r.roleCalls = append(r.roleCalls, *e.RoleCall)
		}
		seen.add(e)
		seen.addLacks(r.lacks.inEvent(e)...)
		if text := describe(e); text != "" {
			r.Show(text)
			shown = true
		}
	}
}

// describe returns the line of progress for an event, or "" if it has none.
func describe(e event.Event) string {
	switch {
	case e.Output != nil:
		return "| " + *e.Output
	case e.Step != "":
		return "cfn-init: " + e.Step
	case e.Script != nil, e.Part != nil:
		failure := cmp.Or(e.Script, e.Part)
		return failure.Step + ": " + failure.Error
	case e.Signal != nil:
		to := cmp.Or(e.Signal.Resource, e.Signal.Handle, "the Auto Scaling group")
		return fmt.Sprintf("signal: %s to %s", cmp.Or(e.Signal.Status, "one without a Status"), to)
	}
	return ""
}
