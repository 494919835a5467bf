// Package report is the record of a run: where it is, what it did, and why it failed.
package report

import (
	"fmt"
	"os"
	"slices"
	"time"

	"example.com/cfn-bootstrap/internal/state/stored"
	"example.com/cfn-bootstrap/internal/sys/proc"
)

// FileName is the record's name, in the state directory and in an uploaded report.
const FileName = "last-run.json"

// Version is that of the record's format.
const Version = 1

// Status is the state of a run, or the outcome of a step.
type Status string

// The states of a run or a step.
const (
	Running   Status = "running"
	Succeeded Status = "succeeded"
	Failed    Status = "failed"
)

// The other outcomes of a step.
const (
	Changed   Status = "changed"
	Unchanged Status = "unchanged"
	Skipped   Status = "skipped"
	// Ignored is a command that failed, and has ignoreErrors.
	Ignored Status = "ignored"
)

// Run is the record, as it is stored.
type Run struct {
	Version  int    `json:"version"`
	Status   Status `json:"status"`
	Stack    string `json:"stack"`
	Resource string `json:"resource"`
	Instance string `json:"instance"`
	// File is where the metadata came from, if not from the stack.
	File       string   `json:"file,omitempty"`
	ConfigSets []string `json:"configSets"`
	// Revision identifies the Metadata, once the run has read that.
	Revision string `json:"revision,omitempty"`
	// Refresh tells that the run only refreshes the secrets of that revision.
	Refresh  bool          `json:"refresh,omitempty"`
	PID      int           `json:"pid"`
	Process  proc.Identity `json:"process,omitzero"`
	Started  time.Time     `json:"started"`
	Duration float64       `json:"durationSeconds"`
	Error    string        `json:"error,omitempty"`
	Output   []string      `json:"output,omitempty"`
	// Killed tells that the run failed by ending without a word.
	Killed bool `json:"killed,omitempty"`
	// FailedInSignal tells that cfn-init succeeded, or never ran, and that the last step is cfn-signal's.
	FailedInSignal bool `json:"failedInSignal,omitempty"`
	// Suspended tells that the run is still under way, but only goes on after a reboot.
	Suspended bool      `json:"suspended,omitempty"`
	Rollback  *Rollback `json:"rollback,omitempty"`
	Steps     []Step    `json:"steps"`
}

// StepID names a step, in the same way in every run. Those that aren't part of a config have only a name.
type StepID struct {
	Config  string `json:"config,omitempty"`
	Section string `json:"section,omitempty"`
	Name    string `json:"name"`
}

// String names the step for people: `config web, command migrate`.
func (s StepID) String() string {
	switch s.Section {
	case "":
		return s.Name
	case "packages":
		return fmt.Sprintf("config %s, %s packages", s.Config, s.Name)
	}
	kind := s.Section[:len(s.Section)-1] // every section's name is a plural
	return fmt.Sprintf("config %s, %s %s", s.Config, kind, s.Name)
}

// Step is how one step of a run went.
type Step struct {
	StepID
	Outcome  Status  `json:"outcome"`
	Duration float64 `json:"durationSeconds"`
}

// Start returns the record of a run that this process begins now.
func Start() *Run {
	return &Run{
		Version: Version, Status: Running, ConfigSets: []string{},
		PID: os.Getpid(), Process: proc.Self(), Started: time.Now(), Steps: []Step{},
	}
}

// Parse loads a record that was read from path.
func Parse(path string, data []byte) (*Run, error) {
	run, err := stored.Decode[Run](path, data, Version)
	if err != nil {
		return nil, err
	}
	if !slices.Contains([]Status{Running, Succeeded, Failed}, run.Status) {
		return nil, fmt.Errorf("%s is not the record of a run: it has no status", path)
	}
	return &run, nil
}

// Fail marks the run as failed.
func (r *Run) Fail(err error) {
	r.Status = Failed
	r.Error = err.Error()
	r.Output = proc.Output(err)
}

// FailAt adds a step that began at the given time, and marks it and the run as failed.
func (r *Run) FailAt(name string, began time.Time, err error) {
	r.Steps = append(r.Steps, Step{StepID{Name: name}, Failed, secondsSince(began)})
	r.Fail(err)
}

// ClearSignalFailure takes what cfn-signal added off the record.
func (r *Run) ClearSignalFailure() {
	if !r.FailedInSignal || len(r.Steps) == 0 {
		return
	}
	r.Steps = r.Steps[:len(r.Steps)-1]
	r.Status = Succeeded
	r.Error = ""
	r.Output = nil
	r.FailedInSignal = false
}

// MarkKilled corrects a record that says it is running, though its process is gone.
func (r *Run) MarkKilled() {
	r.Status = Failed
	r.Error = "killed before it could finish"
	if r.Suspended {
		r.Error = "stopped for a reboot, and has not been resumed"
	}
	r.Killed = true
	r.Suspended = false
}

// Continue takes over the record from before a reboot. Unless the run had failed, its last step is done anew.
func (r *Run) Continue(earlier *Run, failed bool) {
	r.Instance = earlier.Instance
	r.Revision = earlier.Revision
	r.Steps = slices.DeleteFunc(earlier.Steps, func(s Step) bool {
		return s.Outcome == Running || s.Outcome == Failed && !failed
	})
}

// StoppedAt returns the step at which a run failed, or which it has yet to finish.
func (r *Run) StoppedAt() (Step, bool) {
	i := slices.IndexFunc(r.Steps, func(s Step) bool { return s.Outcome == Failed || s.Outcome == Running })
	if i < 0 {
		return Step{}, false
	}
	return r.Steps[i], true
}

// Subject is the same for runs that do the same job, so that the success of one mends the failure of another.
func (r *Run) Subject() string {
	return fmt.Sprintf("%q %q %q %q %v", r.Stack, r.Resource, r.File, r.ConfigSets, r.Refresh)
}

// InThisBoot reports whether the run began since the host last booted.
func (r *Run) InThisBoot() bool {
	if r.Process.BootID == "" { // the first release didn't store it
		return r.Started.After(proc.BootTime())
	}
	return r.Process.BootID == proc.BootID()
}

// DefaultReason is the reason for a failure at no known step.
const DefaultReason = "Configuration failed."

// Reason says where a run failed. It leaves out the error and the output, which may hold secrets.
func (r *Run) Reason() string {
	reason := DefaultReason
	if step, ok := r.StoppedAt(); ok {
		reason = ReasonAt(step.StepID)
	}
	if r.Rollback != nil {
		reason += " Afterwards: " + r.Rollback.Summary() + "."
	}
	return reason
}

// ReasonAt is the reason for a failure at a step.
func ReasonAt(step StepID) string { return fmt.Sprintf("Configuration failed at: %s.", step) }

func secondsSince(t time.Time) float64 { return float64(time.Since(t).Microseconds()) / 1e6 }
