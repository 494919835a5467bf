package signaling

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"example.com/cfn-bootstrap/internal/app/health"
	"example.com/cfn-bootstrap/internal/app/session"
	"example.com/cfn-bootstrap/internal/aws/cfn"
	"example.com/cfn-bootstrap/internal/state"
	"example.com/cfn-bootstrap/internal/state/journal"
	"example.com/cfn-bootstrap/internal/state/report"
	"example.com/cfn-bootstrap/internal/state/stored"
	"example.com/cfn-bootstrap/internal/sys/platform"
	"example.com/cfn-bootstrap/internal/transport"
)

// leftSignal is a call of cfn-signal that came while a run was waiting for a reboot. That run makes it at its end.
// It is stored as JSON, in the run's journal.
type leftSignal struct {
	Stack          string `json:"stack,omitempty"`
	Region         string `json:"region,omitempty"`
	URL            string `json:"url,omitempty"`
	CredentialFile string `json:"credentialFile,omitempty"`
	Role           string `json:"role,omitempty"`
	AccessKey      string `json:"accessKey,omitempty"`
	SecretKey      string `json:"secretKey,omitempty"`
	HTTPProxy      string `json:"httpProxy,omitempty"`
	HTTPSProxy     string `json:"httpsProxy,omitempty"`

	// To is stored without its ID, Reason and Data.
	To     Recipients `json:"to"`
	ID     string     `json:"id,omitempty"`
	Reason string     `json:"reason,omitempty"`
	Data   string     `json:"data,omitempty"`

	Checks       stored.Strings `json:"checks,omitempty"`
	CheckTimeout time.Duration  `json:"checkTimeout,omitempty"`
	CheckSettle  time.Duration  `json:"checkSettle,omitempty"`
}

func leftSignals(journal stored.Store) stored.Table[leftSignal] {
	return stored.NewTable[leftSignal](journal, "signals", 1)
}

// leaveWithRun hands a request to the run that is waiting for a reboot, and reports whether there is one to take it.
// A failure is the caller's own and can't wait, unless the shutdown may be its cause.
func leaveWithRun(ctx context.Context, s *session.Session, r Request) (left bool, _ error) {
	run, err := state.OpenReadOnly(s.Paths).LastRun()
	if err != nil || !run.Suspended || r.Failed && !platform.ShuttingDown(ctx) {
		return false, nil
	}
	dir, _ := state.Open(s.Paths) // the write returns the same error
	defer dir.Close()
	for _, entry := range dir.Journals().List() {
		if !entry.Resumable || !entry.Header().Started.Equal(run.Started) {
			continue
		}
		// A call that is repeated takes the place of the first.
		key := []string{s.AWS.Stack, r.Target.Resource, r.Target.Handle, r.ID, r.Group.LifecycleHook}
		if err := leftSignals(entry.Beside()).At(key...).Save(newLeftSignal(s.AWS, r)); err != nil {
			return true, fmt.Errorf("cfn-init has yet to finish after a reboot, and can't be left this signal: %w", err)
		}
		s.Log.Warn("cfn-init has yet to finish after a reboot, and will send this signal with its result")
		return true, nil
	}
	return false, nil
}

func newLeftSignal(a session.AWS, r Request) leftSignal {
	if a.CredentialFile != "" {
		a.CredentialFile, _ = filepath.Abs(a.CredentialFile) // without a working directory, nothing could read it
	}
	return leftSignal{
		Stack: a.Stack, Region: a.Region, URL: a.URL,
		CredentialFile: a.CredentialFile, Role: a.Role, AccessKey: a.AccessKey, SecretKey: a.SecretKey,
		HTTPProxy: a.Proxies.HTTP, HTTPSProxy: a.Proxies.HTTPS,
		To: r.Recipients, ID: r.ID, Reason: r.Reason, Data: r.Data,
		Checks: r.Health.List, CheckTimeout: r.Health.Timeout, CheckSettle: r.Health.Settle,
	}
}

func (l leftSignal) aws() session.AWS {
	return session.AWS{
		Options: cfn.Options{
			Stack: l.Stack, Region: l.Region, URL: l.URL,
			CredentialFile: l.CredentialFile, Role: l.Role, AccessKey: l.AccessKey, SecretKey: l.SecretKey,
		},
		Proxies: transport.Proxies{HTTP: l.HTTPProxy, HTTPS: l.HTTPSProxy},
	}
}

// WithLeftChecks adds to a run's health checks those of the signals that were left with its journal.
func WithLeftChecks(checks health.Checks, j *journal.Journal) health.Checks {
	signals, _ := leftSignals(j.Beside()).All() // sending them reports an error
	for _, signal := range signals {
		if len(signal.Checks) == 0 {
			continue
		}
		if len(checks.List) == 0 { // its times are only defaults
			checks = health.Checks{}
		}
		checks = health.Checks{
			List:    slices.Concat(checks.List, []string(signal.Checks)),
			Timeout: max(checks.Timeout, signal.CheckTimeout), Settle: max(checks.Settle, signal.CheckSettle),
		}
	}
	return checks
}

// SendLeft sends the signals that were left with a journal's run, with the run's result.
// It leaves out the recipients that the run has told itself.
func SendLeft(ctx context.Context, s *session.Session, j *journal.Journal, run *report.Run, told Recipients) error {
	var errs []error
	for _, file := range leftSignals(j.Beside()).Files() {
		signal, err := file.Load()
		if err == nil {
			err = signal.send(ctx, s, run, told)
		}
		if err == nil || !platform.ShuttingDown(ctx) { // or else the next boot tries again
			s.WarnState(file.Remove())
		}
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

func (l leftSignal) send(ctx context.Context, s *session.Session, run *report.Run, told Recipients) error {
	to := l.To
	to.ID, to.Data = l.ID, l.Data
	if run.Status == report.Succeeded { // a failure's reason is its step, of which the caller knew nothing
		to.Reason = l.Reason
	}
	_, err := Notify(ctx, s.As(l.aws()), to.without(told), run)
	return err
}

// without returns the recipients that are not among told.
func (r Recipients) without(told Recipients) Recipients {
	if r.Target == told.Target && r.ID == told.ID {
		r.Target = Target{}
	}
	if r.Group.LifecycleHook == told.Group.LifecycleHook {
		r.Group.LifecycleHook = ""
	}
	r.Group.MarkUnhealthy = r.Group.MarkUnhealthy && !told.Group.MarkUnhealthy
	if r.ReportTo == told.ReportTo {
		r.ReportTo = ""
	}
	return r
}
