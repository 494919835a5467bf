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

// quickCheckTimeout limits the health checks after a rollback that started no service, as nothing has to come up.
const quickCheckTimeout = 5 * time.Second

// waitForHealth waits for the run's health checks to pass. With --rollback, the started services must also stay up.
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

// yieldTo lets other runs go ahead during the checks, because a unit that the checks wait for may itself run cfn-init.
func (h *host) yieldTo(checks health.Checks) {
	for _, unit := range checks.Units() {
		h.turn.NoteService(unit)
	}
	h.turn.Yield()
}

// checkHealth repeats the health checks of a journal's run after its rollback, and stores the verdict in result.
func (h *host) checkHealth(ctx context.Context, j *journal.Journal, result *undo.Result) {
	checks := health.Checks{List: j.Header.Checks, Timeout: j.Header.CheckTimeout, Settle: j.Header.CheckSettle}
	if len(checks.List) == 0 || ctx.Err() != nil || result.Health == report.Unhealthy {
		return
	}
	if !result.Started && (checks.Timeout <= 0 || checks.Timeout > quickCheckTimeout) {
		checks.Timeout = quickCheckTimeout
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
