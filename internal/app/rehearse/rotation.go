//go:build unix

package rehearse

import (
	"context"
	"slices"

	"example.com/cfn-bootstrap/internal/app/rehearse/event"
)

// rotate gives the secrets their new values, and follows the host's scheduled refresh.
func (r *Rehearsal) rotate(ctx context.Context) (*Outcome, error) {
	r.Show("rotating the secrets")
	stage := r.stage
	stage.Creating = nil
	stage.Secrets = append(slices.Clone(stage.Secrets), r.NewSecrets)
	stage.Rotated = true
	seen, err := r.observe(ctx, stage, nil)
	if err != nil {
		return nil, err
	}
	return new(seen.judgeRotation()), nil
}

func (o *observation) judgeRotation() Outcome {
	outcome := o.judge(o.hupFailure(), "")
	switch {
	case outcome.Verdict != Clean:
	case len(o.runs) == 0:
		outcome.Verdict = NotApplied
		outcome.Summary = "nothing refreshes secrets on a schedule; give cfn-init --watch and --watch-secrets"
	case !slices.ContainsFunc(o.runs, func(r event.Run) bool { return r.Changed }):
		outcome.Verdict = NotApplied
		outcome.Summary = "the refresh changed no file; check the secret's name, and that its value is new"
	default:
		outcome.Summary = "the host's files have the new values"
	}
	return o.accountForLacks(outcome)
}
