package hup

import (
	"cmp"
	"errors"
	"io/fs"
	"slices"
	"strings"
	"time"

	"example.com/cfn-bootstrap/internal/format/hupconf"
	"example.com/cfn-bootstrap/internal/state/stored"
	"example.com/cfn-bootstrap/internal/sys/atomicfile"
	"example.com/cfn-bootstrap/internal/sys/lock"
	"example.com/cfn-bootstrap/internal/sys/paths"
	"example.com/cfn-bootstrap/internal/sys/proc"
)

const statusVersion = 1

// A hook's results.
const (
	resultUnchanged = "unchanged"
	resultWaiting   = "waiting"
	resultDeferred  = "deferred"
	resultRunning   = "running"
	resultSucceeded = "succeeded"
	resultFailed    = "failed"
)

// Status is what cfn-hup --status shows. It is stored under /var/run, so keeping it current costs no disk write.
type Status struct {
	Version int  `json:"version"`
	Healthy bool `json:"healthy"`
	Running bool `json:"running"`
	PID     int  `json:"pid,omitempty"`
	// Mode is how the last poller was started: one of the Mode constants.
	Mode     Mode      `json:"mode,omitempty"`
	LastPoll time.Time `json:"lastPoll,omitzero"`
	NextPoll time.Time `json:"nextPoll,omitzero"`
	// Error is why the status can't be read.
	Error string `json:"error,omitempty"`
	// ConfigError is why the last reload was refused.
	ConfigError string       `json:"configError,omitempty"`
	Hooks       []HookStatus `json:"hooks"`
}

// statusRecord is the stored form.
type statusRecord struct {
	Status
	Writer proc.Identity `json:"writer"`
}

// HookStatus is the status of one hook.
type HookStatus struct {
	Name       string    `json:"name"`
	Path       string    `json:"path"`
	Result     string    `json:"lastResult"`
	LastAction time.Time `json:"lastAction,omitzero"`
	// NotBefore is the earliest time for an action that backoff, spread or a schedule delays. Zero means no delay.
	NotBefore time.Time `json:"notBefore,omitzero"`
	Failures  int       `json:"failuresInARow"`
	Error     string    `json:"error,omitempty"`
}

var errInterrupted = errors.New("the action was cut off; it will run again at the next poll")

// IsHandlingChange reports whether cfn-hup is handling a change: the hook's action is running, or is delayed only
// by spread.
func (h *HookStatus) IsHandlingChange() bool {
	return h.Result == resultRunning || h.Result == resultDeferred
}

func (h *HookStatus) succeed(result string) {
	h.Result = result
	h.Failures = 0
	h.Error = ""
}

func (h *HookStatus) fail(err error) {
	h.Result = resultFailed
	h.Failures++
	h.Error = err.Error()
}

// wait marks the hook as waiting. It keeps the failures of an action that is still due, and clears those of a past
// outage.
func (h *HookStatus) wait(c comparison) {
	h.succeed(resultWaiting)
	if c.unfinished != nil {
		h.Failures = max(c.unfinished.Failures, 1)
		h.Error = cmp.Or(c.unfinished.Error, errInterrupted.Error())
	}
	if c.revisions == nil {
		return
	}
	record := c.revisions.record
	h.Failures = max(h.Failures, record.Failures)
	if rejection := c.revisions.rejection(); rejection != nil && !strings.Contains(h.Error, rejection.Error()) {
		h.Failures = max(h.Failures, 1)
		h.Error = rejection.Error()
	} else if h.Failures > 0 && h.Error == "" {
		h.Error = "a run of revision " + record.Attempted + " has failed"
	}
}

// holdBack marks an action as due but delayed by backoff or spread. A zero until means until the next stack update.
func (h *HookStatus) holdBack(c comparison, until time.Time) {
	h.wait(c)
	h.NotBefore = until
	h.Result = resultDeferred
	if h.Failures > 0 {
		h.Result = resultFailed
	}
}

// holdForRollout marks an action as waiting for a halted rollout to be reopened.
func (h *HookStatus) holdForRollout(c comparison, reason error) {
	h.wait(c)
	h.Result, h.Failures, h.Error = resultFailed, max(h.Failures, 1), reason.Error()
}

// nextPoll returns regular, or the time at which a delayed action is due, if that is sooner.
func (s *Status) nextPoll(regular time.Time) time.Time {
	next := regular
	for _, h := range s.Hooks {
		// The last poll has already handled any time before it, successfully or not.
		if h.NotBefore.After(s.LastPoll) && h.NotBefore.Before(next) {
			next = h.NotBefore
		}
	}
	return next
}

// beginPoll makes s.Hooks match the configuration, keeping each hook's history, and sets LastPoll.
func (s *Status) beginPoll(config hupconf.Config) {
	hooks := make([]HookStatus, len(config.Hooks))
	for i, h := range config.Hooks {
		hooks[i] = HookStatus{Name: h.Name, Path: h.Path.Text, Result: resultWaiting}
		same := func(old HookStatus) bool { return old.Name == h.Name && old.Path == h.Path.Text }
		if j := slices.IndexFunc(s.Hooks, same); j >= 0 {
			hooks[i] = s.Hooks[j]
			hooks[i].NotBefore = time.Time{}
		}
	}
	s.Hooks = hooks
	s.LastPoll = time.Now()
}

// statusFile returns the status file, which any user may read. stage may be nil if the file is only read.
func statusFile(vars paths.Var, stage *atomicfile.Stage) stored.File[statusRecord] {
	store := stored.Store{Dir: vars.Run(""), Stage: stage, Perm: 0o644}
	return stored.NewFile[statusRecord](store, "cfn-hup.status.json", statusVersion)
}

func (p *Poller) saveStatus() {
	status := p.status
	status.Version = statusVersion
	if status.Mode == "" {
		status.Mode = Once
		// A --no-daemon poll must not overwrite the fields that describe a running daemon.
		if _, running := lock.Holder(pidFile(p.vars)); running {
			daemon := ReadStatus(p.vars)
			status.Mode = daemon.Mode
			status.NextPoll = daemon.NextPoll
			status.ConfigError = daemon.ConfigError
		}
	}
	if err := statusFile(p.vars, p.stage).SaveUnsynced(statusRecord{status, proc.Self()}); err != nil {
		p.log.Infof("--status will be out of date: %v", err)
	}
}

func readStatus(vars paths.Var) (Status, error) {
	record, err := statusFile(vars, nil).Load()
	if err != nil {
		return Status{}, err
	}
	for i, h := range record.Hooks {
		if h.Result == resultRunning && record.Writer.PID != 0 && !record.Writer.Alive() {
			record.Hooks[i].fail(errInterrupted)
		}
	}
	return record.Status, nil
}

// ReadStatus returns cfn-hup's stored status, with Running, PID and Healthy computed afresh. It is for processes other
// than the daemon. If the status can't be read, the reason is in the Error field.
func ReadStatus(vars paths.Var) Status {
	s, err := readStatus(vars)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		s.Error = err.Error()
	}
	s.Version = statusVersion
	s.Hooks = append([]HookStatus{}, s.Hooks...)
	s.PID, s.Running = lock.Holder(pidFile(vars))
	if !s.Running {
		s.NextPoll = time.Time{}
	}
	failing := slices.ContainsFunc(s.Hooks, func(h HookStatus) bool { return h.Failures > 0 })
	// If the host polls with --no-daemon, as from cron, a stopped daemon is not an error.
	s.Healthy = (s.Running || s.Mode == Once) && s.ConfigError == "" && s.Error == "" && !failing
	return s
}
