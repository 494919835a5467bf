package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"example.com/cfn-bootstrap/internal/app/hup"
	"example.com/cfn-bootstrap/internal/app/status"
	"example.com/cfn-bootstrap/internal/format/options"
	"example.com/cfn-bootstrap/internal/state/report"
	"example.com/cfn-bootstrap/internal/sys/paths"
)

const slowestShown = 10

func statusCommand() Command {
	p := (&options.Program{
		Name:    "cfn-bootstrap status",
		Summary: "show how cfn-init's last run went, and how cfn-hup is doing",
		Usage:   []string{"[--json] [RECORD]"},
		Description: "Shows the step at which the last run failed and its output, or else where the time went; then\n" +
			"the host's revisions, the files that rollbacks have kept, and cfn-hup's state.\n" +
			"Exits 1 if the run or a later refresh of secrets failed, or if a hook is failing.\n\n" +
			"RECORD is a copy of last-run.json, or a downloaded report's directory, to show instead.",
		Example: "sudo cfn-bootstrap status",
	}).Init()
	asJSON := p.Bool("json", false, "print JSON")
	return Command{p, func(context.Context) error {
		s, err := readStatus(p.Args())
		if err != nil {
			return err
		}
		if *asJSON {
			return cmp.Or(printJSON(s), exitIf(!s.Healthy()))
		}
		printRun(s.Init, s.Hup != nil)
		if s.AwaitsUndo {
			say("a run or its rollback was cut short; cfn-bootstrap rollback, or the next cfn-init, undoes it")
		}
		printRefresh(s.Refresh)
		printRevisions(s)
		printKept(s.Kept)
		if s.Hup != nil {
			printHup(*s.Hup)
		}
		return exitIf(!s.Healthy())
	}}
}

func readStatus(records []string) (status.Status, error) {
	switch len(records) {
	case 0:
		return status.OfHost(paths.FromEnvironment())
	case 1:
		return status.OfRecord(records[0])
	}
	return status.Status{}, errors.New("give at most one record")
}

// printRun describes a run. If thisHost is false, r is a copied record, so a run that it shows as running may have
// ended.
func printRun(r *report.Run, thisHost bool) {
	switch {
	case r == nil:
		say("cfn-init: has not run")
		return
	case r.Killed:
		say("cfn-init: %s", r.Error)
	case r.Suspended:
		say("cfn-init: not finished; it goes on after a reboot")
	case r.Status == report.Running && thisHost:
		say("cfn-init: running for %v", time.Since(r.Started).Round(time.Second))
	case r.Status == report.Running:
		say("cfn-init: had not finished when this record was made")
	default:
		say("cfn-init: %s after %v", r.Status, duration(r.Duration))
	}
	printTime("  started: ", r.Started)
	if r.File != "" || r.Resource != "" {
		say("  metadata: %s", cmp.Or(r.File, "resource "+r.Resource+" of stack "+r.Stack))
	}
	if r.Revision != "" {
		say("  revision: %s", r.Revision)
	}
	if step, ok := r.StoppedAt(); ok {
		say("  at step:  %s", step)
	}
	if r.Status == report.Failed && !r.Killed {
		say("  error:    %s", r.Error)
		for _, line := range r.Output {
			say("    | %s", line)
		}
	} else {
		printSlowest(r.Steps)
	}
	if r.Rollback != nil {
		say("  rollback: %s", strings.Join(r.Rollback.Lines(), "\n"))
	}
}

func printRefresh(r *report.Run) {
	if r == nil {
		return
	}
	printTime(fmt.Sprintf("last refresh of secrets: %s; it started", r.Status), r.Started)
	if r.Status == report.Failed {
		say("  error:    %s", r.Error)
	}
}

func printRevisions(s status.Status) {
	for _, r := range s.Revisions {
		say("resource %s of stack %s, configSets %s:", r.Resource, r.Stack, strings.Join(r.ConfigSets, ","))
		say("  applied:   %s", cmp.Or(r.Applied, "no revision yet"))
		switch {
		case r.Rejected != "":
			say("  rejected:  %s, since %s", r.Rejected, r.Reason)
		case r.Attempted != "":
			say("  attempted: %s", r.Attempted)
		}
	}
	if s.Error != "" {
		say("a revision can't be read: %s", s.Error)
	}
}

func printKept(paths []string) {
	if len(paths) > 0 {
		say("kept by a rollback or a prune, until you remove it:")
	}
	for _, path := range paths {
		say("  %s", path)
	}
}

func printSlowest(steps []report.Step) {
	steps = slices.Clone(steps)
	slices.SortStableFunc(steps, func(a, b report.Step) int { return cmp.Compare(b.Duration, a.Duration) })
	say("  slowest of %d steps:", len(steps))
	for _, step := range steps[:min(len(steps), slowestShown)] {
		say("    %9v  %-9s  %s", duration(step.Duration), step.Outcome, step)
	}
}

func duration(seconds float64) time.Duration {
	return time.Duration(seconds * float64(time.Second)).Round(time.Millisecond)
}

func printHup(s hup.Status) {
	switch {
	case s.Running:
		say("cfn-hup: running (pid %d)", s.PID)
	case s.Mode == hup.Once:
		say("cfn-hup: not running; the last poll was made with --no-daemon")
	default:
		say("cfn-hup: not running")
	}
	printTime("  last poll:", s.LastPoll)
	printTime("  next poll:", s.NextPoll)
	if s.Error != "" {
		say("  its status can't be read: %s", s.Error)
	}
	if s.ConfigError != "" {
		say("  the last reload failed, and the old configuration is in force: %s", s.ConfigError)
	}
	for _, h := range s.Hooks {
		say("  hook [%s] on %s: %s", h.Name, cmp.Or(h.Path, "a schedule"), h.Result)
		printTime("    last action:", h.LastAction)
		printTime("    next action, not before:", h.NotBefore)
		if h.Failures > 0 {
			say("    failures in a row: %d\nerror: %s", h.Failures, h.Error)
		}
	}
}

func printTime(label string, t time.Time) {
	if !t.IsZero() {
		say("%s %s", label, t.Local().Format(time.DateTime))
	}
}
