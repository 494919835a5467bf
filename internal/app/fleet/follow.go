package fleet

import (
	"context"
	"fmt"
	"slices"
	"time"

	"example.com/cfn-bootstrap/internal/retry"
	"example.com/cfn-bootstrap/internal/text/display"
)

// maxFailedSurveys is how many surveys in a row must fail for [Reader.Wait] to give up.
const maxFailedSurveys = 3

// Reopen clears the halt of each halted rollout in the survey, and returns a new survey. If none is halted, it warns
// and returns the survey that it was given.
func (r *Reader) Reopen(ctx context.Context, survey Survey) (Survey, error) {
	halted := slices.DeleteFunc(slices.Clone(survey), func(d *Deployment) bool { return d.State != Halted })
	if len(halted) == 0 {
		r.Log.Warn("no rollout is halted, so there is nothing to retry")
		return survey, nil
	}
	for _, d := range halted {
		if _, err := d.folder.change(ctx, d.Name, (*Rollout).reopen); err != nil {
			return nil, err
		}
		fmt.Fprintf(r.Progress, "The rollout of %s is reopened.\n", display.Line(d.Revision))
	}
	return r.Survey(ctx)
}

// Wait repeats the survey until no rollout is in progress, and shows the progress on stderr. It returns the last
// survey, even with an error. A zero timeout means no limit.
func (r *Reader) Wait(ctx context.Context, survey Survey, timeout time.Duration) (Survey, error) {
	if timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, timeout, fmt.Errorf("the rollout has not ended in %v", timeout))
		defer cancel()
	}
	began := time.Now()
	var shown []string
	for failures := 0; !survey.HasEnded(); {
		lines := survey.progress()
		for _, line := range lines {
			if !slices.Contains(shown, line) {
				fmt.Fprintf(r.Progress, "[%v] %s\n", time.Since(began).Round(time.Second), display.Line(line))
			}
		}
		shown = lines
		if err := retry.Sleep(ctx, pauseAfter(time.Since(began))); err != nil {
			return survey, err
		}
		switch next, err := r.Survey(ctx); {
		case ctx.Err() != nil: // the new survey may be incomplete
			return survey, context.Cause(ctx)
		case err == nil:
			survey, failures = next, 0
		case failures+1 >= maxFailedSurveys:
			return survey, err
		default:
			failures++
		}
	}
	return survey, nil
}

func (s Survey) progress() []string {
	if len(s) == 0 {
		return []string{"no host has written a record yet"}
	}
	var lines []string
	for _, d := range s {
		lines = append(lines, d.Resource+": "+d.Summary())
	}
	return lines
}
