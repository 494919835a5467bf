package signaling

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"example.com/cfn-bootstrap/internal/app/session"
	"example.com/cfn-bootstrap/internal/aws/autoscaling"
	"example.com/cfn-bootstrap/internal/retry"
	"example.com/cfn-bootstrap/internal/state"
)

const (
	// heartbeatInterval is below the shortest timeout that a hook can have, which is 30 s.
	heartbeatInterval = 20 * time.Second
	// hookStartTimeout is how long to wait for the group to start its launch hooks, as a quick boot can finish first.
	hookStartTimeout = 2 * time.Minute
	hookStartPause   = 2 * time.Second
	// stateLag is how long the group may go on showing an instance as waiting after its hook has been answered.
	stateLag = 6 * time.Second
	// groupTimeout limits the calls to Auto Scaling, so that throttling can't delay the stack's signal for ever.
	groupTimeout = 5 * time.Minute
)

var errOtherHook = errors.New("another hook is waiting, and this one is not; check its name and its timeout")

// Group says what to report to the instance's Auto Scaling group. The zero Group reports nothing.
type Group struct {
	// LifecycleHook is the launch hook to complete.
	LifecycleHook string `json:"lifecycleHook,omitempty"`
	// MarkUnhealthy asks the group to replace the instance after a failure.
	MarkUnhealthy bool `json:"markUnhealthy,omitempty"`
}

// Without returns g with every field cleared that is set in other.
func (g Group) Without(other Group) Group {
	if other.LifecycleHook != "" {
		g.LifecycleHook = ""
	}
	g.MarkUnhealthy = g.MarkUnhealthy && !other.MarkUnhealthy
	return g
}

// SendHeartbeats keeps the lifecycle hook, if there is one, from timing out until stop is called.
func (g Group) SendHeartbeats(ctx context.Context, s *session.Session) (stop func()) {
	if g.LifecycleHook == "" {
		return func() {}
	}
	ctx, cancel := context.WithCancel(ctx)
	var sending sync.WaitGroup
	sending.Go(func() {
		if client, err := s.AutoScaling(); err == nil { // the error is reported when the result is sent
			g.sendHeartbeats(ctx, client)
		}
	})
	return func() {
		cancel()
		sending.Wait()
	}
}

func (g Group) sendHeartbeats(ctx context.Context, client *autoscaling.Client) {
	var member autoscaling.Membership
	var warning sync.Once
	for {
		var err error
		if !member.AtLaunchHooks() {
			member, err = awaitHooks(ctx, client)
		}
		if member.AtLaunchHooks() {
			err = client.Heartbeat(ctx, member.Group, g.LifecycleHook)
		} else if err == nil && !member.BeforeHooks() {
			return
		}
		if ctx.Err() != nil || nobodyListens(err) {
			return
		}
		if err != nil {
			warning.Do(func() { client.Log.Warnf("lifecycle hook %s may time out: %v", g.LifecycleHook, err) })
		}
		if retry.Sleep(ctx, heartbeatInterval) != nil {
			return
		}
	}
}

// awaitHooks waits up to hookStartTimeout for the group to start its launch hooks, and returns the instance's state.
func awaitHooks(ctx context.Context, client *autoscaling.Client) (autoscaling.Membership, error) {
	deadline := time.Now().Add(hookStartTimeout)
	for {
		member, err := client.Describe(ctx)
		if err != nil || !member.BeforeHooks() || time.Now().After(deadline) {
			return member, err
		}
		if err := retry.Sleep(ctx, hookStartPause); err != nil {
			return member, err
		}
	}
}

func nobodyListens(err error) bool {
	return errors.Is(err, autoscaling.ErrNoGroup) || errors.Is(err, autoscaling.ErrNotWaiting)
}

// sendResult reports a run's result to the group. As with a signal, it is only a warning if nothing is waiting for it.
func (g Group) sendResult(ctx context.Context, s *session.Session, failed bool) error {
	marks := failed && g.MarkUnhealthy
	if g.LifecycleHook == "" && !marks {
		return nil
	}
	client, err := s.AutoScaling()
	if err != nil {
		return err
	}
	ctx, release := withGracePeriod(ctx)
	defer release()
	ctx, cancel := context.WithTimeoutCause(ctx, groupTimeout, fmt.Errorf("no answer in %v", groupTimeout))
	defer cancel()
	if failed {
		return g.reject(ctx, client)
	}
	err = g.complete(ctx, client, autoscaling.Continue)
	switch boot := state.ThisBoot(s.Paths); {
	case err == nil:
		boot.CompletedHooks = append(boot.CompletedHooks, g.LifecycleHook)
		_ = boot.Save() // only root can save; unsaved, a repeated call may report errOtherHook
	case nobodyListens(err), errors.Is(err, errOtherHook) && slices.Contains(boot.CompletedHooks, g.LifecycleHook):
		s.Log.Warn(err)
		return nil
	}
	return err
}

// reject asks the group to terminate the instance, by abandoning the hook or by marking the instance unhealthy. It
// succeeds if either request does.
func (g Group) reject(ctx context.Context, client *autoscaling.Client) error {
	var outcomes []error
	if g.LifecycleHook != "" {
		outcomes = append(outcomes, g.complete(ctx, client, autoscaling.Abandon))
	}
	if g.MarkUnhealthy {
		outcomes = append(outcomes, markUnhealthy(ctx, client))
	}
	heard := slices.Contains(outcomes, nil)
	var errs []error
	for _, err := range outcomes {
		switch {
		case err == nil:
		case heard:
			client.Log.Info(err)
		case nobodyListens(err):
			client.Log.Warn(err)
		default:
			errs = append(errs, err)
		}
	}
	return errors.Join(errs...)
}

func (g Group) complete(ctx context.Context, client *autoscaling.Client, result autoscaling.Result) error {
	member, err := awaitHooks(ctx, client)
	if err == nil {
		err = checkAtHooks(member, result)
	}
	if err == nil {
		err = client.Complete(ctx, member.Group, g.LifecycleHook, result)
		if errors.Is(err, autoscaling.ErrNotWaiting) {
			err = whyNotWaiting(ctx, client, result)
		}
	}
	if err != nil {
		return fmt.Errorf("cannot answer lifecycle hook %s with %s: %w", g.LifecycleHook, result, err)
	}
	client.Log.Infof("Completed lifecycle hook %s of group %s with %s", g.LifecycleHook, member.Group, result)
	if result == autoscaling.Continue && member.Warming() {
		client.Log.Warnf("this instance is entering a warm pool; when it leaves, lifecycle hook %s will wait again, "+
			"and UserData will not run", g.LifecycleHook)
	}
	return nil
}

// checkAtHooks returns an error unless the instance is waiting at its launch hooks.
func checkAtHooks(member autoscaling.Membership, result autoscaling.Result) error {
	switch {
	case member.AtLaunchHooks():
		return nil
	case member.BeforeHooks():
		return fmt.Errorf("the instance is still %s after %v", member.State, hookStartTimeout)
	case member.Ending() && result == autoscaling.Continue:
		return fmt.Errorf("the instance is %s, and will never serve", member.State)
	}
	return fmt.Errorf("%w, as the instance is %s", autoscaling.ErrNotWaiting, member.State)
}

// whyNotWaiting explains why the group says that the hook is not waiting. If the instance soon moves on, the hook had
// been completed, perhaps by a request whose reply was lost. If it keeps waiting, the hook's name is probably wrong.
func whyNotWaiting(ctx context.Context, client *autoscaling.Client, result autoscaling.Result) error {
	for deadline := time.Now().Add(stateLag); time.Now().Before(deadline); {
		if err := retry.Sleep(ctx, hookStartPause); err != nil {
			return err
		}
		member, err := client.Describe(ctx)
		if err != nil || !member.AtLaunchHooks() {
			return cmp.Or(err, checkAtHooks(member, result))
		}
	}
	return errOtherHook
}

func markUnhealthy(ctx context.Context, client *autoscaling.Client) error {
	err := client.MarkUnhealthy(ctx)
	if err != nil {
		// Describe the instance only after a failure, so that the role doesn't normally need that permission.
		if _, describeErr := client.Describe(ctx); errors.Is(describeErr, autoscaling.ErrNoGroup) {
			err = describeErr
		}
		return fmt.Errorf("cannot mark the instance unhealthy: %w", err)
	}
	client.Log.Warn("this instance is marked unhealthy, so its group will replace it")
	return nil
}
