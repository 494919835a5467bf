package signaling

import (
	"context"
	"time"

	"example.com/cfn-bootstrap/internal/app/session"
	"example.com/cfn-bootstrap/internal/aws/cfn"
	"example.com/cfn-bootstrap/internal/retry"
	"example.com/cfn-bootstrap/internal/state/report"
)

// AnswerGate tells a wait condition how a run went. An empty reason stands for the step that failed.
//
// The Metadata can name a wait condition before the stack has created it, so this waits about 2 minutes for that.
func AnswerGate(ctx context.Context, s *session.Session, gate Target, reason string, run *report.Run) error {
	policy := retry.Policy{Tries: 12, First: time.Second, Notify: retry.Log(s.Log, "the gate")}
	ctx, cancel := withGracePeriod(ctx)
	defer cancel()
	return policy.Do(ctx, func() error {
		_, err := reportAndSignal(ctx, s, Recipients{Target: gate, Reason: reason}, run)
		if cfn.IsNoSuchResource(err) {
			return retry.Again(err)
		}
		return err
	})
}
