package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"example.com/cfn-bootstrap/internal/app/run"
	"example.com/cfn-bootstrap/internal/app/session"
)

// runResume implements --resume. It resumes each interrupted run with the options on that run's stored command line.
func (c *initCommand) runResume(ctx context.Context) error {
	// AWS's own task for Windows adds -v.
	if c.NArg() > 0 || c.NFlag() > 2 || c.NFlag() == 2 && !c.verbose {
		return errors.New("--resume takes no other options: it uses those of the run that it resumes")
	}
	s := c.newSession(session.InitLog)
	var done []string
	var failure error
	for len(done) == 0 || ctx.Err() == nil {
		interrupted, err := run.Resume(ctx, s, done)
		if errors.Is(err, run.ErrNothingToResume) {
			s.Log.Info("There is nothing to resume")
			break
		}
		if err != nil {
			return logged(s, err)
		}
		result, err := c.resumeOne(ctx, s, interrupted)
		if err != nil {
			return errReported
		}
		failure = cmp.Or(failure, exitIf(result.Failed()))
		if result.MustExit() {
			break
		}
		done = append(done, interrupted.Name)
	}
	return failure
}

// resumeOne resumes one run. It returns an error, already logged, only if the run can't begin.
func (c *initCommand) resumeOne(
	ctx context.Context, s *session.Session, interrupted *run.Interrupted,
) (run.Result, error) {
	resumed := newInitCommand()
	if err := resumed.Parse(interrupted.Args); err != nil {
		s.LogError(fmt.Errorf("cannot resume, as this version doesn't take the run's command line: %w", err))
		return run.Result{}, err
	}
	resumed.verbose = resumed.verbose || c.verbose
	resumed.options.Resume = interrupted
	return resumed.apply(ctx)
}
