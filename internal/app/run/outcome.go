package run

import (
	"cmp"
	"context"
	"errors"
	"time"

	"example.com/cfn-bootstrap/initconfig"
	"example.com/cfn-bootstrap/internal/app/fleet"
	"example.com/cfn-bootstrap/internal/aws/autoscaling"
	"example.com/cfn-bootstrap/internal/state/report"
	"example.com/cfn-bootstrap/internal/state/revision"
	"example.com/cfn-bootstrap/internal/sys/platform"
)

// groupLookupLimit is short, since a record is of use without its group.
const groupLookupLimit = 3 * time.Second

// tellFleet writes the host's record to the fleet's folder in S3. A failure is only a warning, because cfn-hup has the
// record written again later.
func (r *run) tellFleet(ctx context.Context, run *report.Run, cause error) {
	if r.Fleet == "" || r.standing == nil {
		return
	}
	record := r.revisionRecord()
	state := record.State()
	switch {
	case !r.Refresh:
		r.noteOutcome(run, record, cause)
		if r.target.Load() == nil { // have cfn-hup report again once the Metadata can be read
			state = ""
		}
	case r.noteRefresh(run):
		state = r.standing.Reported // a refresh doesn't update the rest of the outcome
	default:
		return
	}
	r.standing.Reported = ""
	if errors.Is(cause, fleet.ErrUnusable) {
		return
	}
	if err := r.sendOutcome(context.WithoutCancel(ctx)); err != nil {
		r.Log.Warnf("the fleet has not heard of this run: %v", err)
	} else if r.standing.Turn == "" || r.standing.Turn != r.standing.Outcome.Rollout {
		// While the host's turn in this rollout is still open, Reported stays empty, so that cfn-hup runs again.
		r.standing.Reported = state
	}
}

// noteRefresh records the result of a refresh of secrets in the standing. It reports whether the fleet's record needs
// an update, because the refresh failed in a new way or cleared an earlier failure.
func (r *run) noteRefresh(run *report.Run) bool {
	before := r.standing.RefreshFailure
	r.standing.RefreshFailure = ""
	if run.Status != report.Succeeded {
		r.standing.RefreshFailure = failedStep(run)
	}
	return r.standing.RefreshFailure != before && r.standing.Outcome.Status != ""
}

// noteOutcome records the run's result in the standing, in the form that the fleet's record has.
func (r *run) noteOutcome(run *report.Run, record revision.Record, cause error) {
	last := r.standing.Outcome
	outcome := revision.Outcome{
		Key: r.key(r.Options), Group: last.Group, Revision: record.Applied, Applied: record.Applied,
		Rollout: last.Rollout, Time: time.Now().UTC().Truncate(time.Second),
	}
	if t := r.target.Load(); t != nil {
		outcome.Revision, outcome.Rollout = t.revision, t.rollout()
	}
	r.standing.Hold = ""
	if isHold(cause) {
		r.standing.Hold = cause.Error()
	}
	if haltIn(cause) != nil {
		r.standing.Halted = outcome.Rollout
	}
	switch didNothing := isHold(cause) || isRejection(cause); {
	case run.Status == report.Succeeded:
		outcome.Status = revision.Succeeded
		if len(r.work.configs) > 0 { // a full run also rewrites the files that hold secrets
			r.standing.RefreshFailure = ""
		}
	case didNothing && record.Attempted != "": // the host is still as an earlier run has left it
		earlier := r.earlierFailure(record)
		outcome.Status, outcome.Revision = revision.Failed, record.Attempted
		outcome.Step, outcome.Rollback = earlier.Step, earlier.Rollback
	case didNothing:
		outcome.Status, outcome.Revision = revision.Held, record.Applied
	default:
		outcome.Status, outcome.Step = revision.Failed, failedStep(run)
		if run.Rollback != nil {
			outcome.Rollback = run.Rollback.Summary()
		}
	}
	outcome.InTurn = outcome.Status == revision.Failed && r.standing.Halted == outcome.Rollout
	r.standing.Outcome = outcome
}

// earlierFailure returns the failed step and the rollback of the record's attempted revision, as far as they are known.
func (r *run) earlierFailure(record revision.Record) revision.Outcome {
	if last := r.standing.Outcome; last.Status == revision.Failed && last.Revision == record.Attempted {
		return last
	}
	if record.Reason == revision.UndoneByHand {
		return revision.Outcome{Step: "a rollback by hand"}
	}
	return revision.Outcome{Step: "a run that was cut short, or had no --fleet"}
}

func failedStep(run *report.Run) string {
	if step, ok := run.StoppedAt(); ok {
		return step.String()
	}
	return "an unknown step"
}

func (r *run) sendOutcome(ctx context.Context) error {
	folder, err := r.openFleet(ctx)
	if err != nil {
		return err
	}
	outcome := &r.standing.Outcome
	outcome.Instance, outcome.Windows = r.standing.Instance, platform.Target == initconfig.Windows
	if outcome.Group == "" {
		outcome.Group = r.findGroup(ctx)
	}
	outcome.Region = cmp.Or(r.Region(), r.IMDS.CachedIdentity().Region)
	return folder.Report(ctx, r.standing.Report())
}

func (r *run) findGroup(ctx context.Context) string {
	ctx, cancel := context.WithTimeout(ctx, groupLookupLimit)
	defer cancel()
	var member autoscaling.Membership
	client, err := r.AutoScaling()
	if err == nil {
		member, err = client.Describe(ctx)
	}
	if err != nil && !errors.Is(err, autoscaling.ErrNoGroup) {
		r.Log.Infof("Cannot find this host's group, so the fleet will list it even after it is terminated: %v", err)
	}
	return member.Group
}
