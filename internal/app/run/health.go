package run

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"example.com/cfn-bootstrap/initconfig"
	"example.com/cfn-bootstrap/internal/app/health"
	"example.com/cfn-bootstrap/internal/engine/undo"
	"example.com/cfn-bootstrap/internal/guard"
	"example.com/cfn-bootstrap/internal/state/journal"
	"example.com/cfn-bootstrap/internal/state/report"
	"example.com/cfn-bootstrap/services"
)

// quickCheck is how long the checks have after a rollback that started nothing, and so has nothing to wait for.
const quickCheck = 5 * time.Second

// waitForHealth waits for the run's checks. With --rollback, the services that it has started must also stay up.
func (r *run) waitForHealth(ctx context.Context, started []initconfig.Service) error {
	if !r.Rollback {
		started = nil
	}
	if len(r.Health.List) == 0 && len(started) == 0 {
		return nil
	}
	r.yieldTo(r.Health)
	return r.step(health.Step, func() error {
		group, groupCtx := errgroup.WithContext(ctx)
		group.Go(func() error { return r.Health.Wait(groupCtx, r.Session) })
		r.watchServices(groupCtx, group, started, r.Health.Settle)
		if err := group.Wait(); err != nil || len(r.Health.List) == 0 {
			return err
		}
		var lastLook errgroup.Group // the checks may have taken longer than the settle period
		r.watchServices(ctx, &lastLook, started, 0)
		return lastLook.Wait()
	})
}

func (r *run) watchServices(ctx context.Context, g *errgroup.Group, all []initconfig.Service, period time.Duration) {
	for _, s := range all {
		g.Go(func() error {
			err := guard.Call(func() error { return services.StaysUp(ctx, s.Manager, s.Name, period, r.Runner) })
			if err != nil {
				return fmt.Errorf("service %s did not stay up: %w", s.Name, err)
			}
			return nil
		})
	}
}

// yieldTo lets other runs go ahead, since what the checks wait for may run cfn-init.
func (h *host) yieldTo(checks health.Checks) {
	for _, unit := range checks.Units() {
		h.turn.NoteService(unit)
	}
	h.turn.Yield()
}

// checkHealth runs the checks of a journal's run on the host as a rollback has left it.
func (h *host) checkHealth(ctx context.Context, j *journal.Journal, result *undo.Result) {
	checks := health.Checks{List: j.Header.Checks, Timeout: j.Header.CheckTimeout, Settle: j.Header.CheckSettle}
	if len(checks.List) == 0 || ctx.Err() != nil || result.Health == report.Unhealthy {
		return
	}
	if !result.Started && (checks.Timeout <= 0 || checks.Timeout > quickCheck) {
		checks.Timeout = quickCheck
	}
	h.yieldTo(checks)
	switch err := checks.Wait(ctx, h.Session); {
	case err == nil:
		result.Health = report.Healthy
	case ctx.Err() == nil:
		result.Health = report.Unhealthy
		result.HealthError = h.Redactor.Message(err.Error())
	}
}
