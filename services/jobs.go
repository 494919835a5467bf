//go:build unix

package services

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/coreos/go-systemd/v22/dbus"

	"example.com/cfn-bootstrap/internal/sys/proc"
	"example.com/cfn-bootstrap/internal/sys/systemd"
)

// runJob queues a systemd job for the action, and waits for it.
// If the job can't run until this process has ended, runJob logs a warning and returns nil.
func (s *systemdManager) runJob(ctx context.Context, action Action, unit string) error {
	enqueue := map[Action]func(context.Context, string, string, chan<- string) (int, error){
		Start: s.conn.StartUnitContext, Stop: s.conn.StopUnitContext,
		Reload: s.conn.ReloadOrRestartUnitContext, Restart: s.conn.RestartUnitContext,
	}[action]
	done := make(chan string, 1)
	if _, err := enqueue(ctx, unit, "replace", done); err != nil {
		return err
	}
	for pause := 50 * time.Millisecond; s.conn.Connected(); pause = min(2*pause, time.Second) {
		select {
		case result := <-done:
			return s.checkResult(ctx, action, unit, result)
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(pause):
		}
		if own := s.blocker(ctx, unit); own != "" {
			s.runner.Log.Warnf("the %s of %s is only queued: it is ordered after %s, which is waiting for this run. "+
				"systemd will do it afterwards, and this run can't tell whether it works", action, unit, own)
			return nil
		}
	}
	if ctx.Err() != nil { // the connection ends with it
		return context.Cause(ctx)
	}
	// systemd re-executed itself, as it does when it is upgraded. A second job merges with the first.
	s.conn.Close()
	if err := s.connect(ctx); err != nil {
		return err
	}
	if action != Stop {
		action = Start
	}
	return s.runJob(ctx, action, unit)
}

func (s *systemdManager) checkResult(ctx context.Context, action Action, unit, result string) error {
	if result != "done" && result != "skipped" {
		reason := fmt.Errorf("ended with the result %q", result)
		return &proc.Error{Name: "systemd's job", Status: 1, Err: reason, Output: s.lastLines(ctx, unit)}
	}
	// A successful job proves little, so check the unit too.
	// A simple unit's start succeeds as soon as its process is forked, and a stop succeeds even if its command fails.
	switch u, _ := s.unit(ctx, unit); { // without an answer, the job's result stands
	case u.active != "failed":
	case action != Stop:
		return withLastLines(ctx, s, unit, errors.New("started, but failed at once"))
	case s.scriptDaemon(ctx, u) == daemonOutside:
		return withLastLines(ctx, s, unit, errors.New("is still running, as its init script has failed"))
	}
	return nil
}

func (s *systemdManager) lastLines(ctx context.Context, name string) []string {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	_, _ = s.runner.Query(ctx, "journalctl", "--sync")
	output, _ := s.runner.Query(ctx,
		"journalctl", "--boot", "--quiet", "--no-pager", "--output=cat", "--lines=20", "--unit="+unitName(name))
	return strings.FieldsFunc(s.runner.Redactor.Output(output), func(r rune) bool { return r == '\n' })
}

// blocker returns the unit that keeps this one's job from running until this process has ended, or "".
func (s *systemdManager) blocker(ctx context.Context, unit string) string {
	own := s.own()
	if own == "" {
		return ""
	}
	jobs, _ := s.conn.ListJobsContext(ctx) // on an error, assume no blocker and keep waiting
	queue := jobQueue{jobs: jobs, order: func(unit string) (after, before []string) {
		properties, _ := s.conn.GetUnitPropertiesContext(ctx, unit)
		return systemd.Get[[]string](properties, "After"), systemd.Get[[]string](properties, "Before")
	}}
	return queue.blocker(unit, unitsWaitingFor(own))
}

// unitsWaitingFor returns the units whose running job can't end before a process in own does.
func unitsWaitingFor(own string) []string {
	if own != "cloud-init-main.service" {
		return []string{own}
	}
	// Since 24.3 one process does all of cloud-init's work, and each stage's unit only waits for it.
	return []string{
		own, "cloud-init-local.service", "cloud-init-network.service", "cloud-config.service", "cloud-final.service",
	}
}

// jobQueue is systemd's jobs at one moment.
type jobQueue struct {
	jobs []dbus.JobStatus
	// order returns a unit's After and Before.
	order func(unit string) (after, before []string)
}

// blocker returns the unit in own whose running job unit's job is waiting for, directly or indirectly, or "".
//
// Ordering applies only between units that both have a job. Stops run before starts, and in the reverse order.
func (q jobQueue) blocker(unit string, own []string) string {
	stops := func(job dbus.JobStatus) bool { return job.JobType == "stop" || job.JobType == "restart" }
	reached := slices.DeleteFunc(slices.Clone(q.jobs), func(job dbus.JobStatus) bool { return job.Unit != unit })
	for i := 0; i < len(reached); i++ {
		job := reached[i]
		if job.Status == "running" {
			if slices.Contains(own, job.Unit) {
				return job.Unit
			}
			continue
		}
		after, before := q.order(job.Unit)
		for _, other := range q.jobs {
			waits := slices.Contains(after, other.Unit) && !stops(job) ||
				slices.Contains(before, other.Unit) && stops(other)
			if waits && !slices.Contains(reached, other) {
				reached = append(reached, other)
			}
		}
	}
	return ""
}
