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

// Status is how cfn-hup is doing. It lives under /var/run, so keeping it current costs no disk write.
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

// HookStatus is how one hook is doing.
type HookStatus struct {
	Name       string    `json:"name"`
	Path       string    `json:"path"`
	Result     string    `json:"lastResult"`
	LastAction time.Time `json:"lastAction,omitzero"`
	// NotBefore is when an action that backoff, spread or a schedule holds back is due.
	NotBefore time.Time `json:"notBefore,omitzero"`
	Failures  int       `json:"failuresInARow"`
	Error     string    `json:"error,omitempty"`
}

var errInterrupted = errors.New("the action was cut off; it will run again at the next poll")

// InHand reports whether the hook's action is running, or waits only for its share of a spread.
func (h *HookStatus) InHand() bool { return h.Result == resultRunning || h.Result == resultDeferred }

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

// wait shows the failures of an action, which is still due, but not those of an outage that is over.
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

// holdBack shows an action that is due, and waits: after its failure, or for its share of the spread.
// Without a time, it waits for a new stack update.
func (h *HookStatus) holdBack(c comparison, until time.Time) {
	h.wait(c)
	h.NotBefore = until
	h.Result = resultDeferred
	if h.Failures > 0 {
		h.Result = resultFailed
	}
}

// holdForRollout shows an action that waits for a halted rollout to be reopened.
func (h *HookStatus) holdForRollout(c comparison, reason error) {
	h.wait(c)
	h.Result, h.Failures, h.Error = resultFailed, max(h.Failures, 1), reason.Error()
}

// nextPoll is the given time, or that at which a held action is due, if that is sooner.
func (s *Status) nextPoll(regular time.Time) time.Time {
	next := regular
	for _, h := range s.Hooks {
		// A time before the last poll has had its turn, whatever came of that.
		if h.NotBefore.After(s.LastPoll) && h.NotBefore.Before(next) {
			next = h.NotBefore
		}
	}
	return next
}

// beginPoll lines the hooks up with the configuration, keeping their history.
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

// statusFile returns the record that any user may read. Only writing it takes a stage.
func statusFile(vars paths.Var, stage *atomicfile.Stage) stored.File[statusRecord] {
	store := stored.Store{Dir: vars.Run(""), Stage: stage, Perm: 0o644}
	return stored.NewFile[statusRecord](store, "cfn-hup.status.json", statusVersion)
}

func (p *Poller) saveStatus() {
	status := p.status
	status.Version = statusVersion
	if status.Mode == "" {
		status.Mode = Once
		// A single poll beside a daemon must not hide what the daemon has said of itself.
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

// ReadStatus returns the status, for a process other than the daemon.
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
	// Where single polls are the way, no daemon is missed.
	s.Healthy = (s.Running || s.Mode == Once) && s.ConfigError == "" && s.Error == "" && !failing
	return s
}
