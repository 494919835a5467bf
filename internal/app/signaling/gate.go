package signaling

import (
	"context"
	"time"

	"example.com/cfn-bootstrap/internal/app/session"
	"example.com/cfn-bootstrap/internal/aws/cfn"
	"example.com/cfn-bootstrap/internal/retry"
	"example.com/cfn-bootstrap/internal/state/report"
)

// AnswerGate signals a run's result to a wait condition. If reason is empty, a FAILURE names the step that failed.
//
// The Metadata can name a wait condition that the stack has not created yet, so AnswerGate retries for about 2 minutes.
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
