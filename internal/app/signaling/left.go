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

// leftSignal is a cfn-signal call that was made while a run was waiting for a reboot. The call is "left" with the run:
// it is stored as JSON in the run's journal, and the run sends the signal when it ends.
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

// leaveWithRun stores a request with the run that is waiting for a reboot, and reports whether it found such a run. A
// request to send FAILURE is not stored but sent at once, unless the host is shutting down, which may be its cause.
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
		// A repeated call has the same key, and so replaces the earlier one.
		key := []string{s.AWS.Stack, r.Target.Resource, r.Target.Handle, r.ID, r.Group.LifecycleHook}
		if err := leftSignals(entry.SideStore()).At(key...).Save(newLeftSignal(s.AWS, r)); err != nil {
			return true, fmt.Errorf("cannot save this signal for the cfn-init that resumes after the reboot: %w", err)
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

// WithLeftChecks returns checks plus the health checks of the cfn-signal calls that are stored in the run's journal. It
// uses the longest timeout and settle period among them.
func WithLeftChecks(checks health.Checks, j *journal.Journal) health.Checks {
	signals, _ := leftSignals(j.SideStore()).All() // SendLeft reports the error
	for _, signal := range signals {
		if len(signal.Checks) == 0 {
			continue
		}
		if len(checks.List) == 0 { // without checks of its own, the run's times are only defaults
			checks = health.Checks{}
		}
		checks = health.Checks{
			List:    slices.Concat(checks.List, []string(signal.Checks)),
			Timeout: max(checks.Timeout, signal.CheckTimeout), Settle: max(checks.Settle, signal.CheckSettle),
		}
	}
	return checks
}

// SendLeft sends the run's result for each cfn-signal call that was stored in its journal while it waited for a reboot.
// It skips the recipients in told, which the run has notified already. Each call is then deleted, unless sending it
// failed during a shutdown.
func SendLeft(ctx context.Context, s *session.Session, j *journal.Journal, run *report.Run, told Recipients) error {
	var errs []error
	for _, file := range leftSignals(j.SideStore()).Files() {
		signal, err := file.Load()
		if err == nil {
			err = signal.send(ctx, s, run, told)
		}
		if err == nil || !platform.ShuttingDown(ctx) { // otherwise keep it for the next boot
			s.WarnState(file.Remove())
		}
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

func (l leftSignal) send(ctx context.Context, s *session.Session, run *report.Run, told Recipients) error {
	to := l.To
	to.ID, to.Data = l.ID, l.Data
	if run.Status == report.Succeeded { // a failure names its step instead, which the caller couldn't know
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
