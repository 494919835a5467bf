// Package hup implements cfn-hup: it polls a stack's resources, and runs a hook's action when the value that the hook
// watches has changed.
//
// Start reading at [Start], which chooses between a single poll and a [Daemon], and then at [Poller.Poll]. A "--watch
// hook" is a hook with watch-configsets, as cfn-init --watch writes. It compares revisions instead of values.
package hup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/sirupsen/logrus"

	"example.com/cfn-bootstrap/internal/app/session"
	"example.com/cfn-bootstrap/internal/aws/cfn"
	"example.com/cfn-bootstrap/internal/aws/imds"
	"example.com/cfn-bootstrap/internal/format/hupconf"
	"example.com/cfn-bootstrap/internal/guard"
	"example.com/cfn-bootstrap/internal/state/stored"
	"example.com/cfn-bootstrap/internal/sys/atomicfile"
	"example.com/cfn-bootstrap/internal/sys/lock"
	"example.com/cfn-bootstrap/internal/sys/paths"
	"example.com/cfn-bootstrap/internal/sys/proc"
	"example.com/cfn-bootstrap/internal/transport"
)

// Poller compares the hooks' values with the stack, and runs their actions. It is not safe for concurrent use.
type Poller struct {
	vars   paths.Var
	log    logrus.FieldLogger
	runner *proc.Runner
	stage  *atomicfile.Stage
	imds   *imds.Client
	// settled holds the last value that each hook finished handling. seen holds, for a hook with no such value yet, the
	// first value seen while its resource was in progress.
	settled, seen store
	attempts      attempts
	status        Status

	config    hupconf.Config
	transport *transport.Transport
	client    *cfn.Client
	// describeTimeout limits the wait for one resource's description. Zero means no limit.
	describeTimeout time.Duration
	// skipBackoff makes the next poll retry failed actions without waiting.
	skipBackoff bool
	// retryRejected makes the next poll retry rejected revisions too.
	retryRejected bool
}

// NewPoller returns a Poller. Call [Poller.Configure] before the first poll, and [Poller.Close] at the end.
func NewPoller(vars paths.Var, runner *proc.Runner) *Poller {
	dir := vars.Lib("cfn-hup")
	stage := atomicfile.NewStage(filepath.Join(dir, "staging"))
	records := stored.Store{Dir: filepath.Join(dir, "data"), Stage: stage}
	return &Poller{
		vars: vars, log: runner.Log, runner: runner, stage: stage, imds: imds.New(runner.Log),
		settled:  newStore(records, "metadata_db", runner.Log),
		seen:     newStore(records, "in_progress", runner.Log),
		attempts: newAttempts(records, runner.Log),
	}
}

// Configure replaces the configuration. If it returns an error, the old configuration stays in force.
func (p *Poller) Configure(config hupconf.Config) error {
	rt, err := transport.FromEnvironment().Via(awsOf(config).Proxies)
	if err != nil {
		return err
	}
	client, err := cfn.New(awsOf(config).Options, rt, p.imds, p.log)
	if err != nil {
		return err
	}
	p.config = config
	p.transport = rt
	p.client = client
	return nil
}

func awsOf(config hupconf.Config) session.AWS {
	api := config.API
	return session.AWS{
		Options: cfn.Options{
			Stack: api.Stack, Region: api.Region, URL: api.URL, Role: api.Role, CredentialFile: api.CredentialFile,
		},
		Proxies: transport.Proxies{HTTP: api.HTTPProxy, HTTPS: api.HTTPSProxy},
	}
}

// Close removes the poller's temporary files.
func (p *Poller) Close() { p.stage.Close() }

// Poll describes each resource once, runs the actions that are due, and reports whether an action failed. Errors go to
// the log and the status. Cancelling ctx stops the poll, but an action that has started runs to its end.
func (p *Poller) Poll(ctx context.Context) (actionFailed bool) {
	held, err := p.lock(ctx)
	if err != nil {
		p.log.Infof("Not polling: %v", err)
		return false
	}
	defer held.Close()
	if status, err := readStatus(p.vars); err == nil {
		p.status.Hooks = status.Hooks
	}
	// Every comparison comes before any action, since an action changes what cfn-init last applied.
	comparisons := p.compareAll(ctx)
	p.seen.flush()
	p.settled.flush()
	if ctx.Err() != nil {
		return false
	}
	p.status.beginPoll(p.config)
	for i, c := range comparisons {
		if ctx.Err() != nil && !errors.Is(context.Cause(ctx), errReload) {
			break
		}
		err := guard.Call(func() error { return p.act(context.WithoutCancel(ctx), c, &p.status.Hooks[i]) })
		if err != nil {
			p.log.Errorf("hook [%s]: %s", c.hook.Name, proc.Describe(err))
			p.status.Hooks[i].fail(err)
			actionFailed = actionFailed || c.err == nil
		}
	}
	p.settled.flush()
	p.skipBackoff, p.retryRejected = false, false
	p.saveStatus()
	return actionFailed
}

func pollLock(vars paths.Var) string { return filepath.Join(vars.Lib("cfn-hup"), "lock") }

// lock takes the poll lock, so that a daemon and cfn-hup --no-daemon never both run a hook. If the lock file can't be
// opened, the poll goes ahead without it.
func (p *Poller) lock(ctx context.Context) (lock.File, error) {
	_ = os.MkdirAll(filepath.Dir(p.settled.path), 0o700) // a failure shows up in lock.Open
	held, err := lock.Open(pollLock(p.vars), 0o600)
	if err != nil {
		p.log.Debugf("Polling without the lock: %v", err)
		return held, nil
	}
	if pid, taken := held.Holder(); taken && proc.DescendsFrom(pid) {
		err = errors.New("a hook started this cfn-hup")
	} else {
		err = held.Wait(ctx)
	}
	if err != nil {
		_ = held.Close()
	}
	return held, err
}

func (p *Poller) compareAll(ctx context.Context) []comparison {
	defer p.transport.CloseIdleConnections()
	type answer struct {
		resource cfn.Resource
		err      error
	}
	answers := map[string]answer{}
	stateErr := errors.Join(p.settled.load(), p.seen.load(), p.attempts.load())
	comparisons := make([]comparison, len(p.config.Hooks))
	for i, hook := range p.config.Hooks {
		if hook.Every > 0 {
			comparisons[i] = p.compareSchedule(ctx, hook)
			comparisons[i].err = stateErr
			continue
		}
		a, asked := answers[hook.Resource]
		if !asked {
			a.resource, a.err = p.describe(ctx, hook.Resource)
			answers[hook.Resource] = a
		}
		if err := errors.Join(stateErr, a.err); err != nil {
			comparisons[i] = comparison{hook: hook, err: err}
		} else {
			comparisons[i] = p.compare(hook, a.resource)
		}
	}
	return comparisons
}

func (p *Poller) describe(ctx context.Context, id string) (resource cfn.Resource, err error) {
	if p.describeTimeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, p.describeTimeout, fmt.Errorf("no answer in %v", p.describeTimeout))
		defer cancel()
	}
	err = guard.Call(func() (err error) {
		resource, err = p.client.Describe(ctx, id)
		return err
	})
	return resource, err
}

// act runs a hook's action if it is due, and stores the new value unless the action failed or has to wait.
func (p *Poller) act(ctx context.Context, c comparison, status *HookStatus) error {
	switch {
	case c.err != nil:
		return c.err
	case c.waiting:
		p.log.Debugf("Hook [%s] waits, as %s is in progress", c.hook.Name, c.hook.Resource)
		status.wait(c)
		return nil
	case c.hook.Has(c.trigger()):
		if p.holdsBack(ctx, &c, status) {
			return nil
		}
		if err := p.attempt(ctx, c, status); err != nil {
			return err
		}
		status.succeed(resultSucceeded)
	default:
		p.log.Debugf("Hook [%s] has nothing to do", c.hook.Name)
		status.succeed(resultUnchanged)
	}
	status.NotBefore = c.nextPeriod
	p.settled.put(keyOf(c.hook), c.new)
	p.attempts.drop(keyOf(c.hook))
	return nil
}

// holdsBack reports whether an action that is due must wait for a halted rollout, a rejected revision, backoff or
// spread. If so, it puts the reason in status. It also sets c.retries.
func (p *Poller) holdsBack(ctx context.Context, c *comparison, status *HookStatus) bool {
	reopened, err := p.checkHalt(ctx, *c)
	if err != nil {
		p.log.Debugf("Hook [%s] waits, as %v", c.hook.Name, err)
		status.holdForRollout(*c, err)
		return true
	}
	if c.retries = reopened || p.retryRejected; reopened {
		return false
	}
	if c.revisions.rejection() != nil && !c.retries && !c.revisions.awaitsUndo && !c.revisions.mustReport {
		p.log.Debugf("Hook [%s] waits, as %v", c.hook.Name, c.revisions.rejection())
		status.holdBack(*c, time.Time{})
		return true
	}
	until, held := p.notBefore(ctx, *c)
	if held {
		p.log.Debugf("Hook [%s] waits until %s", c.hook.Name, until.Format(time.DateTime))
		status.holdBack(*c, until)
	}
	return held
}

// attempt runs a hook's action. It records the attempt first, because a kill may leave the host half changed.
func (p *Poller) attempt(ctx context.Context, c comparison, status *HookStatus) error {
	a := cmp.Or(c.unfinished, &attempt{From: encode(c.stored)})
	if !c.repeats() {
		a.Streak = streak{Returning: c.reverted()}
	}
	if !c.reverted() {
		a.Attempted = encode(c.target())
	}
	p.attempts.put(keyOf(c.hook), a)
	if c.hook.Every > 0 {
		p.log.Infof("Running hook [%s] on its schedule", c.hook.Name)
	} else {
		p.log.Infof("Running hook [%s] for %s on %s", c.hook.Name, c.trigger(), c.hook.Path.Text)
	}
	status.Result = resultRunning
	status.LastAction = time.Now()
	p.saveStatus()
	err := p.runAction(ctx, c)
	switch {
	case c.revisions == nil:
	case err == nil:
		err = p.checkRecorded(c.revisions, c.hook)
	default:
		_ = p.readRecord(c.revisions, c.hook) // the next poll reports this error
	}
	if err == nil {
		return nil
	}
	a.Failures++
	if !c.revisions.isHeld() { // a hold is not the host's failure, so it causes no backoff
		a.Streak.Failures++
		a.Streak.Last = time.Now()
	}
	c.unfinished = a
	explained := fmt.Errorf("%w; %s", err, p.describeRetry(c, status))
	a.Error = explained.Error()
	p.attempts.put(keyOf(c.hook), a)
	if c.hook.OnFailure != "" && !a.Streak.Told && !c.revisions.isHeld() {
		p.runOnFailure(ctx, c, err, a.Failures)
		a.Streak.Told = true
		p.attempts.put(keyOf(c.hook), a)
	}
	return explained
}

// describeRetry describes when an action that has just failed will run again. It sets status.NotBefore for a backoff.
func (p *Poller) describeRetry(c comparison, status *HookStatus) string {
	if c.revisions.isHeld() {
		return "the host is holding this update, and looks again at the next poll: " + c.revisions.standing.Hold
	}
	if rejection := c.revisions.rejection(); rejection != nil {
		return rejection.Error()
	}
	if p.backoffLimit(c) == 0 {
		return "it will run again at the next poll"
	}
	failures := c.failures()
	pause := p.pauseAfter(c, failures)
	status.NotBefore = failures.Last.Add(pause)
	return fmt.Sprint("it will run again after a pause of ", pause)
}
